"""Moving a trained model toward one site, from few people."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from reidstream.arrays import Floats
from reidstream.metric import Model, Part, spectrum
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.pairs import of_pairs
from reidstream.metric.projection import Projection
from reidstream.training import weighting
from reidstream.training.fitting import Ingredient, Recipe, Trainer
from reidstream.training.samples import Labels, Samples

BASE_PEOPLE = 200  # What the base model's covariances are worth, in the site's people.


def adapt(
    base: Model, descriptors: Floats, people: ArrayLike, cameras: ArrayLike | None = None, seed: int = 0
) -> Model:
    """A model with the base's features and embedder, whose covariances, weights and calibration follow the site.

    Only pairs from two cameras count as matches, unless there is one camera or none is given.
    Raises InputError when fewer than two people have such a pair.
    """
    widths = {part.feature: part.columns.stop - part.columns.start for part in base.parts}
    samples = Samples.of(np.asarray(descriptors, np.float32), widths, Labels.of(people, cameras), base.embedder)
    return Trainer(samples, seed).fit(recipe_from(base))


def recipe_from(base: Model) -> Recipe:
    ingredients = tuple(Ingredient(_Recentred(part), _Blend(part.gaussians)) for part in base.parts)
    return Recipe(ingredients, weighting.learned, prior_weights=tuple(part.weight for part in base.parts))


@dataclass(frozen=True)
class _Recentred:
    """A part's projection, moved so that the site's mean code is zero."""

    part: Part

    @property
    def feature(self) -> str:
        return self.part.feature

    def fit(self, features: Floats, seed: int) -> tuple[Projection, Floats]:
        projection = self.part.projection
        inputs = projection.kernel(features) if projection.kernel else features
        mean = inputs.mean(axis=0)
        return replace(projection, mean=mean), (inputs - mean) @ projection.basis


def _modelled(values: Floats) -> Floats:
    """RBML's spectrum, with the noise space kept below its first eigenvalue.

    A few strong colour casts may hold nearly all the energy, and a curve through them would swamp everything else.
    """
    count, modelled = spectrum.principal_count(values), spectrum.modelled(values)
    return np.concatenate([modelled[:count], np.minimum(modelled[count:], values[count:].max(initial=0))])


@dataclass(frozen=True)
class _Blend:
    """The site's covariances, with RBML's spectra, averaged with the base's by how many people each rests on."""

    base: Gaussians

    def __call__(self, codes: Floats, labels: Labels) -> Gaussians:
        # Where the base's variation within a person is white, a direction that few people leave unexplored is ordinary.
        whiten, restore = spectrum.power(self.base.same, -0.5), spectrum.power(self.base.same, 0.5)
        site = of_pairs(codes @ whiten, labels.people, labels.cameras, self.base.commonness)
        site = site.map(lambda covariance: restore @ spectrum.regularised(covariance, _modelled) @ restore)
        people = len(np.unique(labels.people))
        share = people / (people + BASE_PEOPLE)
        same, different, same_sum = (
            share * getattr(site, name) + (1 - share) * getattr(self.base, name)
            for name in ("same", "different", "same_sum")
        )
        return Gaussians(same, different, same_sum, self.base.commonness)
