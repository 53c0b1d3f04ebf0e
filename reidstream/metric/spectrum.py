"""Ways to regularise a covariance that was estimated from few pairs, by changing its eigenvalues.

Each takes the eigenvalues in descending order. Equations are those of Liong, Ge and Lu's RBML paper.
"""

from collections.abc import Callable

import numpy as np

from reidstream.arrays import Floats

Regulariser = Callable[[Floats], Floats]
ALPHA, ENERGY = 0.9, 0.9


def eigenvalues(covariance: Floats) -> Floats:
    return np.linalg.eigvalsh(covariance)[::-1].clip(0)


def regularised(covariance: Floats, regulariser: Regulariser) -> Floats:
    """Equations 6 and 13."""
    values, axes = np.linalg.eigh(covariance)
    return np.asarray((axes * regulariser(np.maximum(values[::-1], 0))[::-1]) @ axes.T)


def principal_count(values: Floats) -> int:
    """Equation 8's c."""
    energy = np.cumsum(values)
    return int(np.searchsorted(energy, ENERGY * energy[-1])) + 1


def _decay(values: Floats, count: int) -> Floats:
    """a / (t + b) of equations 11 and 12, as the reciprocal of a line, so that a flat spectrum divides nothing by 0."""
    last = min(max(count, 2), len(values)) - 1  # One eigenvalue fixes no slope.
    if last == 0 or values[0] == 0:
        return values
    slope = (values[0] / max(values[last], 1e-9 * values[0]) - 1) / last
    return np.asarray(values[0] / (1 + slope * np.arange(len(values))))


def modelled(values: Floats, alpha: float = ALPHA, continuous: bool = True) -> Floats:
    """Equation 9. RBML2 is α = 1, and RBML3 is not continuous."""
    count = principal_count(values)
    decay = _decay(values, count)
    joint = decay[count - 1] - decay[count - 1] ** alpha if continuous else 0
    return np.concatenate([decay[:count] ** alpha + joint, decay[count:]])


def noise_modelled(values: Floats) -> Floats:
    """RBML1: the principal space is left alone."""
    count = principal_count(values)
    return np.concatenate([values[:count], _decay(values, count)[count:]])


def smoothed(values: Floats) -> Floats:
    """The noise space's eigenvalues become their mean."""
    count = principal_count(values)
    noise = values[count:]
    return np.concatenate([values[:count], np.full_like(noise, noise.sum() / max(len(noise), 1))])


def shrunk(values: Floats, gamma: float) -> Floats:
    return (1 - gamma) * values + gamma * float(values.mean())


def power(covariance: Floats, exponent: float) -> Floats:
    """A power of a positive semi-definite matrix, finite even when it is singular."""
    return regularised(covariance, lambda values: np.maximum(values, max(1e-9 * values[0], 1e-20)) ** exponent)
