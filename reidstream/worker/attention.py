"""Choose which parts of a frame to search, and at what scale. The detector's cost is the area that it is shown."""

from collections import deque
from collections.abc import Sequence
from functools import reduce
from math import ceil
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Floats
from reidstream.worker.detector import GRID, USUAL_AREA

PERSON_PIXELS = 72  # The detector finds someone who is alone about as well at this height as at any greater,
CROWDED_PERSON_PIXELS = 80  # but needs this to part people who overlap.
MOST_SCALE = 1.5
SCALE_RANGE = 3.5  # Someone near the camera is searched for apart from far people, at a scale of their own.
MOST_AREA = 2 * USUAL_AREA
CALL_PIXELS = 5000  # Each call of the detector costs as much as this many more.
BANDS = 8
SWEEP_SECONDS = 20.0  # How often a frame with movement is searched whole, for people smaller than any seen yet.


class Target(NamedTuple):
    """Where a track is expected."""

    box: list[float]
    doubt: float  # In body heights.
    crowded: bool
    due: bool


class Region(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    scale: float  # That which its smallest person needs,
    least_scale: float  # and its largest.
    due: bool  # Otherwise it is searched only as a part of a neighbour.

    @property
    def input_size(self) -> tuple[int, int]:
        across, down = (self.right - self.left) * self.scale, (self.bottom - self.top) * self.scale
        return max(1, ceil(across / GRID - 0.3)) * GRID, max(1, ceil(down / GRID - 0.3)) * GRID

    @property
    def cost(self) -> int:
        across, down = self.input_size
        return across * down + CALL_PIXELS

    def joins(self, other: "Region") -> bool:
        across = self.left < other.right and other.left < self.right
        down = self.top < other.bottom and other.top < self.bottom
        return across and down and max(self.scale, other.scale) < SCALE_RANGE * min(self.least_scale, other.least_scale)

    def holds(self, box: list[float]) -> bool:
        return self.left <= box[0] and self.top <= box[1] and box[2] <= self.right and box[3] <= self.bottom

    def union(self, other: "Region") -> "Region":
        near, far = map(min, self[:2], other[:2]), map(max, self[2:4], other[2:4])
        (left, top), (right, bottom) = near, far
        scales = max(self.scale, other.scale), min(self.least_scale, other.least_scale)
        return Region(left, top, right, bottom, *scales, self.due or other.due)


def _joined(regions: list[Region]) -> list[Region]:
    """Join those that touch, so that nobody is cut in half or searched for twice."""
    apart: list[Region] = []
    for region in regions:
        while other := next((other for other in apart if region.joins(other)), None):
            apart.remove(other)
            region = region.union(other)
        apart.append(region)
    return apart


class Attention:
    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._usual_scale = min(MOST_SCALE, (USUAL_AREA / (width * height)) ** 0.5)
        self._heights = [deque[float](maxlen=100) for _ in range(BANDS)]  # Of people whose feet were in each band.
        self._small_heights = [PERSON_PIXELS / self._usual_scale] * BANDS
        self._swept_at = -np.inf

    def notice(self, box: Sequence[float]) -> None:
        """Take the box of someone who was seen."""
        if box[3] < self._height - 1:
            self._heights[self._band(box[3])].append(box[3] - box[1])

    def regions(self, time: float, targets: list[Target], changes: Floats) -> list[Region]:
        if time - self._swept_at > SWEEP_SECONDS and (len(changes) or self._swept_at == -np.inf):
            self._swept_at = time
            self._learn_heights()
            return [Region(0, 0, self._width, self._height, self._usual_scale, self._usual_scale, due=True)]
        wanted = [self._around_target(target) for target in targets]
        for box in changes.tolist():
            # Beside someone, it is most likely their arm or their shadow.
            owner = next((index for index in range(len(targets)) if wanted[index].holds(box)), None)
            if owner is None:
                wanted.append(self._around_change(box))
            else:
                wanted[owner] = wanted[owner]._replace(due=True)
        inside = [region for region in wanted if region.right > region.left and region.bottom > region.top]
        regions = [region for region in _joined(inside) if region.due]
        if not regions:
            return []
        whole, cost = reduce(Region.union, regions), sum(region.cost for region in regions)
        if whole.cost <= cost:
            regions, cost = [whole], whole.cost
        if cost > MOST_AREA:
            return [region._replace(scale=region.scale * (MOST_AREA / cost) ** 0.5) for region in regions]
        return regions

    def _learn_heights(self) -> None:
        """People are no smaller lower in the picture than they are higher up."""
        small = PERSON_PIXELS / self._usual_scale
        for band, heights in enumerate(self._heights):
            if len(heights) >= 10:
                small = max(small, sorted(heights)[len(heights) // 10])
            self._small_heights[band] = small

    def _band(self, y: float) -> int:
        return min(max(int(BANDS * y / self._height), 0), BANDS - 1)

    def _around_target(self, target: Target) -> Region:
        height = target.box[3] - target.box[1]
        scale = (CROWDED_PERSON_PIXELS if target.crowded else PERSON_PIXELS) / height
        return self._around(target.box, height * min(0.15 + 1.2 * target.doubt, 0.5), height * 0.15, scale, target.due)

    def _around_change(self, box: list[float]) -> Region:
        """It may be only a head or a foot that moved."""
        height = box[3] - box[1]
        small = max(self._small_heights[self._band(box[3])], height / 2)
        return self._around(box, small * 0.3, max(small * 0.2, (1.5 * small - height) / 2), PERSON_PIXELS / small, True)

    def _around(self, box: list[float], across: float, down: float, scale: float, due: bool) -> Region:
        left, top = max(box[0] - across, 0), max(box[1] - down, 0)
        right, bottom = min(box[2] + across, self._width), min(box[3] + down, self._height)
        return Region(left, top, right, bottom, min(scale, MOST_SCALE), min(scale, MOST_SCALE), due)
