"""When to look again: at each track, and at each part of the picture in which something changes."""

from math import exp

import numpy as np

from reidstream.arrays import Floats
from reidstream.worker.tracker import Track

# How long a track may go without a look.
UNSURE_SECONDS = 0.2
YOUNG_SECONDS = 0.26
BUSY_SECONDS = 0.26  # While it is lost, or tangled with another.
CALM_SECONDS = 0.52
RESTING_SECONDS = 1.0
SCENERY_SECONDS = 5.0
YOUTH_SECONDS, REST_SECONDS = 0.7, 3.0

# Leaves, flags and traffic keep changing. Each look that finds nobody there puts the next one off.
ACROSS, DOWN = 16, 12
DELAY_PER_ALARM, LONGEST_DELAY_SECONDS = 0.2, 1.5
ALARM_MEMORY_SECONDS = 20.0


def next_look(track: Track) -> float:
    if track.scenery:
        wait = SCENERY_SECONDS
    elif not track.believed:
        wait = UNSURE_SECONDS if track.seen - track.since < YOUTH_SECONDS else CALM_SECONDS
    elif track.seen - track.since < YOUTH_SECONDS:
        wait = YOUNG_SECONDS
    elif track.looked > track.seen or track.tangled:
        wait = BUSY_SECONDS
    else:
        wait = RESTING_SECONDS if track.seen - track.resting_since > REST_SECONDS else CALM_SECONDS
    return track.looked + wait


class Alarms:
    """Picks the changes that are worth a look."""

    def __init__(self, width: int, height: int) -> None:
        self._cells_per_pixel = np.array([ACROSS / width, DOWN / height] * 2)
        self._counts = np.zeros((DOWN, ACROSS))
        self._looked = np.full((DOWN, ACROSS), -np.inf)
        self._time = -np.inf

    def worth_a_look(self, time: float, changes: Floats) -> Floats:
        if not len(changes):
            return changes
        self._counts *= exp((self._time - time) / ALARM_MEMORY_SECONDS)
        self._time = time
        ready = time - self._looked >= np.minimum(DELAY_PER_ALARM * self._counts, LONGEST_DELAY_SECONDS)
        areas = self._cells(changes)
        worth = [2 * np.count_nonzero(ready[area]) >= ready[area].size for area in areas]
        for area, look in zip(areas, worth, strict=True):
            if look:
                self._counts[area] += self._looked[area] < time
                self._looked[area] = time
        return changes[worth]

    def found_people(self, boxes: Floats) -> None:
        for area in self._cells(boxes):
            self._counts[area] = 0

    def _cells(self, boxes: Floats) -> list[tuple[slice, slice]]:
        cells = (boxes * self._cells_per_pixel).astype(int).clip(0, [ACROSS - 1, DOWN - 1] * 2)
        return [(slice(top, bottom + 1), slice(left, right + 1)) for left, top, right, bottom in cells.tolist()]
