"""From one feature to its code: an optional kernel against training images, then PCA."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from reidstream.arrays import Floats

KernelName = Literal["rbf", "chi2"]
_ANCHORS_IN_CACHE = 128


def chi_squared(histograms: Floats, anchors: Floats) -> Floats:
    """Σ (x − y)² / (x + y) for every pair, computed as Σx + Σy − 4 Σ 1 / (1/x + 1/y), which takes fewer passes."""
    inverses, anchor_inverses = (1 / np.maximum(rows, 1e-30, dtype=np.float32) for rows in (histograms, anchors))
    shared = np.empty((len(histograms), len(anchors)), np.float32)
    ones = np.ones(anchors.shape[1], np.float32)
    for start in range(0, len(anchors), _ANCHORS_IN_CACHE):
        block = anchor_inverses[start : start + _ANCHORS_IN_CACHE]
        scratch = np.empty_like(block)
        for row, inverse in zip(shared, inverses, strict=True):
            np.add(block, inverse, out=scratch)
            row[start : start + len(block)] = np.divide(1, scratch, out=scratch) @ ones
    distances: Floats = np.maximum(histograms.sum(axis=1)[:, None] + anchors.sum(axis=1) - 4 * shared, 0)
    return distances


@dataclass(frozen=True, eq=False)
class Kernel:
    """exp(−distance / σ) to each anchor, where the distance is χ² or squared Euclidean."""

    name: KernelName
    anchors: Floats
    sigma: float = 1.0

    @cached_property
    def _squared_norms(self) -> Floats:
        norms: Floats = np.square(self.anchors).sum(axis=1)
        return norms

    def distances(self, features: Floats) -> Floats:
        if self.name == "chi2":
            return chi_squared(features, self.anchors)
        squared: Floats = np.square(features).sum(axis=1)[:, None] + self._squared_norms - 2 * features @ self.anchors.T
        return squared

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(np.exp(np.maximum(self.distances(features), 0) / -self.sigma))


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Floats
    basis: Floats  # Inputs × dimensions.
    kernel: Kernel | None = None

    def __call__(self, features: Floats) -> Floats:
        return ((self.kernel(features) if self.kernel else features) - self.mean) @ self.basis

    def largest_code(self) -> Floats:
        """A bound on each number of the code, since features and kernels lie between −1 and 1."""
        return np.asarray((1 + np.abs(self.mean, dtype=np.float64)) @ np.abs(self.basis))
