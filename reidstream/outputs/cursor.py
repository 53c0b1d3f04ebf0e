"""How far each output has got: a small file each, so that saving one never waits for the database."""

import os
from contextlib import suppress
from pathlib import Path

from reidstream.errors import InputError

_DIGITS = 20


class Cursor:
    """The number of the last event that an output delivered. A new output begins with the next event."""

    def __init__(self, file: Path | None, newest_seq: int) -> None:
        self.seq = newest_seq
        self.is_kept = file is not None
        self._file: int | None = None
        if file is None:
            return
        try:
            file.parent.mkdir(0o700, exist_ok=True)
            self._file = os.open(file, os.O_CREAT | os.O_RDWR, 0o600)
            with suppress(ValueError):
                self.seq = min(int(os.read(self._file, _DIGITS)), newest_seq)
            self._save()
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from error

    def advance(self, seq: int) -> None:
        self.seq = seq
        with suppress(OSError):  # A cursor that lags only repeats events.
            self._save()

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    def _save(self) -> None:
        if self._file is not None:
            os.pwrite(self._file, b"%*d" % (_DIGITS, self.seq), 0)
