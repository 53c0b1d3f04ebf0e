"""Pictures of any size held on the device, from which a batch of windows is cut in one go."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import torch

from tools.recipe.packs import MOST_BOXES, SURE, decoded
from tools.recipe.tensors import sides

LEVELS = 3  # Each picture is also kept at a half and a quarter of its size, so that shrinking does not alias.


class Album:
    def __init__(self, packs, channels=3):
        if not packs:
            raise SystemExit("there are no pictures for this: run `gather` first")
        pixels, sizes, boxes, weights = [], [], [], []
        for pack in packs:
            with ThreadPoolExecutor() as pool:
                pyramids = list(pool.map(partial(_pyramid, channels=channels), pack.files()))
            flat = np.concatenate([level.reshape(-1, channels) for pyramid in pyramids for level in pyramid])
            pixels.append(torch.from_numpy(flat))
            sizes.append(np.array([[level.shape[1::-1] for level in pyramid] for pyramid in pyramids]))
            boxes.append(_boxes(pack, sizes[-1][:, 0]))
            weights += [pack.weight] * len(pyramids)
        self._sizes = torch.tensor(np.concatenate(sizes))  # Picture × level × width and height.
        areas = self._sizes.prod(2)
        self._starts = areas.flatten().cumsum(0).view_as(areas) - areas
        self._pixels = torch.empty(int(areas.sum()), channels, dtype=torch.uint8)
        for part in self._pixels.split([len(each) for each in pixels]):
            part.copy_(pixels.pop(0))  # One at a time, to need little more than their size.
        self.sizes = self._sizes[:, 0].float()
        self.boxes = torch.tensor(np.concatenate(boxes)).float()
        self.weights = torch.tensor(weights).float()

    def cut(self, pictures, windows, width, height, beyond=0.0):
        """Windows are left, top, right and bottom; one whose left is the greater is mirrored. Gives N×H×W×channels."""
        level = (sides(windows)[:, 1] / height).log2().clamp(0, LEVELS - 1).long()
        size = self._sizes[pictures, level]
        windows = windows * (size / self.sizes[pictures]).repeat(1, 2)
        columns, across, within_x = _taps(windows[:, 0], windows[:, 2], width, size[:, 0])
        rows, down, within_y = _taps(windows[:, 1], windows[:, 3], height, size[:, 1])
        rows = self._starts[pictures, level, None] + rows * size[:, :1]
        # A row's pixels and channels stay on one axis, since a short last axis is slow.
        across, within_x = (part.repeat_interleave(self._pixels.shape[1], 1)[:, None] for part in (across, within_x))
        upper, lower = (self._read(row, columns[0]).lerp_(self._read(row, columns[1]), across) for row in rows)
        cut = upper.lerp_(lower, down[..., None]).masked_fill_(~(within_y[..., None] & within_x), beyond)
        return cut.unflatten(2, (width, -1))

    def _read(self, rows, columns):
        places = rows[:, :, None] + columns[:, None]
        return self._pixels.index_select(0, places.flatten()).view(*rows.shape, -1).float()


def _taps(start, end, count, length):
    """For each of `count` samples: the pixels on either side, the share of the second, and whether it is inside."""
    places = start[:, None] + (end - start)[:, None] * ((torch.arange(count) + 0.5) / count) - 0.5
    before, last = places.floor(), length[:, None] - 1
    pair = torch.stack([before, before + 1]).long().clamp(min=0).minimum(last)
    return pair, places - before, (places > -1) & (places < last + 1)


def _pyramid(file, channels):
    levels = [decoded(file, cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_UNCHANGED)]
    for _ in range(LEVELS - 1):
        halved = [max(1, side // 2) for side in levels[-1].shape[1::-1]]
        levels.append(cv2.resize(levels[-1], halved, interpolation=cv2.INTER_AREA))
    return levels


def _boxes(pack, sizes):
    if pack.kind in ("crops", "cutouts"):
        boxes = np.zeros((len(sizes), MOST_BOXES, 5), np.float16)
        boxes[:, 0, 2:4], boxes[:, 0, 4] = sizes, SURE
        return boxes
    if not pack.boxes_path.exists():
        raise SystemExit(f"{pack.path.name} has no boxes: run `label` first")
    return np.load(pack.boxes_path)
