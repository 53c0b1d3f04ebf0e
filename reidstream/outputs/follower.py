"""An output is a cursor on the journal, moved by a thread of its own so that no consumer can slow the matcher."""

import logging
import threading
import time

from reidstream.errors import InputError
from reidstream.log import Throttle
from reidstream.outputs.cursor import Cursor
from reidstream.outputs.journal import Journal

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.25
IDLE_SECONDS = 1


class UndeliveredError(Exception):
    """The consumer is away. The event is offered again."""


class RefusedError(Exception):
    """The consumer will not take this event. It is counted as dropped, and the next is offered."""


class BrokenError(Exception):
    """The consumer is gone for good."""


class Sink:
    """One consumer. Once it is open, only its follower's thread calls it."""

    name: str  # For logs and metrics, so it holds no secret.
    cursor_name: str | None = None  # Under which its place is kept from run to run.
    batch = 1
    longest_pause_seconds = 10.0

    def open(self) -> None:
        """Take what the settings ask for, such as a port, or raise InputError."""

    def send(self, events: list[bytes]) -> int:
        """Deliver the first few, at least one, and return how many."""
        raise NotImplementedError

    def idle(self) -> None:
        """Called about once a second while the consumer is there."""

    def close(self) -> None:
        pass


class Follower:
    def __init__(self, sink: Sink, journal: Journal, cursor: Cursor) -> None:
        self.sink = sink
        self.broken: BrokenError | None = None
        self.dropped = 0
        self._journal = journal
        self._cursor = cursor
        self._throttle = Throttle()
        self._failures = 0
        self._idled_at = 0.0
        self._news = threading.Event()
        self._finishing = threading.Event()
        self._deadline = 0.0
        self._thread = threading.Thread(target=self._run, name=sink.name, daemon=True)

    @property
    def delivered(self) -> int:
        return self._cursor.seq

    @property
    def backlog(self) -> int:
        return self._journal.newest_seq - self._cursor.seq

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def catch_up(self) -> None:
        """Deliver everything on the caller's thread, however long that takes: the alternative to `start`."""
        while self.backlog and not self.broken:
            self._try_to_deliver()

    def finish_by(self, deadline: float) -> None:
        self._deadline = deadline
        self._finishing.set()
        self._news.set()

    def close(self) -> None:
        if self._thread.ident is None:
            self.sink.close()
        else:
            self._thread.join(max(self._deadline - time.monotonic(), 0) + 0.5)
        if self.backlog and not self.broken:
            fate = "The next run will send them" if self._cursor.is_kept else "They are lost"
            log.warning("%s has not taken the last %d events. %s.", self.sink.name, self.backlog, fate)
        if self.dropped:
            log.warning("%s dropped %d events in all.", self.sink.name, self.dropped)
        self._cursor.close()

    def _run(self) -> None:
        while not (self.broken or self._finishing.is_set()):
            self._news.clear()
            if not self._try_to_deliver():
                pause = FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 10)
                self._finishing.wait(min(pause, self.sink.longest_pause_seconds))
            elif not (self.backlog or self._finishing.is_set()):
                self._news.wait(IDLE_SECONDS)
        while self.backlog and not self.broken and time.monotonic() < self._deadline and self._try_to_deliver():
            pass
        self.sink.close()

    def _try_to_deliver(self) -> bool:
        try:
            if time.monotonic() - self._idled_at >= IDLE_SECONDS:
                self.sink.idle()
                self._idled_at = time.monotonic()
            self._deliver()
        except BrokenError as error:
            self.broken = error
            return False
        except (UndeliveredError, InputError) as error:  # The second: the history cannot be read.
            if not self._failures:
                log.warning("%s: %s. Its events wait, and will be offered again.", self.sink.name, error)
            self._failures += 1
            self._idled_at = 0
            return False
        if self._failures:
            log.info("%s is taking events again.", self.sink.name)
            self._failures = 0
        return True

    def _deliver(self) -> None:
        newest = self._journal.newest_seq
        if self._cursor.seq == newest:
            return
        rows = self._journal.after(self._cursor.seq, self.sink.batch)
        rows = [row for row in rows if row[0] <= newest]
        try:
            sent = self.sink.send([body for _, body in rows]) if rows else 0
        except RefusedError as error:
            self._advance(rows[0][0], 0, str(error))
        else:
            self._advance(rows[sent - 1][0] if rows else newest, sent, "they were no longer held")

    def _advance(self, seq: int, delivered: int, why_not_all: str) -> None:
        if dropped := seq - self._cursor.seq - delivered:
            self.dropped += dropped
            message = "%s has dropped %d events so far, up to seq %d: %s."
            self._throttle.warn(why_not_all, message, self.sink.name, self.dropped, seq, why_not_all)
        self._cursor.advance(seq)
