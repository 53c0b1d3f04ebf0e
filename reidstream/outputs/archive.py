"""The history as a run's journal: in the state folder, or in memory when only the console needs one."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from reidstream.console.controls import Controls
from reidstream.events import Event
from reidstream.outputs.journal import OutputError
from reidstream.outputs.keeper import Keeper
from reidstream.settings.outputs import State
from reidstream.state import queries
from reidstream.state.database import Database, StateError
from reidstream.state.folder import Folder
from reidstream.state.history import History
from reidstream.wire.sightings import Sample

log = logging.getLogger(__name__)

IN_MEMORY_BYTES = 32 * 2**20
LAST_TIDYING_SECONDS = 5


class Archive:
    def __init__(self, settings: State, controls: Controls, after_seq: int) -> None:
        self._controls = controls
        self._failed = False
        with ExitStack() as stack:
            if settings.folder:
                folder = stack.enter_context(closing(Folder(Path(settings.folder), patience=2)))
                database, most_bytes = folder.open_database(), settings.most_megabytes * 10**6
            else:
                database, most_bytes = Database.in_memory(), IN_MEMORY_BYTES
            stack.callback(database.close)
            self.history = History(
                database,
                keep_seconds=settings.keep_days * 86_400,
                most_bytes=most_bytes,
                thumbnails=settings.thumbnails,
            )
            stack.callback(self.history.close)
            self.history.use_model(controls.model)
            if settings.folder:
                stack.callback(self._finish_tidying)
                stack.enter_context(closing(Keeper(Path(settings.folder), self.history, controls)))
            else:
                self.history.newest_seq = after_seq
            self._stack = stack.pop_all()

    @property
    def newest_seq(self) -> int:
        return self.history.newest_seq

    def records(self) -> dict[str, bytes]:
        return queries.all_records(self.history.database)

    def after(self, seq: int, limit: int) -> list[tuple[int, bytes]]:
        return queries.events_after(self.history.database, seq, limit)

    def record(self, events: list[Event], samples: list[Sample], changes: Mapping[str, bytes | None]) -> None:
        with self._or_stop():
            self.history.use_model(self._controls.model)
            self.history.record(events, samples, changes)

    def tidy(self, delivered: int) -> None:
        with self._or_stop():
            self.history.tidy(self._controls.now())

    def close(self) -> None:
        self._stack.close()

    @contextmanager
    def _or_stop(self) -> Iterator[None]:
        try:
            yield
        except StateError as error:
            self._failed = True
            raise OutputError(f"{error}. Stopping, because an event must be stored before it is announced") from error

    def _finish_tidying(self) -> None:
        """A short run must leave the state within its limits too."""
        deadline = time.monotonic() + LAST_TIDYING_SECONDS
        try:
            while not self._failed and time.monotonic() < deadline and self.history.tidy(self._controls.now()):
                pass
        except StateError as error:
            log.error("%s", error)
