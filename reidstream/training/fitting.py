"""From samples and a recipe to a model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from reidstream.appearance import EMBEDDING
from reidstream.arrays import Floats, Ints
from reidstream.errors import InputError
from reidstream.metric import Model, Part
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.pairs import numbered
from reidstream.metric.part import side_by_side
from reidstream.metric.projection import Projection
from reidstream.metric.spectrum import power
from reidstream.training import weighting
from reidstream.training.learners import Learner
from reidstream.training.samples import Labels, Samples
from reidstream.training.weighting import Block, Weighting

FOLDS = 5
FEW_IMAGES = 600
BLOCK_PEOPLE = 64  # Held-out people are compared in groups of about this many, which bounds the pairs.
_BLOCKS = 4  # Of each fold. More people would not change a handful of weights.
_BLOCK_IMAGES = 6  # Of each person.


class Reducer(Protocol):
    @property
    def feature(self) -> str: ...

    def fit(self, features: Floats, seed: int) -> tuple[Projection, Floats]:
        """The projection, and these features' codes."""


@dataclass(frozen=True)
class Ingredient:
    """How one feature gets its metric."""

    reduction: Reducer
    learner: Learner
    keep: int | None = None  # Only this many of the metric's most telling directions are kept.
    prior: float = 1.0  # Its share of the score's deviation before any evidence.
    trust: float = 1.0  # Scales its learned weight.


@dataclass(frozen=True)
class Recipe:
    ingredients: tuple[Ingredient, ...]
    weighting: Weighting = weighting.equal
    in_sample: bool = False  # Whether the weights are set on the very pairs that trained the metrics.
    prior_weights: tuple[float, ...] = ()  # In place of the ingredients' prior shares.
    for_few: "Recipe | None" = None  # Used in its place with fewer than FEW_IMAGES.
    least_people: int = 0  # With fewer, it is no rival.
    rivals: tuple["Recipe", ...] = ()  # Whichever of these and this ranks held-out people best is used.

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(ingredient.reduction.feature for ingredient in self.ingredients)


@dataclass(frozen=True, eq=False)
class Metric:
    """One feature's learned metric."""

    feature: str
    projection: Projection
    gaussians: Gaussians
    seconds: float = 0.0  # Of CPU time, in the learner alone.

    def scores(self, samples: Samples, blocks: Sequence[Ints]) -> list[Floats]:
        form = self.gaussians.form()
        codes = [self.projection(samples.features[self.feature][rows]) for rows in blocks]
        return [form(block, block) for block in codes]


class Trainer:
    """Fits recipes to one set of people, and keeps what several recipes share."""

    def __init__(self, samples: Samples, seed: int = 0, rows: Ints | None = None) -> None:
        rows = np.arange(len(samples.labels.people)) if rows is None else rows
        self.people = samples.labels[rows].matched()
        if len(self.people) < 2:
            raise InputError(f"training needs 2 people or more who appear in two cameras, and has {len(self.people)}")
        self.samples, self._seed = samples, seed
        self.rows = rows[samples.labels[rows].rows_of(self.people)]
        self.labels = samples.labels[self.rows]
        self._reductions: dict[Reducer, tuple[Projection, Floats]] = {}
        self._metrics: dict[Ingredient, Metric] = {}
        self._held_out: dict[Ingredient, list[Floats]] = {}

    def fit(self, recipe: Recipe, calibrated: bool = True, step: Callable[[], object] = lambda: None) -> Model:
        """Calibration takes several more fits, which ranking by one feature does not need."""
        recipe = self.chosen(recipe)
        if len(recipe.ingredients) == 1 and not calibrated:
            return self._assemble([self.metric(recipe.ingredients[0])], np.ones(1), 0.0)
        for ingredient in recipe.ingredients:
            self.metric(ingredient)
            self._held_out_scores(ingredient)
            step()
        metrics = [self.metric(ingredient) for ingredient in recipe.ingredients]
        judged = held_out = self._held_out_blocks(recipe)
        if recipe.in_sample:
            everyone = self._blocks(self.people, most=500)
            judged = self._stack([metric.scores(self.samples, everyone) for metric in metrics], everyone)
        shares = [ingredient.prior for ingredient in recipe.ingredients]
        prior = np.array(recipe.prior_weights) if recipe.prior_weights else shares / weighting.deviations(judged)
        weights = recipe.weighting(judged, prior) * [ingredient.trust for ingredient in recipe.ingredients]
        scale, offset = weighting.calibration(held_out, weights)
        return self._assemble(metrics, scale * weights, offset)

    def chosen(self, recipe: Recipe) -> Recipe:
        def hits(rival: Recipe) -> int:
            found = 0
            for block in self._held_out_blocks(rival):
                best = np.where(block.valid, block.scores.sum(axis=0), -np.inf).argmax(axis=1)
                found += int(block.same[np.arange(len(best)), best].sum())
            return found

        if recipe.for_few and len(self.rows) < FEW_IMAGES:
            return recipe.for_few
        rivals = [rival for rival in recipe.rivals if rival.least_people <= len(self.people)]
        return replace(max(recipe, *rivals, key=hits) if rivals else recipe, rivals=())

    def _reduced(self, reduction: Reducer) -> tuple[Projection, Floats]:
        if reduction not in self._reductions:
            features = self.samples.features[reduction.feature][self.rows]
            self._reductions[reduction] = reduction.fit(features, self._seed)
        return self._reductions[reduction]

    def metric(self, ingredient: Ingredient) -> Metric:
        if ingredient not in self._metrics:
            projection, codes = self._reduced(ingredient.reduction)
            started = time.process_time()
            gaussians = ingredient.learner(codes, self.labels)
            seconds = time.process_time() - started
            if ingredient.keep:
                axes = _most_telling(gaussians, ingredient.keep)
                projection = replace(projection, basis=(projection.basis @ axes).astype(np.float32))
                gaussians = gaussians.map(lambda covariance: axes.T @ covariance @ axes)
            self._metrics[ingredient] = Metric(ingredient.reduction.feature, projection, gaussians, seconds)
        return self._metrics[ingredient]

    @cached_property
    def _folds(self) -> list[tuple["Trainer", list[Ints]]]:
        """Trainers that each lack some people, with blocks of those people's rows. Under four, none can be spared."""
        people = np.random.default_rng(self._seed).permutation(self.people)
        if len(people) < 4:
            return [(self, self._blocks(people))]
        return [
            (Trainer(self.samples, self._seed, self.rows[~np.isin(self.labels.people, held)]), self._blocks(held))
            for held in np.array_split(people, min(FOLDS, len(people) // 2))
        ]

    def _stack(self, scores: Sequence[Sequence[Floats]], blocks: Sequence[Ints] | None = None) -> list[Block]:
        """Joins each feature's scores for these blocks, or else for the folds'."""
        blocks = blocks or [rows for _, held in self._folds for rows in held]
        return [
            Block(np.stack(tables), self.samples.labels[rows]) for rows, *tables in zip(blocks, *scores, strict=True)
        ]

    def _assemble(self, metrics: Sequence[Metric], weights: Floats, offset: float) -> Model:
        columns = side_by_side(self.samples.features[metric.feature].shape[1] for metric in metrics)
        codes = side_by_side(len(metric.gaussians.same) for metric in metrics)
        parts = [
            Part(metric.feature, wide, narrow, metric.projection, metric.gaussians, float(weight))
            for metric, weight, wide, narrow in zip(metrics, weights, columns, codes, strict=True)
        ]
        embeds = any(metric.feature == EMBEDDING for metric in metrics)
        return Model(parts, offset, self.samples.embedder if embeds else None)

    def _held_out_blocks(self, recipe: Recipe) -> list[Block]:
        return self._stack([self._held_out_scores(ingredient) for ingredient in recipe.ingredients])

    def _held_out_scores(self, ingredient: Ingredient) -> list[Floats]:
        if ingredient not in self._held_out:
            self._held_out[ingredient] = [
                table for fold, blocks in self._folds for table in fold.metric(ingredient).scores(self.samples, blocks)
            ]
        return self._held_out[ingredient]

    def _blocks(self, people: Ints, most: int = BLOCK_PEOPLE) -> list[Ints]:
        rng = np.random.default_rng(self._seed)
        groups = [self.labels.rows_of(group) for group in np.array_split(people, -(-len(people) // most))[:_BLOCKS]]
        return [self.rows[rows[_few_of_each(self.labels[rows], rng)]] for rows in groups]


def _few_of_each(labels: Labels, rng: np.random.Generator) -> Ints:
    """A few random images of each person, from as many cameras as they can be."""

    def turns(groups: Ints, preference: Floats) -> Ints:
        order = np.lexsort((preference, groups))
        return (np.arange(len(order)) - np.searchsorted(groups[order], groups[order]))[np.argsort(order)]

    chance = rng.random(len(labels.people))
    in_camera = turns(numbered(labels.people, labels.cameras), chance)
    return np.flatnonzero(turns(labels.people, in_camera + chance) < _BLOCK_IMAGES)


def _most_telling(gaussians: Gaussians, count: int) -> Floats:
    """An orthonormal basis for the directions along which the sum and the difference of a match are least alike."""
    whiten = power(gaussians.same, -0.5)
    ratios, axes = np.linalg.eigh(whiten @ gaussians.same_sum @ whiten)
    best = np.argsort(-np.abs(np.log(np.maximum(ratios, 1e-12))))[:count]
    return np.asarray(np.linalg.qr(whiten @ axes[:, best]).Q)
