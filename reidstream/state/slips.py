"""A few bytes beside the database, which are saved without waiting for it and outlive its loss."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from reidstream.errors import InputError

T = TypeVar("T")
SIZE = 512  # One sector, so that a write is whole or absent, and needs no new room on a full disk.


class Slip(Generic[T]):
    """A file of one JSON value. It survives a crash, and may be some seconds old after a power cut."""

    def __init__(self, path: Path, blank: T) -> None:
        self.found = blank
        try:
            path.parent.mkdir(0o700, exist_ok=True)
            self._file = os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR, 0o600), "r+b", buffering=0)
            with suppress(msgspec.DecodeError, UnicodeError):
                self.found = msgspec.json.decode(self._file.read(SIZE), type=type(blank))
            self._write(self.found)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    def save(self, value: T) -> None:
        with suppress(OSError, ValueError):  # The second: it has been closed. Either leaves it old, as a power cut may.
            self._write(value)

    def close(self) -> None:
        self._file.close()

    def _write(self, value: T) -> None:
        os.pwrite(self._file.fileno(), msgspec.json.encode(value).ljust(SIZE), 0)
