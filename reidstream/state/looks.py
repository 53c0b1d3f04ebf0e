"""How each visit looked: gathered from its samples while it lasts, and stored for search and for the console."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np

from reidstream.arrays import Floats
from reidstream.events import Appear, Event, Leave, Match
from reidstream.state.database import padding
from reidstream.state.sketches import Sketcher, add_sketches, remove_sketches
from reidstream.wire.sightings import Sample

DESCRIPTOR = np.dtype("<f2")
ANNOUNCED_WITHIN_SECONDS = 60  # A track that has been silent for longer never will be announced.
MOST_GATHERED = 20_000


@dataclass(slots=True)
class _Look:
    total: Floats | float = 0.0
    weight: float = 0.0
    samples: int = 0
    stored_samples: int = 0
    newest: float = 0.0
    thumbnail: bytes | None = None
    thumbnail_quality: float = -1.0

    def add(self, descriptor: Floats, sample: Sample, *, keep_thumbnail: bool) -> None:
        weight = max(sample.quality, 0.01)
        self.total = self.total + weight * descriptor
        self.weight += weight
        self.samples += 1
        self.newest = sample.time
        if keep_thumbnail and sample.thumbnail and sample.quality > self.thumbnail_quality:
            self.thumbnail, self.thumbnail_quality = sample.thumbnail, sample.quality


class Looks:
    """A look is stored when its track is announced, each time its samples have doubled, and when it ends."""

    def __init__(self, *, thumbnails: bool) -> None:
        self._thumbnails = thumbnails
        self._gathered: dict[int, _Look] = {}  # By track, least recently sampled first.
        self._announced: set[int] = set()

    def gather(self, events: list[Event], samples: Iterable[Sample], width: int) -> set[int]:
        """Take in what is new, and return the tracks that are due to be stored."""
        touched = {sample.track for sample in samples if self._add(sample, width)}
        begun = {event.track for event in events if isinstance(event, Appear | Match)}
        self._announced |= begun
        grown = {track for track in (touched | begun) & self._announced if self._has_doubled(track)}
        return grown | {event.track for event in events if isinstance(event, Leave) and event.track in self._gathered}

    def store(self, connection: Connection, tracks: set[int], sketcher: Sketcher) -> None:
        for track in sorted(tracks):
            visit = connection.execute("SELECT camera, since FROM visits WHERE track = ?", (track,)).fetchone()
            if visit is None:
                continue
            camera, since = visit
            look = self._gathered[track]
            look.stored_samples = look.samples
            mean = np.asarray(look.total / look.weight, DESCRIPTOR)
            erase_looks(connection, [track])
            sketches = sketcher.sketch(mean[None], [track], [since])
            block = add_sketches(connection, sketcher, camera, sketches)
            store_look(connection, track, block, mean, look.thumbnail)
            connection.execute(
                "UPDATE visits SET until = max(until, ?) WHERE track = ? AND NOT ended", (look.newest, track)
            )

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
        self.end([track for track, look in self._gathered.items() if look.newest < oldest and not look.stored_samples])

    def _add(self, sample: Sample, width: int) -> bool:
        if len(sample.descriptor) != width * DESCRIPTOR.itemsize:  # Described before the model changed.
            return False
        descriptor = np.frombuffer(sample.descriptor, DESCRIPTOR).astype(np.float32)
        if not np.isfinite(descriptor).all():
            return False
        look = self._gathered[sample.track] = self._gathered.pop(sample.track, None) or _Look()
        look.add(descriptor, sample, keep_thumbnail=self._thumbnails)
        if len(self._gathered) > MOST_GATHERED:
            del self._gathered[next(iter(self._gathered))]
        return True

    def _has_doubled(self, track: int) -> bool:
        look = self._gathered.get(track)
        return look is not None and look.samples >= 2 * look.stored_samples


def store_look(connection: Connection, track: int, block: int, mean: Floats, thumbnail: bytes | None) -> None:
    descriptor = mean.astype(DESCRIPTOR).tobytes()
    connection.execute(
        "INSERT INTO looks VALUES (?, ?, ?, ?, ?)",
        (track, block, padding(len(descriptor) + len(thumbnail or b"")), descriptor, thumbnail),
    )


def erase_looks(connection: Connection, tracks: Iterable[int]) -> None:
    by_block = defaultdict(list)
    for track in tracks:
        for (block,) in connection.execute("DELETE FROM looks WHERE track = ? RETURNING block", (track,)).fetchall():
            by_block[block].append(track)
    for block, erased in by_block.items():
        remove_sketches(connection, block, erased)
