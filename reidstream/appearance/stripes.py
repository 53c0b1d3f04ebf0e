"""Histograms of horizontal stripes: plain ones as in the papers, and soft ones that a small shift hardly changes."""

from math import prod

import numpy as np

from reidstream.appearance.crop import SMALL
from reidstream.arrays import Floats, Image, Ints

BINS = 16
BANDS = 16  # Soft stripes are blends of this many thin ones.
_FINE_BINS = 64


def column_weights(width: int, spread: float) -> Floats:
    """The person is in the middle. `spread` is a Gaussian's deviation, in half widths."""
    return np.asarray(np.exp(-0.5 * (np.linspace(-1, 1, width) / spread) ** 2))


class Stripes:
    """Counts labels per stripe and channel, so that all the counts sum to one."""

    def __init__(
        self, size: tuple[int, int], stripes: int, channels: int = 1, bins: int = BINS, spread: float = np.inf
    ) -> None:
        width, height = size
        stripe = np.arange(height) * stripes // height
        weights = column_weights(width, spread)
        weights = weights / (weights.sum() * np.bincount(stripe)[stripe, None] * stripes * channels)
        self._first_bins = np.repeat((stripe[:, None] * channels + np.arange(channels)) * bins, width, axis=0).ravel()
        self._weights = np.repeat(weights, channels)
        self._shape = (stripes, channels * bins)

    def __call__(self, labels: Ints) -> Floats:
        counts = np.bincount(self._first_bins + labels.ravel(), self._weights, prod(self._shape))
        return counts.astype(np.float32).reshape(self._shape)


def blend(fine: int, coarse: int, deviation: float, circular: bool = False) -> Floats:
    """Shares each fine bin among the coarse bins near it. The deviation is in coarse bins."""
    distances = np.abs((np.arange(fine)[:, None] + 0.5) * coarse / fine - (np.arange(coarse) + 0.5))
    if circular:
        distances = np.minimum(distances, coarse - distances)
    shares = np.exp(-0.5 * (distances / deviation) ** 2)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)


class SoftChannels:
    """A square-rooted histogram of each of a small crop's three channels, in eight stripes."""

    def __init__(self) -> None:
        self._count = Stripes(SMALL, BANDS, 3, _FINE_BINS, spread=0.6)
        self._stripes = blend(BANDS, 8, 0.45).T
        self._bins = blend(_FINE_BINS, BINS, 0.6)

    def __call__(self, image: Image) -> Floats:
        stripes = self._stripes @ self._count(image // (256 // _FINE_BINS))
        return np.sqrt(stripes.reshape(-1, _FINE_BINS) @ self._bins)


class SoftCube:
    """A square-rooted histogram of a small crop's three channels jointly, in six stripes."""

    def __init__(self, bins: tuple[int, int, int], hue_first: bool = False) -> None:
        self._fine = first, second, third = [2 * count for count in bins]
        self._labels = [
            np.arange(256) * count // 256 * step
            for count, step in zip(self._fine, (second * third, third, 1), strict=True)
        ]
        self._count = Stripes(SMALL, BANDS, bins=prod(self._fine), spread=0.55)
        self._stripes = blend(BANDS, 6, 0.45).T
        self._first = blend(first, bins[0], 0.4, hue_first).T
        self._rest = np.kron(blend(second, bins[1], 0.4), blend(third, bins[2], 0.4))

    def __call__(self, image: Image) -> Floats:
        first, second, third = (labels.take(image[..., channel]) for channel, labels in enumerate(self._labels))
        stripes = (self._stripes @ self._count(first + second + third)).reshape(len(self._stripes), self._fine[0], -1)
        return np.sqrt(self._first @ stripes @ self._rest)
