"""From a photo, which may be a tight crop or a whole scene, to the crop to search for."""

import io
import re
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from reidstream.arrays import Image
from reidstream.errors import InputError
from reidstream.events import Box
from reidstream.worker.detector import Detector
from reidstream.worker.pictures import cut_out

MOST_BYTES = 20 * 2**20
MOST_PIXELS = 64 * 10**6
LEAST_SIDE = 8
WORKING_SIDE = 2048
FORMATS = ("JPEG", "PNG", "WEBP", "BMP")

SURE_SCORE = 0.45
SHARE_OF_BEST_SCORE = 0.7  # Or a tall shrub could be chosen before the people beside it.
FILLING_HEIGHT, FILLING_WIDTH = 0.7, 0.4  # A photo that someone fills this much is a crop of them already.
CROP_SHAPE, CROP_HEIGHT = 2, 800  # So is one this much taller than wide, unless it is as large as a screenshot.


class Choice(NamedTuple):
    """Boxes are in the pixels of the upright photo."""

    crop: Image
    box: Box
    people: list[Box]  # Everyone to choose from, tallest first.


def choose(photo: bytes, box: Box | None = None) -> Choice:
    """What is in `box`, or else the tallest person, or else the whole photo."""
    image, (width, height) = _decode(photo)
    shrink = image.shape[0] / height
    people = _people(image, shrink)
    left, top, across, down = box = box or next(iter(people), (0, 0, width, height))
    if left >= width or top >= height or left + across <= 0 or top + down <= 0:
        raise InputError(f"the box lies outside the photo, which has {width} × {height} pixels")
    return Choice(cut_out(image, *np.multiply((left, top, left + across, top + down), shrink)), box, people)


def parse_box(text: str) -> Box:
    found = re.fullmatch(r"\[?\s*" + r"\s*,\s*".join([r"(-?[0-9]{1,6})(?:\.[0-9]*)?"] * 4) + r"\s*\]?", text)
    if not found or min(int(found[3]), int(found[4])) < 1:
        raise InputError(f"{text[:50]!r} is not a box; write it as LEFT,TOP,WIDTH,HEIGHT in pixels")
    return int(found[1]), int(found[2]), int(found[3]), int(found[4])


def _decode(photo: bytes) -> tuple[Image, tuple[int, int]]:
    """The upright picture at a workable size, and its full size."""
    if len(photo) > MOST_BYTES:
        raise InputError(f"the photo is larger than {MOST_BYTES >> 20} MiB")
    try:
        with Pillow.open(io.BytesIO(photo), formats=FORMATS) as picture:
            sides = sorted(picture.size)
            if picture.width * picture.height > MOST_PIXELS:
                raise Pillow.DecompressionBombError
            picture.thumbnail((WORKING_SIDE, WORKING_SIDE), reducing_gap=1)
            upright = ImageOps.exif_transpose(picture).convert("RGB")
    except Pillow.DecompressionBombError:
        raise InputError(f"the photo has more than {MOST_PIXELS // 10**6} million pixels") from None
    except UnidentifiedImageError:
        raise InputError("the photo is not a JPEG, PNG, WebP or BMP picture") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"the photo is damaged: {error}") from error
    if min(upright.size) < LEAST_SIDE:
        raise InputError("the photo is too small or too narrow to show a person")
    size = (sides[0], sides[1]) if upright.width <= upright.height else (sides[1], sides[0])
    return np.ascontiguousarray(np.asarray(upright)[:, :, ::-1]), size


def _people(image: Image, shrink: float) -> list[Box]:
    """Nobody, when the picture is a crop of one person."""
    height, width = image.shape[:2]
    if CROP_SHAPE * width <= height <= CROP_HEIGHT:
        return []
    # The detector knows people who are a part of a scene, so a margin is needed to find one who fills the picture.
    across, down = (height, height // 2) if height > 0.8 * width else (0, 0)
    found = _detector().detect(np.pad(image, ((down, down), (across, across), (0, 0)), constant_values=127))
    sure = found[:, 4] >= max(SURE_SCORE, SHARE_OF_BEST_SCORE * found[:, 4].max(initial=0))
    corners = (found[sure, :4] - (across, down) * 2).clip(0, (width, height) * 2)
    sides = corners[:, 2:] - corners[:, :2]
    if (sides >= (FILLING_WIDTH * width, FILLING_HEIGHT * height)).all(axis=1).any():
        return []
    boxes = np.rint(np.hstack([corners[:, :2], sides]) / shrink).astype(int)[np.argsort(-sides[:, 1])]
    return [(left, top, wide, tall) for left, top, wide, tall in boxes.tolist() if min(wide, tall) > 0]


@cache
def _detector() -> Detector:
    return Detector()
