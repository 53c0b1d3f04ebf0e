"""Each stripe as a Gaussian over its pixels' height, gradients and colour.

Unlike histograms, that records which colours go with which edges.
"""

import cv2
import numpy as np

from reidstream.appearance import colour
from reidstream.appearance.crop import SMALL
from reidstream.appearance.stripes import BANDS, blend, column_weights
from reidstream.arrays import Floats, Image

_STRIPES = 8
_DIRECTIONS = np.array([[1, 0, 0.7, 0.7], [0, 1, 0.7, -0.7]], np.float32)
_LEAST_VARIANCE = 3e-4


class Moments:
    def __init__(self) -> None:
        width, height = SMALL
        weights = column_weights(width, 0.45)
        self._weights = np.tile(weights / weights.sum() / height * _STRIPES, height).reshape(BANDS, -1, 1)
        self._stripes = blend(BANDS, _STRIPES, 0.45).T
        heights = np.broadcast_to(((np.arange(height) + 0.5) / height - 0.5)[:, None], (height, width))
        # A constant among the pixel's numbers puts the means into the matrix of second moments.
        self._fixed = np.dstack([np.full_like(heights, 0.3), heights])

    def __call__(self, small: Image) -> Floats:
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) / np.float32(255)
        gradients = np.dstack([cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))])
        edges = np.sqrt(np.abs(gradients @ _DIRECTIONS) / (grey.mean() + 0.05)) / 2
        pixels = np.dstack([self._fixed, edges, colour.relative(small) / 127.5 - 1])
        size = pixels.shape[2]
        bands = pixels.reshape(BANDS, -1, size)
        moments = np.tensordot(self._stripes, (bands * self._weights).mT @ bands, 1)
        values, axes = np.linalg.eigh(moments + _LEAST_VARIANCE * np.eye(size))
        # Matrix logarithms can be compared as plain vectors. The division keeps them between −1 and 1.
        logarithms = (axes * np.log(values)[:, None]) @ axes.mT / -np.log(_LEAST_VARIANCE)
        return np.asarray(logarithms[:, *np.triu_indices(size)], np.float32)
