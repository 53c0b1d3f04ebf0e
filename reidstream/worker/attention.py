"""Choose which parts of a frame to search, and at what scale. The detector's cost is the area that it is shown."""

from collections import deque
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Floats
from reidstream.worker.detector import GRID, USUAL_AREA

PERSON_PIXELS = 64  # The detector finds someone who is alone about as well at this height as at any greater,
CROWDED_PERSON_PIXELS = 80  # but needs this to part people who overlap.
MOST_SCALE = 1.5
SCALE_RANGE = 2.5  # Someone near the camera is searched for apart from far people, at a scale of their own.
MOST_AREA = 2 * USUAL_AREA
SWEEP_SECONDS = 8.0  # How often a frame with movement is searched whole, for people smaller than any seen yet.


class Target(NamedTuple):
    """Where a track is expected."""

    box: list[float]
    doubt: float  # In body heights.
    crowded: bool
    due: bool


@dataclass(slots=True)
class Region:
    left: float
    top: float
    right: float
    bottom: float
    scale: float
    due: bool = True  # Otherwise it is searched only as a part of a neighbour.

    @property
    def input_size(self) -> tuple[int, int]:
        across, down = (self.right - self.left) * self.scale, (self.bottom - self.top) * self.scale
        return max(1, ceil(across / GRID - 0.2)) * GRID, max(1, ceil(down / GRID - 0.2)) * GRID

    @property
    def cost(self) -> int:
        across, down = self.input_size
        return across * down + 1000  # Each call costs as much as this many pixels.

    def joins(self, other: "Region") -> bool:
        across = self.left < other.right and other.left < self.right
        down = self.top < other.bottom and other.top < self.bottom
        return across and down and 1 / SCALE_RANGE < self.scale / other.scale < SCALE_RANGE

    def __or__(self, other: "Region") -> "Region":
        corners = (
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )
        return Region(*corners, max(self.scale, other.scale), self.due or other.due)


def _joined(regions: list[Region]) -> list[Region]:
    """Join those that touch, so that nobody is found twice or cut in half."""
    apart: list[Region] = []
    for region in regions:
        while touching := [other for other in apart if region.joins(other)]:
            for other in touching:
                apart.remove(other)
                region |= other
        apart.append(region)
    return apart


class Attention:
    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._usual_scale = min(MOST_SCALE, (USUAL_AREA / (width * height)) ** 0.5)
        self._heights: deque[float] = deque(maxlen=500)
        self._small_height = PERSON_PIXELS / self._usual_scale
        self._swept_at = -np.inf

    def notice(self, heights: list[float]) -> None:
        """Take the heights of people seen."""
        self._heights.extend(heights)

    def regions(self, time: float, targets: list[Target], changes: Floats) -> list[Region]:
        if time - self._swept_at > SWEEP_SECONDS and (len(changes) or self._swept_at == -np.inf):
            self._swept_at = time
            if len(self._heights) >= 20:
                self._small_height = sorted(self._heights)[len(self._heights) // 10]
            return [Region(0, 0, self._width, self._height, self._usual_scale)]
        wanted = []
        for box, doubt, crowded, due in targets:
            height = box[3] - box[1]
            scale = (CROWDED_PERSON_PIXELS if crowded else PERSON_PIXELS) / height
            wanted.append(self._around(box, height * min(0.15 + 1.5 * doubt, 0.6), height * 0.18, scale, due))
        small = max(self._small_height, PERSON_PIXELS / self._usual_scale)
        for box in changes.tolist():
            # It may be only a head or a foot that moved.
            down = max(small * 0.2, (1.5 * small - box[3] + box[1]) / 2)
            scale = PERSON_PIXELS / max(small, (box[3] - box[1]) / 2)
            wanted.append(self._around(box, small * 0.3, down, scale, due=True))
        inside = [region for region in wanted if region.right > region.left and region.bottom > region.top]
        regions = [region for region in _joined(inside) if region.due]
        if not regions:
            return []
        whole = regions[0]
        for region in regions[1:]:
            whole |= region
        if whole.cost <= sum(region.cost for region in regions):
            regions = [whole]
        shrink = min(1, (MOST_AREA / sum(region.cost for region in regions)) ** 0.5)
        for region in regions:
            region.scale *= shrink
        return regions

    def _around(self, box: list[float], across: float, down: float, scale: float, due: bool) -> Region:
        left, top, right, bottom = box
        corners = (
            max(left - across, 0),
            max(top - down, 0),
            min(right + across, self._width),
            min(bottom + down, self._height),
        )
        return Region(*corners, min(scale, MOST_SCALE), due)
