"""Both papers model pairs of codes as Gaussians. This turns those into a score that is one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reidstream.arrays import Floats

# No variance counts as less than this share of the mean variance, so that a singular covariance has an inverse.
_RELATIVE_FLOOR = 1e-7
_ABSOLUTE_FLOOR = 1e-12


@dataclass(frozen=True, eq=False)
class Form:
    """score(x, y) = x·cross·y + x·own·x + y·own·y. Higher is more alike."""

    cross: Floats
    own: Floats

    @classmethod
    def of_distance(cls, matrix: Floats) -> "Form":
        """Minus the distance (x − y)·matrix·(x − y)."""
        return cls(2 * matrix, -matrix)

    def biases(self, codes: Floats) -> Floats:
        return np.asarray(((codes @ self.own) * codes).sum(axis=1))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(a @ self.cross @ b.T + self.biases(a)[:, None] + self.biases(b))


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Covariances of pairs of codes, and how much the pair's sum counts beside its difference."""

    same: Floats  # Of x − y, for one person.
    different: Floats  # Of x − y, for two people.
    same_sum: Floats  # Of x + y, for one person.
    commonness: float = 0.0  # 0 gives KISSME and RBML; 1/λ gives LSSL, divided by λ.

    def map(self, change: Callable[[Floats], Floats]) -> "Gaussians":
        return replace(self, same=change(self.same), different=change(self.different), same_sum=change(self.same_sum))

    def inverse(self, covariance: Floats) -> Floats:
        floor = max(_RELATIVE_FLOOR * np.trace(self.different) / len(self.different), _ABSOLUTE_FLOOR)
        variances, axes = np.linalg.eigh(covariance)
        inverse: Floats = (axes / np.maximum(variances, floor)) @ axes.T
        return (inverse + inverse.T) / 2

    def form(self) -> Form:
        """Expands commonness · (x + y)·M·(x + y) − (x − y)·W·(x − y)."""
        different = self.inverse(self.different)
        w = self.inverse(self.same) - different
        if not self.commonness:
            return Form.of_distance(w)
        m = self.commonness * (different - self.inverse(self.same_sum))
        return Form(2 * (m + w), m - w)
