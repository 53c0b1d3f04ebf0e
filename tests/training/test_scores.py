"""A compiled model's one product against each paper's formula, and on data that breaks the formulas."""

import numpy as np
import pytest

from reidstream.appearance import FEATURES
from reidstream.errors import InputError
from reidstream.metric import Model, spectrum
from reidstream.training import adapt, fit_vectors, iterative, learners, weighting
from reidstream.training.fitting import Trainer
from reidstream.training.recipes import RECIPES
from reidstream.training.samples import Labels, Samples

seeds = pytest.mark.parametrize("seed", range(4))
inv = np.linalg.inv


def samples_for(recipe, make, people):
    features = {name: make(2 * people, FEATURES[name].width or 16).astype(np.float32) for name in recipe.features}
    return Samples(features, Labels.of(np.tile(np.arange(people), 2), np.repeat([0, 1], people)), b"unused")


def noisy_pairs(rng):
    def make(rows, width):
        people = np.tile(rng.normal(size=(rows // 2, 8)), (2, 1))
        return np.exp((people + rng.normal(0, 0.5, people.shape)) @ rng.normal(0, 0.2, (8, width))) / width

    return make


def pairwise(function, codes):
    return np.array([[function(x, y) for y in codes] for x in codes])


def assert_equal_scores(found, expected):
    assert found == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


@seeds
@pytest.mark.parametrize("name", ["paper", "kissme", "mahalanobis", "euclidean"])
def test_distances_compile_to_the_papers_formulas(name, seed):
    recipe = RECIPES["rbml"][name]
    samples = samples_for(recipe, noisy_pairs(np.random.default_rng(seed)), 40)
    rows = samples.features["elf"][:, :200] * 1000
    model = fit_vectors(rows, samples.labels.people, learner=recipe.ingredients[0].learner, dimensions=6)
    codes = model.encode(rows).astype(float)
    matches = codes[:40] - codes[40:]
    strangers = (codes[:, None] - codes)[samples.labels.people[:, None] != samples.labels.people]
    same, different = (pairs.T @ pairs / len(pairs) for pairs in (matches, strangers))
    values, axes = np.linalg.eigh(inv(same) - inv(different))
    matrix = {
        "paper": np.subtract(*(inv(spectrum.regularised(each, spectrum.modelled)) for each in (same, different))),
        "kissme": (axes * values.clip(0)) @ axes.T,
        "mahalanobis": inv(same),
        "euclidean": np.eye(6),
    }[name]
    distances = pairwise(lambda x, y: (x - y) @ matrix @ (x - y), codes[:20])
    scores = model.score(rows[:20], rows[:20]) - model.offset
    scale = -scores.sum() / distances.sum()  # Calibration's, which changes no ranking.
    assert scale > 0
    assert_equal_scores(scores, -scale * distances)


@seeds
def test_mkml_compiles_to_a_weighted_sum_of_equation_2_in_kernel_spaces(seed):
    recipe = RECIPES["mkml"]["paper"]
    samples = samples_for(recipe, noisy_pairs(np.random.default_rng(seed)), 16)
    model = Trainer(samples).fit(recipe)
    expected = 0
    for part in model.parts:
        rows, kernel = samples.features[part.feature].astype(float), part.projection.kernel
        chi = (np.square(rows[:, None] - kernel.anchors) / (rows[:, None] + kernel.anchors)).sum(axis=2)
        similarities = np.exp(-chi / chi.mean())
        codes = (similarities - similarities.mean(axis=0)) @ part.projection.basis
        sums, differences = (pairs.T @ pairs / 16 for pairs in (codes[:16] + codes[16:], codes[:16] - codes[16:]))
        ridge = 3 / np.sqrt(16) * np.trace(differences) / len(sums) * np.eye(len(sums))
        different = inv((sums + differences) / 2 + ridge)
        m, w = different - inv(sums + ridge), inv(differences + ridge) - different
        similarity = pairwise(lambda x, y, m=m, w=w: (x + y) @ m @ (x + y) - 1.5 * (x - y) @ w @ (x - y), codes)
        expected += part.weight / 1.5 * similarity
    descriptors = samples.descriptors(model.features, np.arange(32))
    assert_equal_scores(model.score(descriptors, descriptors) - model.offset, expected)


@seeds
def test_the_fused_score_is_its_parts_sum_and_averages_over_tracks(seed):
    recipe = RECIPES["fused"]["best"]
    samples = samples_for(recipe, noisy_pairs(np.random.default_rng(seed)), 16)
    model = Trainer(samples).fit(recipe)
    descriptors = samples.descriptors(model.features, np.arange(32))
    codes, expected = model.encode(descriptors), model.offset
    for part in model.parts:
        pairs = part.gaussians
        m = pairs.commonness * (inv(pairs.different) - inv(pairs.same_sum))
        w = inv(pairs.same) - inv(pairs.different)
        own = codes[:, part.codes]
        expected += part.weight * pairwise(lambda x, y, m=m, w=w: (x + y) @ m @ (x + y) - (x - y) @ w @ (x - y), own)
    assert_equal_scores(model.score(descriptors, descriptors), expected)
    biases = ((codes @ model.own) * codes).sum(axis=1)
    from_means = codes[:5].mean(0) @ model.cross @ codes[5:].mean(0) + biases[:5].mean() + biases[5:].mean()
    assert from_means + model.offset == pytest.approx(expected[:5, 5:].mean(), abs=0.01)


HARD_DATA = {
    "a flat spectrum": (lambda rows, width: np.eye(rows, width), 5),
    "each person's images duplicated": (lambda rows, width: np.tile(np.eye(rows // 2, width), (2, 1)), 5),
    "one image throughout": (lambda rows, width: np.ones((rows, width)) / width, 5),
    "two people": (noisy_pairs(np.random.default_rng(0)), 2),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", HARD_DATA)
@pytest.mark.parametrize("method", RECIPES)
def test_every_recipe_is_symmetric_and_finite_on_hard_data(method, case, tmp_path):
    for name, recipe in RECIPES[method].items():
        samples = samples_for(recipe, *HARD_DATA[case])
        Trainer(samples).fit(recipe).save(tmp_path / name)
        model = Model.load(tmp_path / name)
        seen = samples.descriptors(model.features, np.arange(4))
        rows = np.vstack([seen, np.random.default_rng(0).random(seen.shape) / model.width])
        scores = model.score(rows, rows)
        assert np.isfinite(scores).all(), name
        assert scores == pytest.approx(scores.T, abs=1e-4 * float(np.abs(scores).max())), name


def shifted_site(rng, people, noisy):
    """Ten numbers, of which those in `noisy` say nothing about who it is."""
    rows = np.tile(rng.normal(size=(people, 10)), (2, 1)) + rng.normal(0, 0.3, (2 * people, 10))
    rows[:, noisy] = rng.normal(0, 3, (2 * people, len(noisy)))
    return rows, np.tile(np.arange(people), 2)


def rank_1(model, rows):
    scores = model.score(*np.split(rows, 2))
    return np.mean(scores.argmax(axis=1) == np.arange(len(scores)))


@pytest.mark.parametrize("learner", [learners.Lssl(), learners.kissme, iterative.itml, iterative.lmnn])
def test_each_learner_finds_the_numbers_that_tell_people_apart(learner):
    rng = np.random.default_rng(0)
    training, test = shifted_site(rng, 60, [0, 1, 2]), shifted_site(rng, 100, [0, 1, 2])[0]
    plain = fit_vectors(*training, learner=learners.euclidean)
    assert rank_1(fit_vectors(*training, learner=learner), test) > rank_1(plain, test) + 0.3


def test_probabilities_hold_on_new_people():
    rng = np.random.default_rng(0)
    model = fit_vectors(*shifted_site(rng, 400, list(range(7))), learner=learners.Lssl())
    a, b = np.split(shifted_site(rng, 2000, list(range(7)))[0], 2)
    chances = model.probability(a, b)
    matches, strangers = np.diag(chances), np.diag(np.roll(chances, 1, axis=0))
    for low, high in [(0, 0.3), (0.3, 0.8), (0.8, 1)]:
        hits, misses = (each[(each > low) & (each <= high)] for each in (matches, strangers))
        assert len(hits) / (len(hits) + len(misses)) == pytest.approx(np.r_[hits, misses].mean(), abs=0.1)


def test_adapting_follows_the_site_and_keeps_the_features():
    rng = np.random.default_rng(0)
    base = fit_vectors(*shifted_site(rng, 200, [0]), learner=learners.Lssl())
    test = shifted_site(rng, 200, [7, 8, 9])[0]
    adapted = adapt(base, *shifted_site(rng, 30, [7, 8, 9]))
    assert adapted.fingerprint == base.fingerprint
    assert rank_1(adapted, test) > rank_1(base, test) + 0.3
    with pytest.raises(InputError, match="2 people"):
        adapt(base, test[:3], ["ann", "ann", "bo"])


def test_relief_is_algorithm_1():
    distances = np.array([[0, 1, 3, 5], [1, 0, 2, 9], [3, 2, 0, 4], [5, 9, 4, 0]], float)
    perfect = 10.0 * (1 - np.kron(np.eye(2), np.ones((2, 2))))
    blocks = [weighting.Block(-np.stack([distances, perfect]), Labels.of([0, 0, 1, 1]))]
    margins = np.array([(3 - 1) / (5 - 1) + (2 - 1) / (9 - 1) + 0 + (5 - 4) / (9 - 4), 4])
    assert weighting.plain_relief(blocks, np.ones(2)) == pytest.approx(margins / margins.sum())
    assert weighting.relief(blocks, np.ones(2)) == pytest.approx(margins / margins.sum() / [8, 10])


def test_a_model_of_vectors_loads_only_when_asked_for(tmp_path):
    fit_vectors(*shifted_site(np.random.default_rng(0), 8, [])).save(path := tmp_path / "own.model")
    assert Model.load(path, for_vectors=True).width == 10
    with pytest.raises(InputError, match="cannot describe crops"):
        Model.load(path)
