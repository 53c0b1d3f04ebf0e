"""MOTChallenge files: a row for each person on each frame, under the ids that replaying the events gives."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from urllib.parse import quote

import numpy as np

from reidstream.arrays import Floats
from reidstream.boxes import at_side
from reidstream.errors import InputError
from reidstream.events import Appear, Event, Leave, Match, Merge, Reassign
from reidstream.wire.sightings import Corners, Sightings

FIRST_ID_REACH_SECONDS = 1.5
# Someone who is back within this long was only hidden: with neither, one or both ends of the gap at an edge.
LONGEST_BRIDGE_SECONDS = (10.0, 3.0, 1.0)
LEAST_ASPECT = 0.41  # Width over height: the standard of the Caltech and CityPersons pedestrian benchmarks.
OVERHANG_SECONDS = 0.2  # People come and go between two looks, so each track reaches this far past its ends.

# The columns of a spooled point, and of a row once its track is replaced by its person.
TRACK, FRAME, TIME, LEFT, TOP, RIGHT, BOTTOM, AT_EDGE = range(8)


@dataclass(slots=True)
class _Track:
    first_person: int
    person: int
    announced: float
    until: float = np.inf


def file_stem(camera: str) -> str:
    """The camera's name with whatever a file name cannot hold percent-encoded."""
    return "".join(quote(letter, safe="") if letter in '%/\\:*?"<>|' else letter for letter in camera)


class MotWriter:
    """Any later event may change an id, so points wait in a temporary file and the rows are written on closing."""

    def __init__(self, folder: Path, cameras: Iterable[str]) -> None:
        self._folder = folder
        try:
            (folder / "first").mkdir(parents=True, exist_ok=True)
            self._spools = {camera: tempfile.TemporaryFile(dir=folder) for camera in cameras}  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot write tracks to {folder}: {error.strerror}") from error
        self._tracks: dict[int, _Track] = {}
        self._reached: dict[str, tuple[int, int, float]] = {}
        self._merged: dict[int, int] = {}

    def add(self, camera: str, sightings: Sightings) -> None:
        if camera not in self._spools:
            self._spools[camera] = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        size, (offset, last_frame, last_time) = sightings.size, self._reached.get(camera, (0, 0, -np.inf))
        for point in sightings.points:
            if point.time > last_time:
                # A stream's worker that is restarted counts its frames from 1 again.
                offset = offset if point.frame + offset > last_frame else last_frame
                last_frame, last_time = point.frame + offset, point.time
        self._reached[camera] = offset, last_frame, last_time
        rows = [
            (p.track, p.frame + offset, p.time, *_standard(p.box, size), _at_edge(p.box, size))
            for p in sightings.points
        ]
        self._spools[camera].write(np.array(rows, float).tobytes())

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Appear() | Match():
                    self._tracks[event.track] = _Track(event.person, event.person, event.time)
                case Merge():
                    self._merged[event.person] = event.into
                case Reassign() if event.track in self._tracks:
                    self._tracks[event.track].person = event.person
                case Leave() if event.track in self._tracks:
                    self._tracks[event.track].until = event.until

    def close(self) -> None:
        for track in self._tracks.values():
            while track.person in self._merged:
                track.person = self._merged[track.person]
        for camera, spool in self._spools.items():
            with spool:
                spool.seek(0)
                points = np.frombuffer(spool.read()).reshape(-1, AT_EDGE + 1)
            final: list[Floats] = [points[:0]]
            first: list[Floats] = [points[:0]]
            for track, rows in self._filled_tracks(points):
                final.append(_relabelled(rows, track.person))
                recent = rows[:, TIME] >= track.announced - FIRST_ID_REACH_SECONDS
                first.append(_relabelled(rows[recent], track.first_person))
            _write(self._folder / f"{file_stem(camera)}.txt", np.vstack(final))
            _write(self._folder / "first" / f"{file_stem(camera)}.txt", np.vstack(first))

    def _filled_tracks(self, points: Floats) -> Iterator[tuple[_Track, Floats]]:
        """Each announced track with a row for every frame."""
        if not len(points):
            return
        frames = points[:, FRAME].min(), points[:, FRAME].max()
        points = points[np.lexsort((points[:, FRAME], points[:, TRACK]))]
        people: dict[int, list[tuple[_Track, Floats]]] = defaultdict(list)
        for own in np.split(points, np.flatnonzero(np.diff(points[:, TRACK])) + 1):
            if (track := self._tracks.get(int(own[0, TRACK]))) and own[0, TIME] <= track.until:
                people[track.person].append((track, own[own[:, TIME] <= track.until]))
        for parts in people.values():
            parts.sort(key=lambda part: part[1][0, FRAME])
            filled = _filled([own for _, own in parts], *frames)
            yield from zip([track for track, _ in parts], filled, strict=True)


def _filled(tracks: list[Floats], first_frame: float, last_frame: float) -> Iterator[Floats]:
    """One person's tracks in order of starting, with no frame twice. Where they were only hidden, a gap is filled."""
    taken = first_frame - 1
    for own, following in zip_longest(tracks, tracks[1:]):
        start, end = _overhang(own[::-1]), _overhang(own)
        last = min(end[FRAME], last_frame)
        if following is not None and following[-1, FRAME] >= own[-1, FRAME]:
            last = min(last, following[0, FRAME] - 1)  # If the two overlap, the earlier ran on with someone else.
            if _was_hidden(own[-1], following[0]):
                end, last = following[0], following[0, FRAME] - 1
        known = np.vstack([start, own, end])
        wanted = np.arange(max(start[FRAME], taken + 1), last + 1)
        taken = max(taken, last)
        yield np.column_stack([np.interp(wanted, known[:, FRAME], column) for column in known.T])


def _overhang(points: Floats) -> Floats:
    """A point a little beyond the last. The box moves on, unless the picture's edge has stopped it."""
    before, last = points[max(len(points) - 3, 0)], points[-1]
    share = min(OVERHANG_SECONDS / max(abs(last[TIME] - before[TIME]), 1e-3), 1)
    beyond: Floats = last + share * (last - before)
    beyond[FRAME] = round(beyond[FRAME])
    beyond[[TOP, BOTTOM]] = last[[TOP, BOTTOM]]
    if last[AT_EDGE] or beyond[RIGHT] - beyond[LEFT] < (last[RIGHT] - last[LEFT]) / 2:
        beyond[[LEFT, RIGHT]] = last[[LEFT, RIGHT]]
    return beyond


def _standard(box: Corners, size: tuple[int, int]) -> Corners:
    """A box caught with the legs together is too narrow for the frames up to the next look."""
    left, top, right, bottom = box
    more = 0 if at_side(box, size) else max(LEAST_ASPECT * (bottom - top) - (right - left), 0) / 2
    return max(left - more, 0), top, min(right + more, size[0]), bottom


def _at_edge(box: Corners, size: tuple[int, int]) -> bool:
    left, top, right, bottom = box
    margin = 0.15 * (bottom - top)
    return left < margin or right > size[0] - margin or bottom > size[1] - margin / 5


def _was_hidden(before: Floats, after: Floats) -> bool:
    longest = LONGEST_BRIDGE_SECONDS[int(before[AT_EDGE] + after[AT_EDGE])]
    return bool(after[FRAME] > before[FRAME] and after[TIME] - before[TIME] <= longest)


def _relabelled(rows: Floats, person: int) -> Floats:
    rows = rows.copy()
    rows[:, TRACK] = person
    return rows


def _write(path: Path, rows: Floats) -> None:
    rows = rows[np.lexsort((rows[:, TRACK], rows[:, FRAME]))]
    table = np.column_stack([rows[:, [FRAME, TRACK, LEFT, TOP]], rows[:, [RIGHT, BOTTOM]] - rows[:, [LEFT, TOP]]])
    with path.open("w") as file:
        file.writelines("{},{},{},{},{},{},1,-1,-1,-1\n".format(*row) for row in table.round().astype(int).tolist())
