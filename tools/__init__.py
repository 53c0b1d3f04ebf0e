"""Benchmarks and recipes. Run each as `python -m tools.NAME` from the checkout."""

import reidstream.daemon  # noqa: F401 - which holds the libraries to one thread, as in the daemon.
