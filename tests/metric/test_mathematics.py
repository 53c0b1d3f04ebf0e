"""Each piece of mathematics against the papers' equations, written out the slow way."""

from itertools import permutations

import numpy as np
import pytest

from reidstream.metric import spectrum
from reidstream.metric.pairs import of_pairs
from reidstream.metric.projection import chi_squared

seeds = pytest.mark.parametrize("seed", range(8))


def mean_outer(vectors):
    return np.mean([np.outer(vector, vector) for vector in vectors], axis=0)


def equation_9(values, alpha=0.9, continuous=True):
    c = next(c for c in range(1, len(values) + 1) if values[:c].sum() / values.sum() >= 0.9)
    first, last = values[0], values[c - 1]
    a, b = first * last * (c - 1) / (first - last), (c * last - first) / (first - last)
    k = a / (c + b) - (a / (c + b)) ** alpha if continuous else 0
    return c, np.array([(a / (t + b)) ** alpha + k if t <= c else a / (t + b) for t in range(1, len(values) + 1)])


@seeds
def test_the_modelled_spectrum_and_its_ablations_follow_equation_9(seed):
    values = np.sort(np.random.default_rng(seed).lognormal(size=30))[::-1] * 10.0 ** (seed - 4)
    count, expected = equation_9(values)
    assert spectrum.modelled(values) == pytest.approx(expected)
    assert spectrum.modelled(values, alpha=1) == pytest.approx(equation_9(values, alpha=1)[1])
    assert spectrum.modelled(values, continuous=False) == pytest.approx(equation_9(values, continuous=False)[1])
    assert spectrum.noise_modelled(values) == pytest.approx(np.r_[values[:count], expected[count:]])
    assert spectrum.smoothed(values) == pytest.approx(np.r_[values[:count], [values[count:].mean()] * (30 - count)])


def test_shrinkage_is_friedmans():
    covariance = np.cov(np.random.default_rng(0).normal(size=(5, 9)))
    expected = 0.7 * covariance + 0.3 * np.trace(covariance) / 5 * np.eye(5)
    assert spectrum.regularised(covariance, lambda values: spectrum.shrunk(values, 0.3)) == pytest.approx(expected)


@pytest.mark.parametrize("values", [[2, 2, 2, 2], [100, 1, 0.5], [5, 0, 0], [0, 0], [3]])
@pytest.mark.parametrize("regulariser", [spectrum.modelled, spectrum.noise_modelled, spectrum.smoothed])
def test_spectra_on_which_the_paper_divides_by_zero_stay_finite_and_ordered(values, regulariser):
    with np.errstate(all="raise"):
        changed = regulariser(np.array(values, float))
    assert len(changed) == len(values)
    assert changed.min() >= 0
    assert (np.diff(changed) <= 1e-12).all()


@seeds
def test_the_closed_form_equals_the_mean_over_pairs(seed):
    rng = np.random.default_rng(seed)
    people = np.r_[np.arange(5), np.arange(5), rng.integers(5, size=12)] * 7
    cameras = np.r_[[0] * 5, [1] * 5, rng.integers(3, size=12)]
    codes = rng.normal(1, size=(22, 4))
    rows = [np.flatnonzero(people == person) for person in np.unique(people)]
    matches = [[(i, j) for i, j in permutations(own, 2) if cameras[i] != cameras[j]] for own in rows]
    strangers = [[(i, j) for i in a for j in b] for a, b in permutations(rows, 2)]

    def covariance(groups, sign):
        return np.mean([mean_outer(codes[i] + sign * codes[j] for i, j in pairs) for pairs in groups], axis=0)

    found = of_pairs(codes, people, cameras)
    assert found.same == pytest.approx(covariance(matches, -1))
    assert found.same_sum == pytest.approx(covariance(matches, 1))
    assert found.different == pytest.approx(covariance(strangers, -1))
    assert of_pairs(codes, people, cameras, 1).different == pytest.approx((found.same + found.same_sum) / 2)


@seeds
def test_chi_squared_equals_its_definition_with_empty_bins(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.random((count, 12), np.float32) * (rng.random((count, 12)) < 0.6) for count in (3, 140))
    expected = (np.square(a[:, None] - b) / np.maximum(a[:, None] + b, 1e-30)).sum(axis=2)
    assert chi_squared(a, b) == pytest.approx(expected, abs=1e-4)
