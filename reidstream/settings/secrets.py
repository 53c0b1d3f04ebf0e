"""Passwords and tokens: where they come from, and keeping them out of all that is printed."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from reidstream.errors import InputError
from reidstream.settings.files import read_text

MOST_BYTES = 4096
_SHORTEST_MASKED = 4  # Masking "1" wherever it stands would garble messages and give it away.
_LOGIN = re.compile(r"(?i)\b((?:rtsp|http)s?:/*[^\s:/]*:)\S+@")  # Also in a URL mistyped beyond parsing.

# One set for the process, like the log that it guards.
_hidden: set[str] = set()


def read_secret(what: str, value: str | None, variable: str | None, file: str | None) -> str | None:
    """The secret that the settings give in place, as an environment variable's name, or as a file's."""
    if sum(way is not None for way in (value, variable, file)) > 1:
        raise InputError(f"{what} is given in more than one way")
    if variable is not None:
        value = os.environ.get(variable)
        if not value:
            raise InputError(f"{what} should be in the environment variable {variable}, which is empty or not set")
    elif file is not None:
        value = read_text(Path(file), "secret file", MOST_BYTES).removesuffix("\n").removesuffix("\r")
        if not value:
            raise InputError(f"{what} should be in {file}, which is empty")
    if value:
        hide(value)
    return value


def hide(secret: str) -> None:
    if len(secret) >= _SHORTEST_MASKED:
        _hidden.update((secret, quote(secret, safe="", errors="surrogateescape"), repr(secret)[1:-1]))


def masked(text: str) -> str:
    """The last defence: messages are written without secrets, but a library's exception may quote one."""
    for secret in sorted(_hidden, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _LOGIN.sub(r"\1***@", text)
