"""`train` and `evaluate`: the commands that learn a metric from crops of people."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
