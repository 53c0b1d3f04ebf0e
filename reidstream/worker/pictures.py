"""Cutting and scaling pictures."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from reidstream.arrays import Image

Depth = TypeVar("Depth", bound=np.generic)


def resized(image: Image, width: int, height: int) -> Image:
    """Nearly the quality of area averaging, which OpenCV does quickly only for exact halving."""
    if image.shape[0] > 2 * height:
        image = np.asarray(cv2.resize(image, (2 * width, 2 * height)))
    return np.asarray(cv2.resize(image, (width, height)))


def cut_out(image: NDArray[Depth], left: float, top: float, right: float, bottom: float) -> NDArray[Depth]:
    """The part of the box that is in the image, and never less than a pixel."""
    height, width = image.shape[:2]
    x, y = min(max(round(left), 0), width - 1), min(max(round(top), 0), height - 1)
    return image[y : max(round(bottom), y + 1), x : max(round(right), x + 1)]
