"""Moved to the console's package."""

from reidstream.console.controls import CameraStatus, Controls

__all__ = ["CameraStatus", "Controls"]
