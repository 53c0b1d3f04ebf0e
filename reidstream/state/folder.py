"""The state folder: private to its owner, held by one process at a time, and never overwritten when damaged."""

import fcntl
import logging
import os
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from reidstream.state.database import FILE, SUSPECT, BlankError, DamageError, Database, StateError

log = logging.getLogger(__name__)

# A larger database would hold up the start for seconds, so it is checked whole only once damage has shown itself.
ALWAYS_CHECKED_BYTES = 128 * 2**20
_NEEDED_TO_START = ("progress", "records", "models")
_SET_ASIDE = "damaged-"


class InUseError(StateError):
    """Another process holds the folder."""


class Folder:
    """Holds the folder until closed, or until the process dies."""

    def __init__(self, path: Path, *, patience: float = 0) -> None:
        self.path = path
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
            if path.stat().st_uid == os.geteuid() and not any(path.iterdir()):
                path.chmod(0o700)
            self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise StateError(f"cannot use {path} as the state folder: {reason}") from error
        deadline = time.monotonic() + patience
        while not self._try_lock():
            if time.monotonic() >= deadline:
                self.close()
                raise InUseError(f"the state folder {path} is in use by another reidstream")
            time.sleep(0.05)

    def open_database(self) -> Database:
        """The folder's database, or a new one when that is absent or had to be set aside."""
        try:
            self._check()
        except DamageError as error:
            log.error("%s. It was moved to %s, and a new one was begun.", error, self._set_aside())
        (self.path / SUSPECT).unlink(missing_ok=True)
        return Database(self.path / FILE, writable=True)

    def close(self) -> None:
        os.close(self._descriptor)

    def _try_lock(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _check(self) -> None:
        """It only reads: a connection that may write would fold the log into a damaged file."""
        file = self.path / FILE
        if not file.exists():
            return
        with (
            suppress(BlankError),
            closing(Database(file, writable=False)) as database,
            database.reading() as connection,
        ):
            whole = file.stat().st_size <= ALWAYS_CHECKED_BYTES or (self.path / SUSPECT).exists()
            for scope in ["1"] if whole else _NEEDED_TO_START:  # A number limits the complaints of a whole check.
                (verdict,) = connection.execute(f"PRAGMA integrity_check({scope})").fetchone()
                if verdict != "ok":
                    raise DamageError(f"{file} is damaged: {verdict.splitlines()[-1]}")

    def _set_aside(self) -> Path:
        try:
            aside = Path(tempfile.mkdtemp(prefix=time.strftime(f"{_SET_ASIDE}%Y%m%d-%H%M%S-"), dir=self.path))
            for name in (f"{FILE}-wal", f"{FILE}-shm", FILE):
                if (self.path / name).exists():
                    (self.path / name).rename(aside / name)
        except OSError as error:
            raise StateError(f"{self.path / FILE} is damaged and cannot be set aside: {error.strerror}") from error
        return aside


def set_aside_copies(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_SET_ASIDE}*"))
