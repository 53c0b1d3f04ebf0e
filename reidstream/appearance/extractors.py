"""How each feature in the catalogue is computed from one crop."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from reidstream.appearance import colour
from reidstream.appearance.catalogue import CROP_HEIGHT, CROP_WIDTH
from reidstream.appearance.stripes import Stripes
from reidstream.arrays import Floats, Image
from reidstream.errors import InputError

SMALL_SIZE = (32, 64)


class Crop:
    def __init__(self, pixels: Image) -> None:
        self.standard = cv2.resize(pixels, (CROP_WIDTH, CROP_HEIGHT))

    @cached_property
    def small(self) -> Image:
        return cv2.resize(self.standard, SMALL_SIZE, interpolation=cv2.INTER_AREA)


class Embedding:
    def __init__(self, onnx: bytes | None) -> None:
        from reidstream.networks.runtime import Network

        if onnx is None:
            raise InputError("the embedding feature needs an embedder")
        self._network = Network(onnx)

    def __call__(self, crop: Crop) -> Floats:
        vector = self._network(crop.standard.transpose(2, 0, 1)[None].astype(np.float32, order="C")).ravel()
        return vector / max(np.linalg.norm(vector), 1e-12)


_soft = Stripes(SMALL_SIZE, 8)
HAND_MADE: dict[str, Callable[[Crop], Floats]] = {
    "soft-nrgb": lambda crop: _soft(colour.nrgb(colour.grey_world(crop.small))),
    "soft-hsv": lambda crop: _soft(cv2.cvtColor(crop.small, cv2.COLOR_BGR2HSV_FULL)),
    "soft-ycbcr": lambda crop: _soft(colour.ycc(crop.small)),
}
