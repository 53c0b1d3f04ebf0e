"""Arithmetic on boxes, held as rows of left, top, right and bottom."""

from collections.abc import Sequence

import numpy as np

from reidstream.arrays import Floats


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def shared_areas(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` has in common with each of `b`."""
    sides = np.minimum(a[:, None, 2:4], b[None, :, 2:4]) - np.maximum(a[:, None, :2], b[None, :, :2])
    np.maximum(sides, 0, out=sides)
    shared: Floats = sides[..., 0] * sides[..., 1]
    return shared


def overlaps(a: Floats, b: Floats) -> Floats:
    """Intersection over union, for each box of `a` with each of `b`."""
    shared = shared_areas(a, b)
    overlap: Floats = shared / (areas(a)[:, None] + areas(b) - shared + 1e-9)
    return overlap


def at_side(box: Sequence[float], size: tuple[int, int]) -> bool:
    """Whether the box touches the picture's left or right side, where one person can leave as another comes."""
    margin = 0.02 * (box[3] - box[1])
    return box[0] < margin or box[2] > size[0] - margin
