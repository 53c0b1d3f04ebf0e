"""`search`, `export` and `forget`: the commands that work on a state folder."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
