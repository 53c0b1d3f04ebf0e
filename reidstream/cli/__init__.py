"""The `reidstream` command. Each command imports what it needs when it runs, so that help is quick."""

import io
import sys
from typing import NoReturn

import typer

from reidstream.cli import adapt, demo, history, running, training
from reidstream.errors import InputError

COMMANDS = [
    *demo.COMMANDS,
    *running.COMMANDS,
    *training.COMMANDS,
    *adapt.COMMANDS,
    *history.COMMANDS,
]


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Names may hold any letter.
    app = typer.Typer(
        help="One id per person across uncalibrated cameras, on plain CPUs, offline.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in COMMANDS:
        app.command()(command)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="reidstream", standalone_mode=False))
    except typer.TyperException as error:
        _refuse(f"{error.format_message().rstrip('.')} (see --help)")
    except InputError as error:
        _refuse(str(error))
    except typer.Abort:
        sys.exit(1)


def _refuse(message: str) -> NoReturn:
    from reidstream.log import log, start_logging

    start_logging()
    log.error("%s", message)
    sys.exit(2)
