"""Where numbered events wait for the outputs: the history when there is one, and else a bounded queue."""

import threading
from collections import deque
from collections.abc import Mapping
from itertools import islice
from typing import Protocol

import msgspec

from reidstream.events import Event
from reidstream.wire.sightings import Sample

MOST_QUEUED = 50_000


class OutputError(Exception):
    """The run cannot go on without losing events. The message names the cause."""


class Journal(Protocol):
    """Any thread may read. The matcher's does the rest."""

    @property
    def newest_seq(self) -> int: ...

    def after(self, seq: int, limit: int) -> list[tuple[int, bytes]]:
        """The numbers and JSON of the next events that are still held."""

    def record(self, events: list[Event], samples: list[Sample], changes: Mapping[str, bytes | None]) -> None:
        """Number the events, and hold them."""

    def tidy(self, delivered: int) -> None:
        """Let go of what is not needed any more. Every output has passed `delivered`."""


class Queue:
    def __init__(self, after_seq: int) -> None:
        self.newest_seq = after_seq
        self._held: deque[tuple[int, bytes]] = deque(maxlen=MOST_QUEUED)
        self._lock = threading.Lock()

    def after(self, seq: int, limit: int) -> list[tuple[int, bytes]]:
        with self._lock:
            start = max(0, len(self._held) - (self.newest_seq - seq))
            return list(islice(self._held, start, start + limit))

    def record(self, events: list[Event], samples: list[Sample], changes: Mapping[str, bytes | None]) -> None:
        with self._lock:
            for event in events:
                event.seq = self.newest_seq + 1
                self._held.append((event.seq, msgspec.json.encode(event)))
                self.newest_seq = event.seq

    def tidy(self, delivered: int) -> None:
        with self._lock:
            while self._held and self._held[0][0] <= delivered:
                self._held.popleft()
