"""Boxes the people in the photos. DETR does it best; on a CPU, another detector is a hundred times as quick."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch.nn import functional

from tools.recipe.packs import DOUBTFUL, MOST_BOXES, SURE, decoded, find_packs
from tools.recipe.tensors import DEVICE, constant, overlap, use_every_core

ENLARGEMENT, LEAST_SIDE, MOST_SIDE = 1.7, 576, 1152  # DETR misses small people.
GRID = 96  # Sizes are rounded to this, so that many photos make one batch.
SURE_CHANCE, LEAST_CHANCE = 0.78, 0.25
SURE_SCORE = 0.5
AGREEMENT, REPEAT = 0.6, 0.65  # Overlaps.
BATCH = 24 if DEVICE == "cuda" else 1


def label(work, boxes_of):
    use_every_core()
    for pack in find_packs(work, "photos"):
        if not pack.boxes_path.exists():
            with ThreadPoolExecutor() as pool:
                boxes = boxes_of(list(pool.map(decoded, pack.files())))
            pack.write_boxes(boxes)
            people = sum(int((found[:, 4] == SURE).sum()) for found in boxes)
            print(f"{pack.path.stem}: {people} people in {len(boxes)} photos", flush=True)


def by_detector(detector, photos):
    """With any that the workers can run."""
    found = [detector.detect(photo) for photo in photos]
    for boxes in found:
        boxes[:, 4] = np.where(boxes[:, 4] > SURE_SCORE, SURE, DOUBTFUL)
    return found


def by_detr(detr, photos):
    """It sees each photo and its mirror image. A box is sure only where the two agree."""
    torch.backends.cuda.matmul.allow_tf32 = True
    by_size, found = defaultdict(list), [None] * len(photos)
    for index, photo in enumerate(photos):
        longest = max(photo.shape)
        scale = min(max(ENLARGEMENT * longest, LEAST_SIDE), MOST_SIDE) / longest
        by_size[tuple(max(2, round(side * scale / GRID)) * GRID for side in photo.shape[:2])].append(index)
    for size, indices in by_size.items():
        for start in range(0, len(indices), BATCH):
            batch = indices[start : start + BATCH]
            pixels = torch.cat([_enlarged(photos[index], size) for index in batch])
            plain, mirrored = detr(torch.cat([pixels, pixels.flip(2)])).chunk(2)
            mirrored = mirrored[..., [2, 1, 0, 3, 4]] * constant(-1, 1, -1, 1, 1) + constant(1, 0, 1, 0, 0)
            for index, boxes in zip(batch, agreed(plain, mirrored).cpu().numpy(), strict=True):
                found[index] = boxes * (*photos[index].shape[1::-1] * 2, 1)
    return found


def agreed(first, second):
    """One labelling from two, the surest boxes first."""
    fit, _ = overlap(first[:, :, None], second[:, None])
    best, partners = (fit * (second[:, None, :, 4] > SURE_CHANCE)).max(2)
    partners = second.take_along_dim(partners[..., None], 1)
    sure = (best > AGREEMENT) & (first[..., 4] > SURE_CHANCE)
    first = torch.where(sure[..., None], (first + partners) / 2 + constant(0, 0, 0, 0, 1), first)
    unmatched = (fit * (first[..., 4:] > LEAST_CHANCE)).amax(1) < AGREEMENT
    boxes = torch.cat([first, second * unmatched[..., None]], 1)
    boxes = boxes.take_along_dim(boxes[..., 4:].topk(MOST_BOXES, dim=1).indices, 1)
    repeats = (overlap(boxes[:, :, None], boxes[:, None])[0].tril(-1) > REPEAT).any(2)  # DETR's habit in crowds.
    boxes[..., 4] = torch.where((boxes[..., 4] > 1) & ~repeats, SURE, DOUBTFUL * (boxes[..., 4] > LEAST_CHANCE))
    return boxes


def _enlarged(photo, size):
    pixels = torch.from_numpy(photo).to(DEVICE)[None].permute(0, 3, 1, 2).float()
    return functional.interpolate(pixels, size, mode="bicubic").permute(0, 2, 3, 1)
