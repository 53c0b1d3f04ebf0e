"""One unbroken view of one person in one camera, as the matcher remembers it."""

from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from math import floor, nan
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Floats
from reidstream.boxes import at_side
from reidstream.wire.sightings import Corners, Point, Sample

TICK_SECONDS = 0.25  # Paths are resampled at these shared instants, so that two cameras' paths line up.
DETAIL_SECONDS = 30.0  # How much of a track is kept point by point, and so how far back it can be cut.
MOST_POINTS = 1000
MOST_GLIMPSES = 32
LONGEST_STEP_SECONDS = 1.2  # Between points further apart than this, the person was lost.
DOUBTFUL_STEP_SECONDS = 0.75
SPEED_SECONDS = 0.8
TOGETHER_SECONDS = 0.3
Place = tuple[float, float, float]  # See `ground`.
_NOTHING = np.zeros(1, np.float32)


class Glimpse(NamedTuple):
    """A sample, with its code under the metric and the weight that it gets in a mean."""

    sample: Sample
    code: Floats
    weight: float


class Joint(NamedTuple):
    """The step after the point at `time`, on which the tracker may have gone over to someone else."""

    time: float
    doubt: float


class End(NamedTuple):
    """Where a track began or stopped, and the speed there in pixels a second."""

    box: Corners
    speed: tuple[float, float]


@dataclass(slots=True, eq=False)
class Track:
    number: int
    camera: str
    size: tuple[int, int]
    since: float
    seen: float
    start: End
    stop: End
    person: int = 0  # 0 until it is announced.
    live: bool = True
    pinned: bool = False  # An operator has said whose it is.
    apart: frozenset[int] = frozenset()  # Tracks that an operator has said are someone else.

    # Its appearance: weighted means over all its samples.
    weight: float = 0
    grey_weight: float = 0
    quality: float = 0
    descriptor: Floats = field(default_factory=lambda: _NOTHING)
    code: Floats = field(default_factory=lambda: _NOTHING)
    twin: float = 0  # The most that appearance has said for anyone who was certainly someone else.

    # Its latest detail, which is dropped when it settles.
    points: list[Point] = field(default_factory=list)
    glimpses: list[Glimpse] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)  # One for each tick, and NaN where the person was lost.
    first_tick: int = 0

    # Kept for it by others.
    vector: Floats | None = None
    vector_stamp: int = -1
    review_at: float = 0
    rivals: list[int] = field(default_factory=list)  # The people that a search of the gallery found,
    searched_weight: float = 0  # and its weight then.
    stored_weight: float = 0
    store_at: float = 0

    @classmethod
    def starting_at(cls, point: Point, number: int, camera: str, size: tuple[int, int]) -> "Track":
        end = End(point.box, (0, 0))
        return cls(number, camera, size, point.time, point.time, end, end)

    @property
    def grey(self) -> bool:
        return self.grey_weight > self.weight / 2

    def is_before(self, time: float) -> bool:
        """Whether erasing all before `time` takes it. Someone who has stayed in view past then is spared."""
        return (self.seen if self.live else self.since) < time

    def extend(self, points: list[Point]) -> None:
        young = self.seen - self.since < SPEED_SECONDS
        for point in points:
            if not self.points:
                self.points.append(point)
            elif point.time > self.points[-1].time:
                self._walk(self.points[-1], point)
                self.points.append(point)
        self._measure_ends(young)
        if self.seen - self.points[0].time > 1.2 * DETAIL_SECONDS or len(self.points) > MOST_POINTS:
            self._keep_detail(self.points[(len(self.points) + 4) // 5].time, self.seen)

    def add(self, glimpse: Glimpse) -> None:
        self.glimpses.append(glimpse)
        del self.glimpses[:-MOST_GLIMPSES]
        self._count(glimpse, 1)

    def cut(self, time: float) -> "Track":
        """End the track at `time`, and return the rest. Each part must have a point, and the first a glimpse."""
        index = bisect_right(self.points, time, key=lambda point: point.time)
        tail = Track.starting_at(self.points[index], -self.number, self.camera, self.size)
        tail.live, self.live = self.live, False
        tail.extend(self.points[index:])
        self._keep_detail(self.points[0].time, time)
        self._measure_ends(young=False)
        glimpses, self.glimpses = self.glimpses, [glimpse for glimpse in self.glimpses if glimpse.sample.time <= time]
        for glimpse in glimpses[len(self.glimpses) :]:
            self._count(glimpse, -1)
            tail.add(glimpse)
        return tail

    def split(self, time: float) -> tuple["Track", "Track"]:
        """What cutting would give. The track stays whole."""
        head = copy(self)
        return head, head.cut(time)

    def box_at(self, time: float) -> Sequence[float]:
        if time >= self.seen or not self.points:
            return self.stop.box
        times, *sides = np.array([(point.time, *point.box) for point in self.points[-16:]]).T
        return [float(np.interp(time, times, side)) for side in sides]

    def settle(self) -> None:
        self.points, self.glimpses, self.joints, self.places, self.rivals = [], [], [], [], []
        self.descriptor = self.descriptor.astype(np.float16)

    def _walk(self, before: Point, after: Point) -> None:
        """Add the places and the joint that lie between two consecutive points."""
        seconds = after.time - before.time
        lost = seconds > LONGEST_STEP_SECONDS
        if seconds > DOUBTFUL_STEP_SECONDS or after.tangled or before.tangled or at_side(after.box, self.size):
            self.joints.append(Joint(before.time, seconds - min(before.score, after.score)))
        last_tick = floor(after.time / TICK_SECONDS)
        if not self.places or seconds > DETAIL_SECONDS:
            self.places, self.first_tick = [], floor(max(before.time, after.time - 1) / TICK_SECONDS) + 1
        a, b = _place(before.box, self.size), _place(after.box, self.size)
        for tick in range(self.first_tick + len(self.places), last_tick + 1):
            k = nan if lost else (tick * TICK_SECONDS - before.time) / seconds
            self.places.append((a[0] + k * (b[0] - a[0]), a[1] + k * (b[1] - a[1]), a[2] + k * (b[2] - a[2])))

    def _keep_detail(self, start: float, end: float) -> None:
        self.points = [point for point in self.points if start <= point.time <= end]
        self.joints = [joint for joint in self.joints if start <= joint.time < end]
        first, stop = (max(floor(time / TICK_SECONDS) + 1 - self.first_tick, 0) for time in (start, end))
        self.places, self.first_tick = self.places[first:stop], self.first_tick + first

    def _count(self, glimpse: Glimpse, sign: int) -> None:
        weight = sign * glimpse.weight
        self.weight += weight
        self.grey_weight += weight * glimpse.sample.grey
        share = weight / self.weight
        descriptor = np.frombuffer(glimpse.sample.descriptor, "<f2").astype(np.float32)
        self.descriptor = self.descriptor + share * (descriptor - self.descriptor)
        self.quality += share * (glimpse.weight - self.quality)
        self.code = self.code + share * (glimpse.code - self.code)
        self.vector = None

    def _measure_ends(self, young: bool) -> None:
        points = self.points
        self.seen = points[-1].time
        earlier = next((point for point in reversed(points) if self.seen - point.time >= SPEED_SECONDS), points[0])
        self.stop = End(points[-1].box, _speed(earlier, points[-1]))
        if young:
            later = next((point for point in points if point.time - self.since >= SPEED_SECONDS), points[-1])
            self.start = End(points[0].box, _speed(points[0], later))


def shared_seconds(a: Track, b: Track) -> float:
    """How long both were in view. It is negative when there was a gap between them."""
    return min(a.seen, b.seen) - max(a.since, b.since)


def seen_together(a: Track, b: Track) -> bool:
    """Whether they shared one camera for long enough to be two people."""
    if a.seen < b.since or b.seen < a.since or a.camera != b.camera:
        return False
    return shared_seconds(a, b) > min(TOGETHER_SECONDS, (a.seen - a.since) / 2, (b.seen - b.since) / 2)


def _speed(before: Point, after: Point) -> tuple[float, float]:
    seconds = 2 * max(after.time - before.time, SPEED_SECONDS / 2)
    a, b = before.box, after.box
    return (b[0] + b[2] - a[0] - a[2]) / seconds, (b[1] + b[3] - a[1] - a[3]) / seconds


def _place(box: Corners, size: tuple[int, int]) -> Place:
    height = max(box[3] - box[1], 1)
    return (box[0] + box[2] - size[0]) / 2 / height, (box[3] - size[1] / 2) / height, size[0] / height
