"""How the `forget` command reaches a running daemon: by a file in the state folder, so that no port is needed.

An order is wholly in its file's name, which a daemon can read even when root made the file.
"""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from reidstream.errors import InputError
from reidstream.state.database import StateError
from reidstream.state.forgetting import Forget, Forgotten

_FOLDER = "orders"


class Order:
    """The command's side."""

    def __init__(self, folder: Path, order: Forget) -> None:
        self._file = folder / _FOLDER / f"{secrets.token_hex(8)}.{msgspec.json.encode(order).hex()}.order"
        self._answer = self._file.with_suffix(".answer")

    def place(self) -> None:
        try:
            self._file.touch(0o600)
        except OSError as error:
            raise StateError(f"cannot write in {self._file.parent}: {error.strerror}") from error

    def answer(self) -> Forgotten | None:
        """None until the daemon has finished."""
        if self._file.exists() or not self._answer.exists():
            return None
        try:
            answer: Forgotten | str = msgspec.json.decode(self._answer.read_bytes(), type=Forgotten | str)
        except msgspec.DecodeError:
            raise StateError("the daemon could not write its answer; is the disk full?") from None
        if isinstance(answer, str):
            raise InputError(answer)
        return answer

    def withdraw(self) -> None:
        self._file.unlink(missing_ok=True)
        self._answer.unlink(missing_ok=True)


class Inbox:
    """The daemon's side."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / _FOLDER
        try:
            self._folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise StateError(f"cannot make {self._folder}: {error.strerror}") from error

    def serve(self, carry_out: Callable[[Forget], Forgotten]) -> None:
        for file in self._folder.glob("*.order"):
            answer: Forgotten | str
            try:
                answer = carry_out(msgspec.json.decode(bytes.fromhex(file.stem.partition(".")[2]), type=Forget))
            except (InputError, ValueError, msgspec.DecodeError) as error:
                answer = str(error)
            with suppress(OSError), open(file.with_suffix(".answer"), "wb", opener=_private) as reply:
                reply.write(msgspec.json.encode(answer))
            file.unlink(missing_ok=True)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
