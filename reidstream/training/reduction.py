"""Learning a feature's projection: its kernel space, if it has one, and PCA."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from reidstream.arrays import Floats
from reidstream.metric.modelfile import MAX_DIMENSIONS
from reidstream.metric.projection import Kernel, KernelName, Projection


@dataclass(frozen=True)
class Reduction:
    feature: str
    dimensions: int | None  # None keeps all that a model can hold.
    kernel: KernelName | None = None
    anchors: int = 1000  # Most training images to compare with. It bounds the time, the memory and the model's size.

    def fit(self, features: Floats, seed: int) -> tuple[Projection, Floats]:
        """The projection, and these features' codes."""
        kernel = None
        if self.kernel:
            kernel = Kernel(
                self.kernel, features[np.random.default_rng(seed).permutation(len(features))[: self.anchors]]
            )
            distances = kernel.distances(features)
            kernel = replace(kernel, sigma=max(float(distances.mean()), 1e-4))
            features = np.exp(distances / -kernel.sigma)
        mean = features.mean(axis=0)
        centred = features - mean
        if self.dimensions is None and features.shape[1] <= MAX_DIMENSIONS:
            basis: Floats = np.eye(features.shape[1], dtype=np.float32)
        else:
            # Rows of a kernel have the squares of the kernel space's variances. Kernel PCA undoes that.
            basis = _principal_axes(centred, self.dimensions or MAX_DIMENSIONS, flatten=0.25 if kernel else 0)
        return Projection(mean, basis, kernel), centred @ basis


def _principal_axes(centred: Floats, count: int, flatten: float) -> Floats:
    """Each is divided by the power `flatten` of its variance. Axes with no variance are left out."""
    wide = len(centred) < centred.shape[1]
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    values, vectors = scipy.linalg.eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    real = np.flatnonzero(values > max(1e-6 * values[-1], 1e-10))[::-1]
    if not real.size:
        return np.eye(centred.shape[1], 1, dtype=np.float32)
    values, vectors = values[real], vectors[:, real]
    axes = centred.T @ vectors / np.sqrt(values) if wide else vectors
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(real))])  # LAPACK's signs are arbitrary.
    return np.ascontiguousarray(axes * (values / values[0]) ** -flatten, np.float32)
