"""The people who are remembered, and a quick way to find the few who might be a track's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from reidstream.arrays import Floats, Ints
from reidstream.matcher.looks import Look, Looks
from reidstream.matcher.track import Track

MOST_TRACKS = 10  # Of one person. Each is one view of them.
SKETCH_WIDTH = 64  # Everyone is compared by this many numbers,
REREAD = 6  # and this many times the shortlist by all.
SIMILARITY_WORTH = 15.0  # Roughly the log-odds that a whole unit of similarity adds.


@dataclass(slots=True, eq=False)
class Person:
    number: int
    row: int
    tracks: list[Track] = field(default_factory=list)  # In order of starting.
    look: Look | None = None

    @property
    def seen(self) -> float:
        return max(track.seen for track in self.tracks)


class Gallery:
    def __init__(self, looks: Looks) -> None:
        self.looks = looks
        self.people: dict[int, Person] = {}
        self.changed: dict[int, Track | None] = {}  # By number, since they were last stored. None: it is gone.
        self._rows: list[Person] = []
        self._stale: dict[int, Person] = {}
        self._sketches = np.empty((0, min(looks.width, SKETCH_WIDTH)), np.float32)
        self._seen = np.empty(0)
        self._cameras = np.empty(0, np.intp)
        self._camera_numbers: dict[str, int] = {}
        self._earliest = np.inf  # No track began before it.

    def tracks(self) -> Iterator[Track]:
        return (track for person in self.people.values() for track in person.tracks)

    def before(self, time: float) -> list[Track]:
        if time <= self._earliest:  # The usual case, in which nobody is searched.
            return []
        self._earliest = min((track.since for track in self.tracks() if not track.is_before(time)), default=np.inf)
        return [track for track in self.tracks() if track.is_before(time)]

    def use(self, looks: Looks) -> None:
        """Take another metric for the same descriptors."""
        self.looks = looks
        tracks = list(self.tracks())
        looks.adopt(tracks)
        for track in tracks:
            looks.notice(track)
        looks.refresh()
        self._sketches = np.empty((0, min(looks.width, SKETCH_WIDTH)), np.float32)
        for person in self._rows:
            self._outdate(person)
        self.write_rows()

    def add(self, track: Track, number: int) -> None:
        if number not in self.people:
            self.people[number] = Person(number, len(self._rows))
            self._rows.append(self.people[number])
        person, track.person = self.people[number], number
        person.tracks.append(track)
        person.tracks.sort(key=lambda own: own.since)
        self._earliest = min(self._earliest, track.since)
        self.changed[track.number] = track
        self.touch(track)

    def remove(self, track: Track, *, expired: bool = False) -> None:
        person = self.people[track.person]
        person.tracks.remove(track)
        if track.stored_weight:
            self.changed[track.number] = None
        else:
            self.changed.pop(track.number, None)
        others = [other for other in person.tracks if other.camera == track.camera]
        self.looks.drop(person.number, track.camera, remember=expired and not others)
        if others:
            self.looks.notice(others[-1])
        self._outdate(person)
        if not person.tracks:
            del self.people[person.number], self._stale[person.number]
            last = self._rows.pop()
            self._sketches[len(self._rows) : len(self._rows) + 1] = 0
            self._sketches[person.row : person.row + 1] = 0
            if last is not person:
                self._rows[person.row], last.row = last, person.row
                self._stale[last.number] = last

    def touch(self, track: Track) -> None:
        """The track is new to its person, or has a new sample."""
        self._outdate(self.people[track.person])
        self.looks.notice(track)
        if not track.live or not 0 < track.weight < 1.5 * track.stored_weight or track.seen > track.store_at:
            self.changed[track.number] = track

    def holds(self, track: Track) -> bool:
        return track.person in self.people and track in self.people[track.person].tracks

    def look(self, person: Person) -> Look:
        person.look = person.look or self.looks.pooled(person.tracks)
        return person.look

    def shortlist(self, look: Look, time: float, camera_odds: Iterable[tuple[str, float]], count: int) -> list[Person]:
        """Those who rank best by a rough sum: likeness, recency, and the odds of coming from their last camera."""
        self.write_rows()
        size = len(self._rows)
        odds = np.zeros(len(self._camera_numbers), np.float32)
        for camera, value in camera_odds:
            if camera in self._camera_numbers:
                odds[self._camera_numbers[camera]] = value
        prior = odds[self._cameras[:size]] - np.log(np.maximum(time - self._seen[:size], 0) + 30, dtype=np.float32)
        rough = self._sketches[:size] @ (SIMILARITY_WORTH * _sketch(look)) + prior
        rows = _greatest(rough, REREAD * count)
        closer = np.array([self.look(self._rows[row]).vector for row in rows]) @ (SIMILARITY_WORTH * look.vector)
        return [self._rows[row] for row in rows[_greatest(closer + prior[rows], count)].tolist()]

    def expired(self, horizon: float, most_people: int) -> list[Track]:
        """The tracks of those last seen before `horizon`, and of the oldest beyond the limit, unless in view."""
        self.write_rows()
        seen = self._seen[: len(self._rows)]
        rows: Ints = np.flatnonzero(seen < horizon)
        if (excess := len(seen) - most_people) > len(rows):
            rows = _greatest(-seen, excess)
        people = [self._rows[row] for row in rows.tolist()]
        return [track for person in people if not any(t.live for t in person.tracks) for track in person.tracks]

    def _outdate(self, person: Person) -> None:
        person.look = None
        self._stale[person.number] = person

    def write_rows(self) -> None:
        """Bring what a search reads up to date."""
        if len(self._rows) > len(self._sketches):
            room = len(self._rows) * 5 // 4 + 64
            self._sketches = np.pad(self._sketches, ((0, room - len(self._sketches)), (0, 0)))
            self._seen, self._cameras = np.resize(self._seen, room), np.resize(self._cameras, room)
        for person in self._stale.values():
            latest = max(person.tracks, key=lambda track: track.seen)
            self._sketches[person.row], self._seen[person.row] = _sketch(self.look(person)), latest.seen
            self._cameras[person.row] = self._camera_numbers.setdefault(latest.camera, len(self._camera_numbers))
        self._stale.clear()


def surplus(tracks: Sequence[Track], horizon: float) -> list[Track]:
    """Which of one person's tracks to forget: those before `horizon`, then the least telling of the older ones."""
    old = [track for track in tracks[:-1] if track.seen < horizon and not track.live]
    kept = [track for track in tracks if track not in old]
    spare = [track for track in kept[: -MOST_TRACKS // 2] if not track.live]
    return old + sorted(spare, key=lambda track: track.weight)[: max(len(kept) - MOST_TRACKS, 0)]


def _sketch(look: Look) -> Floats:
    """A vector's first numbers, which are those of its main feature's principal components."""
    start = look.vector[:SKETCH_WIDTH]
    return start / (sqrt(start @ start) + 1e-10)


def _greatest(values: Floats, count: int) -> Ints:
    return np.sort(np.argpartition(values, -count)[-count:]) if count < len(values) else np.arange(len(values))
