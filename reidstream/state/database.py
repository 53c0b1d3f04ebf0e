"""Connections to the state database: one that writes, and as many as needed that read."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from reidstream.errors import InputError

FILE = "state.db"
SUSPECT = "suspect"  # A file by this name asks for a full check at the next start.
VERSION = 1
APPLICATION_ID = int.from_bytes(b"ReID")
PAGE_BYTES = 4096

_SCHEMA = Path(__file__).with_name("schema.sql")


class StateError(InputError):
    """The database cannot be read or written."""


class DamageError(StateError):
    """The database is corrupt, or is not ours."""


class BlankError(StateError):
    """The database has no tables: its maker has not finished, or was killed first."""


def padding(size: int) -> bytes:
    """What to store in front of `size` private bytes so that deleting their row leaves no copy of them.

    `secure_delete` zeroes an overflow page when it is freed, but rebalancing can strand copies of a row in the unused
    part of a b-tree page. So private bytes must all spill. By the file format's rule, a row whose length is a whole
    number of overflow pages more than the minimum keeps only that minimum in the b-tree.
    """
    minimum = (PAGE_BYTES - 12) * 32 // 255 - 23
    return bytes(minimum + -size % (PAGE_BYTES - 4))


def store_record(connection: sqlite3.Connection, key: str, value: bytes | None) -> None:
    if value is None:
        connection.execute("DELETE FROM records WHERE key = ?", (key,))
    else:
        connection.execute("REPLACE INTO records VALUES (?, ?, ?)", (key, padding(len(value)), value))


class Database:
    """Any thread may read. Only one at a time may write."""

    def __init__(self, path: Path | None, *, writable: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._idle_readers: list[sqlite3.Connection] = []
        self._writer: sqlite3.Connection | None = None
        try:
            if writable:
                self._open_writer()
            with self.reading() as connection:
                self._check_format(connection)
        except BaseException:
            self.close()
            raise

    @classmethod
    def in_memory(cls) -> Self:
        return cls(None, writable=True)

    @classmethod
    def to_read(cls, folder: Path) -> Self:
        return cls(existing_file(folder), writable=False)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Keep it brief: the log cannot be emptied while a statement runs, and a history in memory is locked."""
        with self._explaining("read"):
            if self.path is None:
                with self._lock:
                    yield self._connection
                return
            with self._lock:
                reader = self._idle_readers.pop() if self._idle_readers else None
            reader = reader or self._connect("ro")
            try:
                yield reader
            finally:
                self._idle_readers.append(reader)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. Any survives a crash of the process; a durable one also survives a power cut."""
        with self._explaining("write"), self._exclusively(), self._connection as connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def size(self) -> tuple[int, int]:
        """Bytes in use, and bytes in all."""
        with self._explaining("read"), self._exclusively():
            pages, free = _pragma(self._connection, "page_count"), _pragma(self._connection, "freelist_count")
        return (pages - free) * PAGE_BYTES, pages * PAGE_BYTES

    def release_free_pages(self, most: int) -> None:
        with self._explaining("write"), self._exclusively():
            self._connection.executescript(f"PRAGMA incremental_vacuum({most})")  # `execute` would free only one.

    def empty_log(self) -> bool:
        """Rid the write-ahead log of what was deleted. False when a reader is in the way."""
        if self.path is None:
            return True
        with self._explaining("write"):
            self._connection.execute("PRAGMA busy_timeout = 20")
            try:
                return not _pragma(self._connection, "wal_checkpoint(TRUNCATE)")
            finally:
                self._connection.execute("PRAGMA busy_timeout = 5000")

    def close(self) -> None:
        while self._idle_readers:
            self._idle_readers.pop().close()
        with self._lock:
            if self._writer:
                self._writer.close()

    @property
    def _connection(self) -> sqlite3.Connection:
        assert self._writer, "opened only to read"
        return self._writer

    def _exclusively(self) -> AbstractContextManager[object]:
        """In memory, the readers share the writer's connection."""
        return self._lock if self.path is None else nullcontext()

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.absolute().as_uri()}?mode={mode}" if self.path else ":memory:"
        return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)

    def _open_writer(self) -> None:
        with self._explaining("open"):
            if self.path:  # SQLite gives the log and its index the permissions of this file.
                os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
            self._writer = connection = self._connect("rw")
            if _pragma(connection, "schema_version") == 0:
                connection.executescript(
                    f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                    f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
                    f"{_SCHEMA.read_text()} COMMIT;"
                )
            self._check_format(connection)
            connection.executescript(
                "PRAGMA journal_mode = WAL;"  # A backup made by VACUUM INTO has lost it.
                "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304;"
            )

    def _check_format(self, connection: sqlite3.Connection) -> None:
        if _pragma(connection, "schema_version") == 0:
            raise BlankError(f"{self.path} is empty")
        if _pragma(connection, "application_id") != APPLICATION_ID:
            raise DamageError(f"{self.path} is not a reidstream state database")
        if (version := _pragma(connection, "user_version")) != VERSION:
            raise StateError(f"{self.path} has format version {version}, and this release reads version {VERSION}")

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        name = self.path or "the history"
        try:
            yield
        except OSError as error:
            raise StateError(f"cannot {verb} {name}: {error.strerror}") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                if self.path and self._writer:
                    with suppress(OSError):
                        self.path.with_name(SUSPECT).touch(0o600)
                raise DamageError(f"{name} is damaged: {error}") from error
            hint = "; is the disk full?" if code == sqlite3.SQLITE_IOERR else ""
            raise StateError(f"cannot {verb} {name}: {error}{hint}") from error


def existing_file(folder: Path) -> Path:
    try:
        (folder / FILE).stat()
    except (FileNotFoundError, NotADirectoryError):
        raise StateError(f"{folder} is not a state folder: it has no {FILE}") from None
    except OSError as error:
        raise StateError(f"cannot read the state folder {folder}: {error.strerror}") from error
    return folder / FILE


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    value: int = connection.execute(f"PRAGMA {name}").fetchone()[0]
    return value
