"""Where the one event stream goes."""
