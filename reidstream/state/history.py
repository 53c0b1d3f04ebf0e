"""The writer of the state: everything that changes the database goes through here, on one thread."""

import logging
import math
from collections.abc import Mapping

from reidstream.events import Event, Leave
from reidstream.metric import Model
from reidstream.state import erasure
from reidstream.state.database import PAGE_BYTES, Database, store_record
from reidstream.state.erasure import Erased
from reidstream.state.looks import Looks
from reidstream.state.numbers import Numbers
from reidstream.state.sketches import Sketcher, adopt_model
from reidstream.state.visits import store_event
from reidstream.wire.sightings import Sample

log = logging.getLogger(__name__)

EXPIRE_EVERY_SECONDS = 60  # Of event time.


class History:
    def __init__(self, database: Database, *, keep_seconds: float, most_bytes: float, thumbnails: bool) -> None:
        self.database = database
        self.horizon = -math.inf  # Nothing from before this event time is kept.
        self.whole_bytes = 0
        self._keep_seconds = keep_seconds
        self._most_bytes = most_bytes
        self._looks = Looks(thumbnails=thumbnails)
        self.sketcher: Sketcher | None = None
        self._expired_at = -math.inf
        self._log_holds_deleted = False
        self._grown = True
        self._said_too_small = False
        with database.writing(durable=False) as connection:
            self._numbers = Numbers(database.path.parent, connection) if database.path else None
            self.newest_seq: int
            self.newest_time: float | None
            self.newest_seq, self.newest_time = connection.execute("SELECT seq, time FROM progress").fetchone()
            connection.execute("UPDATE visits SET ended = 1 WHERE NOT ended")  # They ended with the last run.

    @property
    def _fingerprint(self) -> str | None:
        return self.sketcher.model.fingerprint if self.sketcher else None

    def use_model(self, model: Model) -> None:
        """Say whose descriptors the samples hold from now on. Until then, samples are ignored."""
        if self._fingerprint != model.fingerprint:
            self._looks.restart()
            with self.database.writing() as connection:
                self.sketcher = adopt_model(connection, model)

    def record(self, events: list[Event], samples: list[Sample], changes: Mapping[str, bytes | None]) -> None:
        """Number the events, and store them with the changes to the matcher's records: all or nothing."""
        due = self._looks.gather(events, samples, self.sketcher.model.width) if self.sketcher else set()
        if not (events or changes or due):
            return
        with self.database.writing(durable=bool(events)) as connection:
            for seq, event in enumerate(events, self.newest_seq + 1):
                event.seq = seq
                store_event(connection, event)
            if self.sketcher:
                self._looks.store(connection, due, self.sketcher)
            for key, value in changes.items():
                store_record(connection, key, value)
            if events:
                (self.newest_time,) = connection.execute(
                    "UPDATE progress SET seq = ?1, time = max(coalesce(time, ?2), ?2) RETURNING CAST(time AS REAL)",
                    (events[-1].seq, max(event.time for event in events)),
                ).fetchone()
        if self._numbers:
            self._numbers.note(self.newest_seq + len(events), changes, self._fingerprint)
        self.newest_seq += len(events)
        self._log_holds_deleted |= None in changes.values()
        self._looks.end(event.track for event in events if isinstance(event, Leave))
        self._grown = True

    def tidy(self, now: float) -> bool:
        """Do a little toward the limits of age and size. True while there is more to do.

        `now` is event time, which a step of the system's clock does not move.
        """
        self.horizon = now - self._keep_seconds
        if self._grown and self._shrink():
            return True
        if abs(now - self._expired_at) < EXPIRE_EVERY_SECONDS:
            return False
        if self._expire_batch(self.horizon):
            return True
        self._expired_at = now
        self._looks.expire(now)
        if self._log_holds_deleted:
            self._log_holds_deleted = not self.database.empty_log()
        return False

    def forget_person(self, person: int) -> Erased:
        with self.database.writing() as connection:
            erased = erasure.erase_person(connection, person)
        self._looks.end(erased.tracks)
        return erased

    def forget_batch_before(self, time: float) -> Erased:
        with self.database.writing(durable=False) as connection:
            erased = erasure.erase_batch_before(connection, time, spare_those_in_view=False)
        self._looks.restart(erased.tracks)
        return erased

    def close(self) -> None:
        if self._numbers:
            self._numbers.close()

    def _expire_batch(self, before: float) -> bool:
        with self.database.writing(durable=False) as connection:
            erased = erasure.erase_batch_before(connection, before, spare_those_in_view=True)
        self._log_holds_deleted |= any(erased)
        return any(erased)

    def _shrink(self) -> bool:
        """One step toward the size limit. Freed pages are reused, so the file needs to shrink only when it is over."""
        used, self.whole_bytes = self.database.size()
        if used > self._most_bytes * 0.95:
            with self.database.reading() as connection:
                oldest = connection.execute("SELECT time FROM events ORDER BY time LIMIT ?", (2 * erasure.BATCH,))
                times = [time for (time,) in oldest]
            if len(times) == 2 * erasure.BATCH:  # The newest events stay, for the outputs to deliver.
                return self._expire_batch(math.nextafter(times[erasure.BATCH - 1], math.inf))
            if not self._said_too_small:
                self._said_too_small = True
                log.warning("The state is over its size limit with almost no history in it: raise most_megabytes.")
        if self.whole_bytes > max(self._most_bytes, used):
            self.database.release_free_pages(2**20 // PAGE_BYTES)
            return True
        self._grown = False
        return False
