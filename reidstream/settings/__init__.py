"""The settings: one TOML file, with the command line laid over it."""

from reidstream.settings.root import Settings, load

__all__ = ["Settings", "load"]
