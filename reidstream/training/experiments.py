"""Running recipes, or a finished model, over a data set's splits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.training.dataset import Dataset
from reidstream.training.describing import describe
from reidstream.training.evaluation import Evaluation, Trial
from reidstream.training.fitting import Recipe, Trainer
from reidstream.training.progress import bar
from reidstream.training.splits import Split

LEAST_PEOPLE = 6  # With fewer, the held-out folds are too small to weigh the features.


def train(dataset: Dataset, recipe: Recipe, embedder: bytes | None, cache: Path | None = None, seed: int = 0) -> Model:
    """On everyone who appears in two cameras, or on the training side of a published split."""
    rows = dataset.rows_for("train")
    people = dataset.labels[rows].matched()
    if len(people) < LEAST_PEOPLE:
        raise InputError(
            f"too few people: {dataset.path} has {len(people)} who appear in two cameras "
            f"(or twice, where cameras are not told apart), and training needs {LEAST_PEOPLE}"
        )
    samples = describe(dataset, recipe.features, embedder, cache, rows[dataset.labels[rows].rows_of(people)])
    with bar("Training", len(recipe.ingredients)) as step:
        return Trainer(samples, seed).fit(recipe, step=step)


def evaluate_method(
    dataset: Dataset,
    recipe: Recipe,
    splits: Sequence[Split],
    embedder: bytes | None,
    cache: Path | None = None,
    seed: int = 0,
    calibrated: bool = False,
) -> Evaluation:
    samples = describe(dataset, recipe.features, embedder, cache)
    evaluation = Evaluation()
    with bar("Trials", len(splits)) as step:
        for split in splits:
            evaluation.add(Trial(Trainer(samples, seed, split.train).fit(recipe, calibrated), samples, split))
            step()
    return evaluation


def evaluate_model(dataset: Dataset, model: Model, splits: Sequence[Split], cache: Path | None = None) -> Evaluation:
    samples = describe(dataset, model.features, model.embedder, cache)
    codes = samples.codes(model, np.arange(len(dataset)))
    evaluation = Evaluation()
    with bar("Trials", len(splits)) as step:
        for split in splits:
            evaluation.add(Trial(model, samples, replace(split, train=np.zeros(0, int)), codes))
            step()
    return evaluation
