"""Fitting a model from Python, to crops or to vectors of your own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from reidstream.appearance import EMBEDDING, Describer
from reidstream.appearance.catalogue import VECTORS
from reidstream.arrays import Image
from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.metric.modelfile import MAX_DIMENSIONS
from reidstream.metric.projection import KernelName
from reidstream.networks import EMBEDDER
from reidstream.training import recipes
from reidstream.training.fitting import Ingredient, Recipe, Trainer
from reidstream.training.learners import RBML, Learner
from reidstream.training.reduction import Reduction
from reidstream.training.samples import Labels, Samples


def fit(
    crops: Sequence[Image],
    people: ArrayLike,
    cameras: ArrayLike | None = None,
    *,
    method: str = "fused",
    recipe: str = "best",
    embedder: bytes | None = None,
    seed: int = 0,
) -> Model:
    """A calibrated model from BGR crops of any size. Without cameras, any two crops of a person are a pair."""
    chosen = recipes.find(method, recipe)
    if embedder is None and EMBEDDING in chosen.features:
        embedder = EMBEDDER.read_bytes()
    describer = Describer(chosen.features, embedder)
    widths = dict(zip(chosen.features, describer.widths, strict=True))
    return Trainer(Samples.of(describer.describe(crops), widths, Labels.of(people, cameras), embedder), seed).fit(
        chosen
    )


def fit_vectors(
    vectors: ArrayLike,
    people: ArrayLike,
    cameras: ArrayLike | None = None,
    *,
    learner: Learner = RBML,
    dimensions: int = 100,
    kernel: KernelName | None = None,
    seed: int = 0,
) -> Model:
    """One calibrated metric on features of your own, after PCA. The daemon cannot run such a model."""
    rows = np.asarray(vectors, np.float32)
    if rows.ndim != 2 or not rows.size or not 1 <= dimensions <= MAX_DIMENSIONS:
        raise InputError(f"give a row of numbers for each label, and from 1 to {MAX_DIMENSIONS} dimensions")
    if kernel == "chi2" and rows.min() < 0:
        raise InputError("the χ² kernel needs histograms, and these vectors have negative numbers")
    samples = Samples.of(rows, {VECTORS: rows.shape[1]}, Labels.of(people, cameras), None)
    return Trainer(samples, seed).fit(Recipe((Ingredient(Reduction(VECTORS, dimensions, kernel), learner),)))
