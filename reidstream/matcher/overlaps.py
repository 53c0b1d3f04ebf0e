"""Which cameras see the same ground, learned from people who look alike and are in two cameras at once."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import exp, hypot, inf, isnan, log

import numpy as np

from reidstream.matcher import ground
from reidstream.matcher.looks import Looks
from reidstream.matcher.track import TICK_SECONDS, Track

LEAST_SIMILARITY = 0.2
PARTNERS = 3  # Of one track, in as many cameras.
LEAST_BELIEF = 0.3
LEAST_STRIDE = 0.25  # Between a witness's rows, in body heights: someone who stands still tells one thing only.
MOST_WITNESSES = 40
MOST_ROWS = 32  # Of one witness.
MOST_PAIRS = 4096  # Of cameras that are not known to overlap.
FITS_AT_ONCE = 2
MOVED_WITNESSES = 6  # When this many in a row contradict the mapping, a camera has been moved.
COMPARED_ROWS = 32
LASTING_SECONDS = 6.0  # Keeping together for this long doubles the evidence of place.
MOST_LASTING = 1.7

Row = tuple[float, ...]  # The places of one instant in two cameras.
Cameras = tuple[str, str]  # In order of name.


@dataclass(slots=True)
class _Witness:
    belief: float = 0
    tick: float = -inf
    rows: list[Row] = field(default_factory=list)


@dataclass(slots=True)
class _Study:
    witnesses: dict[tuple[int, int], _Witness] = field(default_factory=dict)  # By track numbers, the latest last.
    news: float = 0  # Rows since the last fit, weighted by belief.
    due: float = 4


class Overlaps:
    def __init__(self) -> None:
        self.mappings: dict[Cameras, ground.Mapping] = {}
        self.neighbours: dict[str, list[str]] = {}
        self.changed: set[Cameras] = set()
        self._studies: OrderedDict[Cameras, _Study] = OrderedDict()

    def overlap(self, a: str, b: str) -> bool:
        return b in self.neighbours.get(a, ())

    def odds(self, a: Track, b: Track, since: float = -inf) -> float:
        """What it says that two tracks of overlapping cameras were, or were not, on the same spot."""
        a, b = (a, b) if a.camera < b.camera else (b, a)
        rows = _side_by_side(a, b, since / TICK_SECONDS)
        if not rows:
            return 0
        places = np.array(rows[:: -(1 + len(rows) // COMPARED_ROWS)])
        mean = float(self.mappings[a.camera, b.camera].odds(places[:, :3], places[:, 3:]).sum()) / len(places)
        return mean * min(0.6 + len(rows) * TICK_SECONDS / LASTING_SECONDS, MOST_LASTING)

    def study(self, tracks: Sequence[Track], looks: Looks) -> list[Cameras]:
        """Learn from the tracks in view. Returns the pairs of cameras that are newly found to overlap."""
        touched = dict.fromkeys(self._hear(a, b, belief) for a, b, belief in _lookalikes(tracks, looks))
        ripe = [cameras for cameras in touched if self._studies[cameras].news >= self._studies[cameras].due]
        ripe.sort(key=lambda cameras: -self._studies[cameras].news)
        found = [cameras for cameras in ripe[:FITS_AT_ONCE] if self._fit(cameras)]
        while len(self._studies) > MOST_PAIRS + len(self.mappings):
            self._studies.popitem(last=False)
        return found

    def set(self, cameras: Cameras, mapping: ground.Mapping | None) -> None:
        for a, b in (cameras, cameras[::-1]):
            others = [other for other in self.neighbours.get(a, ()) if other != b]
            self.neighbours[a] = [*others, b] if mapping else others
        if mapping:
            self.mappings[cameras] = mapping
        else:
            del self.mappings[cameras]
        self.changed.add(cameras)

    def _hear(self, a: Track, b: Track, belief: float) -> Cameras:
        cameras = a.camera, b.camera
        study = self._studies.setdefault(cameras, _Study())
        self._studies.move_to_end(cameras)
        witness = study.witnesses.setdefault((a.number, b.number), _Witness())
        if len(study.witnesses) > MOST_WITNESSES:
            del study.witnesses[next(iter(study.witnesses))]
        witness.belief = belief
        for row in _side_by_side(a, b, witness.tick):
            if not witness.rows or _stride(witness.rows[-1], row) > LEAST_STRIDE:
                witness.rows.append(row)
                study.news += belief
        witness.tick = min(a.seen, b.seen) / TICK_SECONDS
        del witness.rows[:-MOST_ROWS]
        return cameras

    def _fit(self, cameras: Cameras) -> bool:
        study, known = self._studies[cameras], self.mappings.get(cameras)
        if known and _contradict(known, list(study.witnesses.values())):
            study.witnesses = dict(list(study.witnesses.items())[-MOVED_WITNESSES:])
            self.set(cameras, known := None)
        witnesses = [witness for witness in study.witnesses.values() if witness.rows]
        counts = [len(witness.rows) for witness in witnesses]
        study.news, study.due = 0, max(4, sum(counts) / 10)
        places = np.array([row for witness in witnesses for row in witness.rows])
        beliefs = np.array([witness.belief for witness in witnesses])
        mapping = ground.fit(places, np.repeat(np.arange(len(counts)), counts), beliefs, known)
        # After a restart the stored mapping rests on more than the few witnesses heard since.
        if mapping and (not known or mapping.moments[2, 2] > known.moments[2, 2] / 2 or len(counts) == MOST_WITNESSES):
            self.set(cameras, mapping)
        return bool(mapping and not known)


def _contradict(mapping: ground.Mapping, witnesses: list[_Witness]) -> bool:
    latest = [np.array(witness.rows) for witness in witnesses if len(witness.rows) > 1 and witness.belief > 0.8]
    return len(latest) >= MOVED_WITNESSES and all(
        mapping.odds(rows[:, :3], rows[:, 3:]).mean() < 0 for rows in latest[-MOVED_WITNESSES:]
    )


def _lookalikes(tracks: Sequence[Track], looks: Looks) -> Iterator[tuple[Track, Track, float]]:
    """Pairs from two cameras that are each other's best likeness there, and the probability that they are one."""
    if len({track.camera for track in tracks}) < 2:
        return
    vectors = np.array([looks.vector(track) for track in tracks])
    cameras = np.unique([track.camera for track in tracks], return_inverse=True)[1]
    similarity = np.where(cameras[:, None] == cameras, -1, vectors @ vectors.T)
    best: dict[tuple[int, int], int] = {}
    for _ in range(PARTNERS):
        partners = similarity.argmax(axis=1)
        for row in np.flatnonzero(similarity[np.arange(len(tracks)), partners] > LEAST_SIMILARITY).tolist():
            best[row, cameras[partners[row]]] = int(partners[row])
        similarity[cameras[partners][:, None] == cameras] = -1
    for (row, _), column in best.items():
        a, b = tracks[row], tracks[column]
        if a.camera < b.camera and best.get((column, cameras[row])) == row:
            odds = looks.evidence(looks.pooled([a]), looks.pooled([b])) - log(len(tracks) / 2)
            if (belief := 1 / (1 + exp(-odds))) > LEAST_BELIEF:
                yield a, b, belief


def _side_by_side(a: Track, b: Track, after_tick: float) -> list[Row]:
    """Both tracks' places at each later tick at which both were seen."""
    first = int(max(a.first_tick, b.first_tick, after_tick + 1))
    pairs = zip(a.places[first - a.first_tick :], b.places[first - b.first_tick :], strict=False)
    return [one + other for one, other in pairs if not isnan(one[0] + other[0])]


def _stride(before: Row, after: Row) -> float:
    """How far the feet moved in the first camera's picture, plus the second's, in body heights."""
    growths = ((i, after[i + 2] / before[i + 2]) for i in (0, 3))
    return sum(hypot(before[i] * k - after[i], before[i + 1] * k - after[i + 1]) for i, k in growths)
