"""Histograms of horizontal stripes."""

import numpy as np


class Stripes:
    def __init__(self, size, count):
        width, height = size
        self._first = ((np.arange(height) * count // height)[:, None, None] * 3 + np.arange(3)) * 16
        weights = np.exp(-0.5 * (np.linspace(-1, 1, width) / 0.45) ** 2)
        weights /= weights.sum() * height * 3
        self._weights = np.broadcast_to(weights[None, :, None], (height, width, 3)).ravel()
        self._size = count * 48

    def __call__(self, image):
        return np.sqrt(np.bincount((self._first + (image >> 4)).ravel(), self._weights, self._size))
