"""The ways in which detectors lay out their answers, and how to tell them apart."""

import re
from collections.abc import Callable, Mapping
from math import ceil
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Flags, Floats
from reidstream.errors import InputError
from reidstream.networks.engine import Outputs, Tensor
from reidstream.networks.network import written
from reidstream.settings.networks import Pixels

LEAST_SCORE = 0.2
CELL = 8
_YOLO_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_YOLO5_ANCHORS = 3
_PERSON = re.compile(r"""(\d+): ['"](?:person|people|pedestrian|human)s?['"]""", re.IGNORECASE)

Size = tuple[int, int]  # The input's width and height.
# Each gives rows of left, top, right, bottom and score, in the input's pixels, for the people above the least score.
Reader = Callable[[Outputs, Size], Floats]


class Layout(NamedTuple):
    read: Reader
    pixels: Pixels  # What networks with this layout usually take.
    letterbox: bool = False  # Otherwise the picture is stretched to fit.


def read_cells(outputs: Outputs, _: Size) -> Floats:
    """Ours: for each cell a score's logit, and the root of the distance to each edge."""
    cells = _first(outputs)[0]
    rows, columns = np.nonzero(cells[0] > np.log(LEAST_SCORE / (1 - LEAST_SCORE)))
    picked = cells[:, rows, columns].T.astype(np.float64)
    centres, reach = (np.column_stack([columns, rows]) + 0.5) * CELL, CELL * picked[:, 1:] ** 2
    return np.column_stack([centres - reach[:, :2], centres + reach[:, 2:], 1 / (1 + np.exp(-picked[:, 0]))])


OURS = Layout(read_cells, "bgr")


def recognise(outputs: Outputs, size: Size, person: int | None, metadata: Mapping[str, str]) -> Layout:
    """From the outputs for a trial picture. Layouts that only look like a known one are refused, not misread."""
    if not all(isinstance(output, np.ndarray) for output in outputs.values()):
        raise InputError("its outputs are not all tensors")
    first, named = _first(outputs), _named(outputs)
    if first.shape == (1, 5, size[1] / CELL, size[0] / CELL):
        return OURS
    if {"detection_boxes", "detection_classes", "detection_scores"} <= named.keys():
        return _tensorflow_ssd(1 if person is None else person)
    if {"boxes", "labels"} == named.keys() and named["boxes"].shape[-1:] == (5,):
        return _boxes_and_labels(_only_class(named["labels"][named["boxes"][..., 4] > 0], person))
    if first.ndim == 4 and first.shape[:2] == (1, 1) and first.shape[3] == 7:
        return _caffe_ssd(_only_class(_ssd_rows(outputs)[:, 1], person))
    if first.ndim == 3 and len(first) == 1 and (layout := _recognise_yolo(first[0], size, person, metadata)):
        return layout
    shapes = ", ".join(written(output.shape) for output in list(outputs.values())[:6])
    raise InputError(
        f"for a picture of {size[0]}×{size[1]} pixels it gives {shapes}, which is in no known layout: "
        "those of YOLOv5, YOLOv8, YOLOv10, SSD and Open Model Zoo's person detectors"
    )


def _recognise_yolo(table: Tensor, size: Size, person: int | None, metadata: Mapping[str, str]) -> Layout | None:
    cells = [sum(ceil(size[0] / step) * ceil(size[1] / step) for step in steps) for steps in _YOLO_STRIDES]
    rows, columns = table.shape
    if rows in [_YOLO5_ANCHORS * count for count in cells] and columns > 5:
        build, classes = _yolo5, columns - 5
    elif columns in cells and rows > 4:
        build, classes, table = _yolo8, rows - 4, table.T
    elif columns == 6 and rows not in cells and "names" in metadata:
        return _yolo10(_person_in(metadata) if person is None else person)
    else:
        return None
    person = _person_in(metadata) if person is None else person
    if person >= classes:
        raise InputError(f"it has {classes} classes, numbered from 0, so `person_class` cannot be {person}")
    scores = table[:, person - classes]
    decoded = table[:, :2].max() > size[0] / 10 and scores.min() >= 0 and scores.max() <= 1
    return build(person) if decoded else None  # Some exports leave the grid and the sigmoid to the caller.


def _yolo5(person: int) -> Layout:
    def read(outputs: Outputs, _: Size) -> Floats:
        table = _first(outputs)[0]
        return _from_centres(table[:, :4], table[:, 4] * table[:, 5 + person])

    return Layout(read, "rgb-unit", letterbox=True)


def _yolo8(person: int) -> Layout:
    def read(outputs: Outputs, _: Size) -> Floats:
        table = _first(outputs)[0].T
        return _from_centres(table[:, :4], table[:, 4 + person])

    return Layout(read, "rgb-unit", letterbox=True)


def _yolo10(person: int) -> Layout:
    def read(outputs: Outputs, _: Size) -> Floats:
        table = _first(outputs)[0]
        return _kept(table[:, :4], table[:, 4], table[:, 5] == person)

    return Layout(read, "rgb-unit", letterbox=True)


def _caffe_ssd(labels: tuple[int, ...]) -> Layout:
    def read(outputs: Outputs, size: Size) -> Floats:
        table = _ssd_rows(outputs)
        return _kept(table[:, 3:] * (size * 2), table[:, 2], np.isin(table[:, 1], labels))

    return Layout(read, "bgr")


def _tensorflow_ssd(person: int) -> Layout:
    def read(outputs: Outputs, size: Size) -> Floats:
        named = _named(outputs)
        boxes = named["detection_boxes"].reshape(-1, 4)[:, [1, 0, 3, 2]] * (size * 2)
        return _kept(boxes, named["detection_scores"].ravel(), named["detection_classes"].ravel() == person)

    return Layout(read, "rgb")


def _boxes_and_labels(labels: tuple[int, ...]) -> Layout:
    def read(outputs: Outputs, _: Size) -> Floats:
        named = _named(outputs)
        table = named["boxes"].reshape(-1, 5)
        return _kept(table[:, :4], table[:, 4], np.isin(named["labels"].ravel(), labels))

    return Layout(read, "bgr")


def _person_in(metadata: Mapping[str, str]) -> int:
    """Ultralytics' exports list their classes as {0: 'person', ...}."""
    names = metadata.get("names", "")
    if found := _PERSON.search(names):
        return int(found[1])
    if names.startswith("{") and "1: " in names:
        raise InputError(f"none of its classes is called person, so set `person_class`: {names[:200]}")
    return 0


def _only_class(seen: Tensor, person: int | None) -> tuple[int, ...]:
    """A detector of people alone labels them 0 or 1, as it counts the background or not."""
    if person is not None:
        return (person,)
    if len(np.unique(seen)) > 1 or (seen > 1).any():
        raise InputError("it detects several classes, so set `person_class`")
    return (0, 1)


def _ssd_rows(outputs: Outputs) -> Tensor:
    """Image, label, score and a box in shares of the input. A row for image -1 ends the list."""
    table: Tensor = _first(outputs)[0, 0]
    return table[: np.argmax(np.append(table[:, 0] < 0, True))]


def _from_centres(boxes: Tensor, scores: Tensor) -> Floats:
    found = _kept(boxes, scores, True)
    return np.column_stack([found[:, :2] - found[:, 2:4] / 2, found[:, :2] + found[:, 2:4] / 2, found[:, 4]])


def _kept(boxes: Tensor, scores: Tensor, is_person: Flags | bool) -> Floats:
    kept = (scores > LEAST_SCORE) & is_person
    found = np.column_stack([boxes[kept], scores[kept]]).astype(np.float64)
    return np.compress(np.isfinite(found).all(axis=1), found, axis=0)


def _first(outputs: Outputs) -> Tensor:
    return next(iter(outputs.values()))


def _named(outputs: Outputs) -> Outputs:
    """TensorFlow ends its names with a colon and a number."""
    return {name.partition(":")[0]: output for name, output in outputs.items()}
