"""The metric learners that have a closed form. Each takes one feature's codes and gives its Gaussians."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reidstream.arrays import Floats
from reidstream.metric import spectrum
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.pairs import of_pairs
from reidstream.training.samples import Labels

Learner = Callable[[Floats, Labels], Gaussians]
LSSL_COMMONNESS = 1 / 1.5  # 1/λ.


def with_matrix(matrix: Floats, pairs: Gaussians) -> Gaussians:
    """Gaussians whose metric is a multiple of this positive semi-definite matrix, so that one format holds all."""
    scale = len(matrix) / max(float(np.trace(matrix @ pairs.different)), 1e-12)
    return replace(pairs, same=np.linalg.inv(scale * matrix + pairs.inverse(pairs.different)))


def euclidean(codes: Floats, labels: Labels) -> Gaussians:
    return with_matrix(np.eye(codes.shape[1]), of_pairs(codes, labels.people, labels.cameras))


def mahalanobis(codes: Floats, labels: Labels) -> Gaussians:
    """The inverse covariance of matching pairs."""
    pairs = of_pairs(codes, labels.people, labels.cameras)
    return with_matrix(pairs.inverse(pairs.same), pairs)


def kissme(codes: Floats, labels: Labels) -> Gaussians:
    """Köstinger et al., with their projection on the positive semi-definite cone."""
    pairs = of_pairs(codes, labels.people, labels.cameras)
    return with_matrix(spectrum.regularised(pairs.form().cross, lambda values: values), pairs)


@dataclass(frozen=True)
class Regularised:
    """The Bayesian metric, left indefinite, with both covariances' spectra changed: RBML and its relatives."""

    regulariser: spectrum.Regulariser

    def __call__(self, codes: Floats, labels: Labels) -> Gaussians:
        pairs = of_pairs(codes, labels.people, labels.cameras)
        return pairs.map(lambda covariance: spectrum.regularised(covariance, self.regulariser))


RBML = Regularised(spectrum.modelled)


@dataclass(frozen=True)
class Lssl:
    """Yang et al.'s similarity. The ridge, in mean variances of a match, is divided by √people."""

    ridge: float = 0.0

    def __call__(self, codes: Floats, labels: Labels) -> Gaussians:
        return _with_ridge(of_pairs(codes, labels.people, labels.cameras, LSSL_COMMONNESS), self.ridge, labels)


def _with_ridge(pairs: Gaussians, ridge: float, labels: Labels) -> Gaussians:
    size = len(pairs.same)
    variance = max(np.trace(pairs.same), 1e-3 * np.trace(pairs.different), 1e-12) / size
    added = np.eye(size) * (ridge * variance / np.sqrt(len(np.unique(labels.people))))
    return pairs.map(lambda covariance: covariance + added)


def tempered(codes: Floats, labels: Labels) -> Gaussians:
    """A metric that stays near an embedding's own cosine, which holds on any camera as a learned one does not.

    With S and D the covariances of one person and of two, it is a multiple of D^¼ S⁻¹ D^¼. That plays down what
    changes within a person, but unlike S⁻¹ − D⁻¹ drops no direction just because these cameras made little of it.
    """
    pairs = of_pairs(codes, labels.people, labels.cameras, commonness=0.3)
    steadied = _with_ridge(pairs, 40, labels)
    root = spectrum.power(steadied.different, -0.25)
    shape = root @ steadied.same @ root
    inverse = spectrum.power(shape, -1)
    return pairs.map(lambda covariance: shape * np.trace(inverse @ covariance) / len(shape))
