"""Where frames come from: recordings, which are read exactly, and streams, which are kept current."""
