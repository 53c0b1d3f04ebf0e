"""How each visit looked: gathered from its samples while it lasts, and stored for search and for the console."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Floats
from reidstream.events import Appear, Event, Leave, Match
from reidstream.state.database import padding
from reidstream.state.sketches import Sketcher, add_sketches, remove_sketches
from reidstream.wire.sightings import Sample

DESCRIPTOR = np.dtype("<f2")
ANNOUNCED_WITHIN_SECONDS = 60  # A track that has been silent for longer never will be announced.
STORE_EVERY_SECONDS = 60
MOST_GATHERED = 10_000
# A track that jumped to someone else ends some way back, so its latest samples are kept apart.
UNSETTLED_SECONDS = 15
MOST_UNSETTLED = 32


class _Summary(NamedTuple):
    total: Floats | float = 0.0
    weight: float = 0.0
    thumbnail: bytes | None = None
    thumbnail_quality: float = -1.0

    def including(self, sample: Sample) -> "_Summary":
        weight = max(sample.quality, 0.01)
        total = self.total + weight * np.frombuffer(sample.descriptor, DESCRIPTOR).astype(np.float32)
        if sample.thumbnail and sample.quality > self.thumbnail_quality:
            return _Summary(total, self.weight + weight, sample.thumbnail, sample.quality)
        return self._replace(total=total, weight=self.weight + weight)


class _Look:
    def __init__(self) -> None:
        self.samples = self.stored_samples = 0
        self.newest = self.stored_at = -math.inf
        self._settled = _Summary()
        self._unsettled: deque[Sample] = deque()

    @property
    def is_due(self) -> bool:
        return self.samples >= 2 * self.stored_samples or self.newest - self.stored_at >= STORE_EVERY_SECONDS

    def add(self, sample: Sample) -> None:
        self.samples += 1
        self.newest = sample.time
        self._unsettled.append(sample)
        while len(self._unsettled) > MOST_UNSETTLED or self._unsettled[0].time < self.newest - UNSETTLED_SECONDS:
            self._settled = self._settled.including(self._unsettled.popleft())

    def summary(self, until: float) -> _Summary:
        summary = self._settled
        for sample in self._unsettled:
            if sample.time <= until + 0.001:  # Events round their times.
                summary = summary.including(sample)
        return summary


class Looks:
    """A look is stored when its track is announced, as its samples grow, and when it ends."""

    def __init__(self, *, thumbnails: bool) -> None:
        self._thumbnails = thumbnails
        self._gathered: dict[int, _Look] = {}  # By track, least recently sampled first.
        self._announced: set[int] = set()

    def gather(self, events: list[Event], samples: Iterable[Sample], width: int) -> set[int]:
        """Take in what is new, and return the tracks that are due to be stored."""
        touched = {sample.track for sample in samples if self._add(sample, width)}
        begun = {event.track for event in events if isinstance(event, Appear | Match)}
        ended = {event.track for event in events if isinstance(event, Leave)}
        self._announced |= begun
        return {
            track
            for track in touched | begun | ended
            if track in self._announced and track in self._gathered and (track in ended or self._gathered[track].is_due)
        }

    def store(self, connection: Connection, tracks: set[int], sketcher: Sketcher) -> None:
        for track in sorted(tracks):
            look = self._gathered[track]
            look.stored_samples, look.stored_at = look.samples, look.newest
            connection.execute(
                "UPDATE visits SET until = max(until, ?) WHERE track = ? AND NOT ended", (look.newest, track)
            )
            visit = connection.execute("SELECT camera, since, until FROM visits WHERE track = ?", (track,)).fetchone()
            if visit is None:
                continue
            camera, since, until = visit
            erase_looks(connection, [track])
            summary = look.summary(until)
            if summary.weight:
                sketches = sketcher.sketch(np.atleast_2d(summary.total / summary.weight), [track], [since])
                block = add_sketches(connection, sketcher, camera, sketches)
                store_look(connection, track, block, summary.thumbnail if self._thumbnails else None)

    def end(self, tracks: Iterable[int]) -> None:
        for track in tracks:
            self._gathered.pop(track, None)
            self._announced.discard(track)

    def restart(self, tracks: Iterable[int] | None = None) -> None:
        """Drop what has been gathered so far of tracks that may go on: these, or all."""
        for track in list(self._gathered) if tracks is None else tracks:
            self._gathered.pop(track, None)

    def expire(self, now: float) -> None:
        """Drop the tracks that ended without ever being announced."""
        oldest = now - ANNOUNCED_WITHIN_SECONDS
        self.restart(
            [track for track, look in self._gathered.items() if look.newest < oldest and track not in self._announced]
        )

    def _add(self, sample: Sample, width: int) -> bool:
        if len(sample.descriptor) != width * DESCRIPTOR.itemsize:  # Described before the model changed.
            return False
        if not np.isfinite(np.frombuffer(sample.descriptor, DESCRIPTOR)).all():
            return False
        look = self._gathered[sample.track] = self._gathered.pop(sample.track, _Look())
        look.add(sample)
        if len(self._gathered) > MOST_GATHERED:
            del self._gathered[next(iter(self._gathered))]
        return True


def store_look(connection: Connection, track: int, block: int, thumbnail: bytes | None) -> None:
    connection.execute(
        "INSERT INTO looks VALUES (?, ?, ?, ?)", (track, block, thumbnail and padding(len(thumbnail)), thumbnail)
    )


def erase_looks(connection: Connection, tracks: Iterable[int]) -> None:
    by_block = defaultdict(list)
    for track in tracks:
        for (block,) in connection.execute("DELETE FROM looks WHERE track = ? RETURNING block", (track,)).fetchall():
            by_block[block].append(track)
    for block, erased in by_block.items():
        remove_sketches(connection, block, erased)
