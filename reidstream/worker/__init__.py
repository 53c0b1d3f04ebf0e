"""One camera: decode, detect, track, describe, report."""
