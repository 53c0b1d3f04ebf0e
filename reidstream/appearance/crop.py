"""One person's picture at the sizes that features use, each made once."""

from functools import cached_property

import cv2
import numpy as np

from reidstream.appearance.catalogue import CROP_HEIGHT, CROP_WIDTH
from reidstream.arrays import Image

NARROW = (48, 128)  # VIPeR's size, which both papers use.
SMALL = (CROP_WIDTH // 2, CROP_HEIGHT // 2)


def standardised(pixels: Image) -> Image:
    """At the embedder's size. Large pictures go by an exact halving, which averages quickly and avoids aliasing."""
    if pixels.shape[0] > 2 * CROP_HEIGHT:
        pixels = np.asarray(cv2.resize(pixels, (2 * CROP_WIDTH, 2 * CROP_HEIGHT)))
    return np.asarray(cv2.resize(pixels, (CROP_WIDTH, CROP_HEIGHT)))


class Crop:
    def __init__(self, pixels: Image) -> None:
        self.pixels = pixels
        self.standard = standardised(pixels)

    @cached_property
    def narrow(self) -> Image:
        return np.asarray(cv2.resize(self.standard, NARROW))

    @cached_property
    def luminance(self) -> Image:
        return np.asarray(cv2.cvtColor(self.narrow, cv2.COLOR_BGR2GRAY))

    @cached_property
    def small(self) -> Image:
        return np.asarray(cv2.resize(self.standard, SMALL))
