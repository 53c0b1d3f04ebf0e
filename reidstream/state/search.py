"""Search by picture: the people in the history, by how much their likest visit resembles a crop."""

import math
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from sqlite3 import Connection

import numpy as np
from msgspec import Struct

from reidstream.appearance import Describer
from reidstream.arrays import Floats, Image, Ints
from reidstream.state.database import Database
from reidstream.state.queries import Journey, UnknownError, Visit, find_journey, find_visit
from reidstream.state.sketches import SKETCH, Sketcher, Sketches, load_sketcher

BLOCKS_AT_ONCE = 20  # They fit in the processor's cache, and are near in time, so their mean follows the daylight.
MOST_CANDIDATES = 5000
VISITS_SHOWN = 20
# A camera's mean is partly the camera and partly who happened to pass, so only some of it is taken away.
CAMERA_SHARE = 0.5
CAMERA_PRIOR_VISITS = 5


class Scope(Struct, frozen=True):
    """Which visits count: those in one camera or in any, that began in a range of times."""

    camera: str | None = None
    since: float = -math.inf
    before: float = math.inf


class Hit(Struct):
    person: int
    similarity: float  # A cosine. Strangers score about 0.
    visit: Visit  # The one that is most like the picture.
    journey: Journey


class Searcher:
    def __init__(self, database: Database, loaded: Sketcher | None = None) -> None:
        """A sketcher that the caller has `loaded` already makes the first search quicker."""
        self._database, self._loaded = database, loaded
        self._tools: dict[int, tuple[Sketcher, Describer]] = {}

    def search(self, crop: Image, scope: Scope, limit: int) -> list[Hit]:
        scored = [
            (_similarities(sketches, direction), sketches["track"].copy(), sketches["since"].copy())
            for model, direction in self._directions(crop)
            for sketches in self._sketches(model, scope.camera)
        ]
        if not scored:
            if scope.camera is not None:
                raise UnknownError(f"the history has no pictures from a camera named {scope.camera!r}")
            return []
        similarities, tracks, starts = map(np.concatenate, zip(*scored, strict=True))
        wanted = (scope.since <= starts) & (starts < scope.before)
        with self._database.reading() as connection:
            return list(islice(_best_of_each_person(connection, similarities[wanted], tracks[wanted]), limit))

    def _directions(self, crop: Image) -> Iterator[tuple[int, Floats]]:
        """Visits from before a change of embedder are searched with the embedder that described them."""
        with self._database.reading() as connection:
            tools = {
                number: self._tools.get(number) or self._make_tools(connection, number)
                for (number,) in connection.execute("SELECT id FROM models").fetchall()
            }
        self._tools = tools
        for number, (sketcher, describer) in tools.items():
            (point,) = sketcher.place(describer.describe([crop]))
            yield number, point / max(np.linalg.norm(point), 1e-12)

    def _make_tools(self, connection: Connection, number: int) -> tuple[Sketcher, Describer]:
        loaded = self._loaded
        sketcher = loaded if loaded and loaded.number == number else load_sketcher(connection, number)
        return sketcher, Describer(sketcher.model.features, sketcher.model.embedder)

    def _sketches(self, model: int, camera: str | None) -> Iterator[Sketches]:
        """Runs of one camera's sketches. The newest comes first, so that a block just begun has company."""
        with self._database.reading() as connection:
            rows = connection.execute(
                "SELECT camera, sketches FROM blocks WHERE model = ?1 AND (?2 IS NULL OR camera = ?2)"
                " ORDER BY camera DESC, id DESC",
                (model, camera),
            )
            for _, blocks in groupby(rows, itemgetter(0)):
                while packed := b"".join(block for _, block in islice(blocks, BLOCKS_AT_ONCE)):
                    yield np.frombuffer(packed, SKETCH)


def _similarities(sketches: Sketches, direction: Floats) -> Floats:
    """The cosine between `direction` and each `scale * point - centre`, expanded so that no such row is made."""
    points, scales = sketches["point"].astype(np.float32), np.ascontiguousarray(sketches["scale"])
    centre = scales @ points * (CAMERA_SHARE / (len(points) + CAMERA_PRIOR_VISITS))
    squares = scales * (scales * np.einsum("ij,ij->i", points, points) - 2 * (points @ centre)) + centre @ centre
    cosines: Floats = (scales * (points @ direction) - centre @ direction) / np.sqrt(np.maximum(squares, 1e-20))
    return cosines


def _best_of_each_person(connection: Connection, similarities: Floats, tracks: Ints) -> Iterator[Hit]:
    best = np.arange(len(tracks))
    if len(best) > MOST_CANDIDATES:
        best = np.argpartition(-similarities, MOST_CANDIDATES)[:MOST_CANDIDATES]
    seen = set()
    for index in best[np.argsort(-similarities[best], kind="stable")]:
        visit = find_visit(connection, int(tracks[index]))
        if visit and visit.person not in seen:
            seen.add(visit.person)
            journey = find_journey(connection, visit.person, VISITS_SHOWN)
            yield Hit(visit.person, round(float(similarities[index]), 3), visit, journey)
