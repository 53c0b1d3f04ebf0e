"""A quick look at each detection: a coarse grid of its colours, and which cells of it are in plain view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from reidstream.arrays import Flags, Floats, Image
from reidstream.worker.pictures import cut_out

ROWS, COLUMNS = 8, 3
_ROW_CENTRES = (np.arange(ROWS) + 0.5) / ROWS
_COLUMN_CENTRES = 0.2 + 0.6 * (np.arange(COLUMNS) + 0.5) / COLUMNS  # The outer fifths are mostly background.
_BRIGHTNESS_AND_HUES = np.array([[1 / 3, 1 / 3, 1 / 3], [2, -1, -1], [0, -2, 2]], np.float32).T


@dataclass(slots=True)
class Detections:
    boxes: Floats
    scores: Floats
    colours: Floats  # Detection × cell × channel.
    visible: Flags  # Detection × cell.
    scenery: Flags  # It looks just as that spot always has.
    is_still: Callable[[Sequence[float]], bool]  # Since the last look. Few boxes need it, so it is asked for.


def colour_grids(image: Image, boxes: Floats) -> Floats:
    fine = np.empty((len(boxes), 4 * ROWS, 4 * COLUMNS, 3), np.uint8)
    for grid, (left, top, right, bottom) in zip(fine, boxes.tolist(), strict=True):
        margin = (right - left) / 5
        cv2.resize(cut_out(image, left + margin, top, right - margin, bottom), grid.shape[1::-1], dst=grid)
    if not len(boxes):
        return np.empty((0, ROWS * COLUMNS, 3))
    coarse = cv2.resize(fine.reshape(-1, 4 * COLUMNS, 3), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    # Logarithms tell dark coats apart, and make differences independent of the exposure.
    logarithms = np.log(coarse.reshape(len(boxes), -1, 3) + np.float32(16))
    return np.asarray(logarithms @ _BRIGHTNESS_AND_HUES)


def visible_cells(boxes: Floats) -> Flags:
    """Which cells are not behind another box. Whoever stands lower in the picture is nearer."""
    left, top, right, bottom = boxes.T[:, :, None]
    x, y = left + (right - left) * _COLUMN_CENTRES, top + (bottom - top) * _ROW_CENTRES
    nearer = (bottom < bottom.T)[:, :, None]
    across = (x[:, None] > left) & (x[:, None] < right) & nearer
    down = (y[:, None] > top) & (y[:, None] < bottom)
    return np.asarray(~(down[:, :, :, None] & across[:, :, None]).any(axis=1).reshape(len(boxes), ROWS * COLUMNS))


def colour_differences(known: Floats, found: Detections) -> Floats:
    """For each known grid and detection, the mean difference of the cells, counting the hidden ones for little."""
    weights = found.visible + np.float32(0.1)
    cells = np.minimum(np.abs(known[:, None] - found.colours).sum(axis=3), 1.5)
    return np.asarray((cells * weights).sum(axis=2) / weights.sum(axis=1))
