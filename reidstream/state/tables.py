"""What `export` tells of a range of times: visits, journeys, visitors and flows between cameras."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from reidstream.arrays import Floats, Ints
from reidstream.state.database import Database

Table = dict[str, NDArray[Any]]  # Columns by name.

_ROW = np.dtype([("person", "i8"), ("track", "i8"), ("camera", "i4"), ("since", "f8"), ("until", "f8"), ("ended", "?")])
# Whole columns as text: fetching rows is slower, and contends with the matcher for the interpreter at every one.
_COLUMNS = """
    SELECT json_group_array(camera), group_concat(person), group_concat(track),
        group_concat(CAST(since * 1000 + 0.5 AS INTEGER)), group_concat(CAST(until * 1000 + 0.5 AS INTEGER)),
        group_concat(ended)
    FROM visits WHERE since >= ? AND since < ?
"""


class Visits:
    """The visits that began in a range, so that neighbouring ranges add up. They are held by person, then by time.

    They are read at once: a slow reader of the export then cannot keep the write-ahead log from being emptied.
    """

    def __init__(self, database: Database, since: float, before: float) -> None:
        with database.reading() as connection:
            names, *columns = connection.execute(_COLUMNS, (since, before)).fetchone()
        cameras = msgspec.json.decode(names)
        self._cameras = np.array(sorted(set(cameras)), object)
        numbers = {name: number for number, name in enumerate(self._cameras)}
        rows = np.empty(len(cameras), _ROW)
        rows["camera"] = list(map(numbers.get, cameras))
        rows["person"], rows["track"], rows["since"], rows["until"], rows["ended"] = (
            np.fromstring(column or "", np.int64, sep=",") for column in columns
        )
        rows["since"] /= 1000
        rows["until"] /= 1000
        self._rows = rows[np.lexsort((rows["track"], rows["since"], rows["person"]))]
        self._dwell = self._rows["until"] - self._rows["since"]
        self._firsts = _starts(self._rows["person"])

    def visits(self) -> Table:
        order = np.argsort(self._rows["since"], kind="stable")
        rows = self._rows[order]
        return {
            "person": rows["person"],
            "track": rows["track"],
            "camera": self._cameras[rows["camera"]],
            "since": rows["since"],
            "until": rows["until"],
            "dwell_seconds": self._dwell[order],
            "in_view": ~rows["ended"],
        }

    def journeys(self) -> Table:
        rows, firsts = self._rows, self._firsts
        since, until = rows["since"][firsts], np.maximum.reduceat(rows["until"], firsts)
        turns = _starts(rows["person"], rows["camera"])
        cameras = self._cameras[rows["camera"][turns]].tolist()
        bounds = pairwise([*np.searchsorted(turns, firsts).tolist(), len(turns)])
        table: Table = {
            "person": rows["person"][firsts],
            "since": since,
            "until": until,
            "span_seconds": until - since,
            "dwell_seconds": np.add.reduceat(self._unshared_dwell, firsts),
            "visits": np.diff(firsts, append=len(rows)),
            "route": np.fromiter((cameras[start:stop] for start, stop in bounds), object, len(firsts)),
        }
        order = np.argsort(since, kind="stable")
        return {name: column[order] for name, column in table.items()}

    def visitors(self) -> Table:
        """The whole site first, with no camera's name, and then each camera."""
        rows = self._rows[np.argsort(self._rows["camera"], kind="stable")]

        def per_camera(cameras: Ints, weights: Floats | None = None) -> NDArray[Any]:
            return np.bincount(cameras, weights, len(self._cameras))

        people = np.r_[len(self._firsts), per_camera(rows["camera"][_starts(rows["camera"], rows["person"])])]
        dwell = np.r_[self._unshared_dwell.sum(), per_camera(self._rows["camera"], self._dwell)]
        return {
            "camera": np.array([None, *self._cameras], object),
            "unique_visitors": people,
            "visits": np.r_[len(rows), per_camera(rows["camera"])],
            "dwell_seconds": dwell,
            "mean_dwell_seconds": dwell / np.maximum(people, 1),
        }

    def flows(self) -> Table:
        """Each time that a person's next visit is in another camera. The walk is 0 where the two visits overlap."""
        left, came = self._rows[:-1], self._rows[1:]
        crossed = (left["person"] == came["person"]) & (left["camera"] != came["camera"])
        sources, targets = left["camera"][crossed], came["camera"][crossed]
        walks = np.maximum(came["since"] - left["until"], 0)[crossed]
        order = np.lexsort((walks, targets, sources))
        sources, targets, walks = sources[order], targets[order], walks[order]
        firsts = _starts(sources, targets)
        counts = np.diff(firsts, append=len(walks))
        return {
            "from_camera": self._cameras[sources[firsts]],
            "to_camera": self._cameras[targets[firsts]],
            "crossings": counts,
            "median_walk_seconds": (walks[firsts + (counts - 1) // 2] + walks[firsts + counts // 2]) / 2,
        }

    @cached_property
    def _unshared_dwell(self) -> Floats:
        """Each visit's seconds, less those in which an earlier visit already had its person in view."""
        rows, size = self._rows, len(self._rows)
        # A running maximum within each person: rank the ends by person first, so that each outranks the last one's.
        by_end = np.lexsort((rows["until"], rows["person"]))
        ranks = np.empty(size, np.intp)
        ranks[by_end] = np.arange(size)
        seen_until = np.roll(rows["until"][by_end[np.maximum.accumulate(ranks)]], 1)
        seen_until[self._firsts] = -np.inf
        unshared: Floats = np.maximum(rows["until"] - np.maximum(rows["since"], seen_until), 0)
        return unshared


TABLES: dict[str, Callable[[Visits], Table]] = {
    "visits": Visits.visits,
    "journeys": Visits.journeys,
    "visitors": Visits.visitors,
    "flows": Visits.flows,
}


def _starts(*columns: Ints) -> Ints:
    """Where each run of equal rows begins."""
    return np.flatnonzero(np.any([np.diff(column, prepend=-1) for column in columns], axis=0))
