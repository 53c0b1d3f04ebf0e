"""One id per person across uncalibrated cameras."""
