"""`demo`: the whole path on a drawn scene."""

from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

from reidstream.cli.running import State
from reidstream.errors import InputError


def demo(
    listen: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Serve the console, and play the scene in real time.")
    ] = None,
    keep_open: Annotated[
        bool, Option("--keep-open", help="With --listen, play the scene in a loop until Ctrl-C.")
    ] = False,
    state: State = None,
) -> None:
    """Draw people who walk past three cameras, track them, and check the matches."""
    from reidstream.demo.show import show
    from reidstream.settings.address import Address

    if keep_open and listen is None:
        raise InputError("--keep-open needs a port for the console, such as --listen 8080")
    raise typer.Exit(show(None if listen is None else Address.parse(listen), state, keep_open=keep_open))


COMMANDS: list[Callable[..., None]] = [demo]
