"""Pairs of descriptors that are certainly one person, or certainly two. `reidstream adapt` trains on them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from typing import Literal

from msgspec import Struct

from reidstream.matcher.overlaps import Overlaps
from reidstream.matcher.track import Track, shared_seconds

MOST_LESSONS = 2000
CERTAIN_GROUND_ODDS = 3.5
LEAST_APART_SECONDS = 2.0  # Two samples of one track teach nothing when they are nearly the same picture.
LEAST_QUALITY = 0.6


class View(Struct, array_like=True):
    person: int
    track: int
    camera: str
    descriptor: bytes  # Little-endian float16.


class Lesson(Struct):
    source: Literal["tracking", "geometry", "operator"]
    time: float  # Of its earliest picture.
    views: tuple[View, View]

    @property
    def key(self) -> str:
        return f"{self.views[0].track}-{self.views[1].track}"

    @property
    def same(self) -> bool:
        return self.views[0].person == self.views[1].person


class Lessons:
    def __init__(self) -> None:
        self.kept: dict[str, Lesson] = {}  # The oldest first.
        self.stored: set[str] = set()
        self.changed: set[str] = set()
        self._earliest = -inf  # No lesson is from before it.

    def learn_from(self, track: Track, companions: Sequence[Track], overlaps: Overlaps) -> None:
        """Take what is certain about a finished track. `companions` are its person's tracks."""
        if track.grey:
            return
        if pair := _unbroken_pair(track):
            self._add(Lesson("tracking", track.since, (_view(track, pair[0]), _view(track, pair[1]))))
        for other in companions:
            seen_at_once = overlaps.overlap(track.camera, other.camera) and shared_seconds(track, other) > 1
            if seen_at_once and not other.grey and overlaps.odds(track, other) > CERTAIN_GROUND_ODDS:
                self._add(Lesson("geometry", min(track.since, other.since), (_view(track), _view(other))))

    def be_told(self, a: Track, b: Track) -> None:
        """An operator has just settled whose these two are."""
        self._add(Lesson("operator", min(a.since, b.since), (_view(a), _view(b))))

    def rename(self, person: int, into: int) -> None:
        for lesson in self.kept.values():
            for view in lesson.views:
                if view.person == person:
                    view.person = into
                    self.changed.add(lesson.key)

    def drop(self, unwanted: Callable[[Lesson], bool]) -> None:
        for key in [key for key, lesson in self.kept.items() if unwanted(lesson)]:
            self._remove(key)

    def drop_track(self, track: int) -> None:
        self.drop(lambda lesson: any(view.track == track for view in lesson.views))

    def drop_before(self, time: float) -> None:
        if time > self._earliest:
            self.drop(lambda lesson: lesson.time < time)
            self._earliest = min((lesson.time for lesson in self.kept.values()), default=inf)

    def _add(self, lesson: Lesson) -> None:
        self.kept[lesson.key], self._earliest = lesson, min(self._earliest, lesson.time)
        self.changed.add(lesson.key)
        if len(self.kept) > MOST_LESSONS:
            # An operator's word is rare, and is kept the longest.
            self._remove(next((key for key, old in self.kept.items() if old.source != "operator"), lesson.key))

    def _remove(self, key: str) -> None:
        del self.kept[key]
        if key in self.stored:
            self.changed.add(key)
        else:
            self.changed.discard(key)


def _view(track: Track, descriptor: bytes | None = None) -> View:
    return View(track.person, track.number, track.camera, descriptor or track.descriptor.astype("<f2").tobytes())


def _unbroken_pair(track: Track) -> tuple[bytes, bytes] | None:
    """The two good samples furthest apart between which the track was never lost or tangled."""
    if not track.points:
        return None
    good = [glimpse.sample for glimpse in track.glimpses if glimpse.sample.quality >= LEAST_QUALITY]
    stretches = (
        [sample for sample in good if start < sample.time <= end]
        for start, end in pairwise([track.points[0].time, *(joint.time for joint in track.joints), track.seen])
    )
    longest = max(filter(None, stretches), key=lambda samples: samples[-1].time - samples[0].time, default=None)
    if longest and longest[-1].time - longest[0].time >= LEAST_APART_SECONDS:
        return longest[0].descriptor, longest[-1].descriptor
    return None
