"""Every method's recipes: ours, the paper's, and the paper's ablations and baselines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from reidstream.appearance import EMBEDDING
from reidstream.errors import InputError
from reidstream.metric import spectrum
from reidstream.training import iterative, learners, weighting
from reidstream.training.fitting import Ingredient, Recipe
from reidstream.training.learners import RBML, Learner, Lssl, Regularised
from reidstream.training.reduction import Reduction

ALPHAS = (0.6, 0.7, 0.8, 0.9, 0.95)
_GAMMAS = (0.1, 0.02, 0.05, 0.2, 0.4)
_SIZES = (10, 16, 24, 34, 48, 70, 100)
_LSSL = Lssl(ridge=3)


def _on_elf(learner: Learner, dimensions: int = 100, feature: str = "elf") -> Recipe:
    return Recipe((Ingredient(Reduction(feature, dimensions), learner),))


def _best_of(recipes: Sequence[Recipe]) -> Recipe:
    return replace(recipes[0], rivals=tuple(recipes[1:]))


def _shrinking(first: spectrum.Regulariser) -> Recipe:
    """The paper does not give γ, so held-out people choose it."""

    def by(gamma: float) -> Recipe:
        return _on_elf(Regularised(lambda values: spectrum.shrunk(first(values), gamma)))

    return _best_of([by(gamma) for gamma in _GAMMAS])


def _in_kernels(features: Sequence[str], learner: Learner = _LSSL, dimensions: int = 120) -> Recipe:
    ingredients = (Ingredient(Reduction(feature, dimensions, "chi2"), learner) for feature in features)
    return Recipe(tuple(ingredients), weighting.relief)


def _with_kissme(*features: str) -> Recipe:
    return _in_kernels(features, learners.kissme, 60)


_COLOURS, _TEXTURES = ("nrgb", "hsv", "rgs", "ycbcr"), ("hog", "lbp")
_MKML = _in_kernels((*_COLOURS, *_TEXTURES))
_SOFT = ("soft-nrgb", "soft-hsv", "soft-ycbcr", "hsv-cube", "relative-cube", "moments")

_EMBEDDING = Ingredient(Reduction(EMBEDDING, 176), learners.tempered, prior=4)
# Few anchors and directions keep the daemon cheap. Colour is worth less on other cameras than on those that taught it.
_CHEAP_COLOURS = [
    Ingredient(Reduction(feature, 80, "rbf", anchors=256), Lssl(ridge=5), keep=40, trust=0.45)
    for feature in ("soft-hsv", "relative-cube")
]


def _fused(embedding: Ingredient, *others: Ingredient) -> Recipe:
    """Few images cannot tell which of the embedding's axes matter, so then all are kept."""
    whole = replace(embedding, reduction=Reduction(EMBEDDING, None))
    return Recipe((embedding, *others), weighting.learned, for_few=Recipe((whole, *others), weighting.learned))


RECIPES: dict[str, dict[str, Recipe]] = {
    "rbml": {
        "best": _on_elf(RBML, feature="soft-elf"),
        "paper": _on_elf(RBML),
        "rbml1": _on_elf(Regularised(spectrum.noise_modelled)),
        "rbml2": _on_elf(Regularised(partial(spectrum.modelled, alpha=1))),
        "rbml3": _on_elf(Regularised(partial(spectrum.modelled, continuous=False))),
        **{f"alpha-{alpha}": _on_elf(Regularised(partial(spectrum.modelled, alpha=alpha))) for alpha in ALPHAS},
        "smoothing": _on_elf(Regularised(spectrum.smoothed)),
        "shrinkage": _shrinking(lambda values: values),
        "kissme": _on_elf(learners.kissme),
        # KISSME collapses as its dimensions near the number of pairs, which smaller folds would not show.
        "kissme-tuned": _best_of([replace(_on_elf(learners.kissme, size), least_people=2 * size) for size in _SIZES]),
        "rs-kissme": _shrinking(spectrum.smoothed),
        "mahalanobis": _on_elf(learners.mahalanobis),
        "euclidean": _on_elf(learners.euclidean),
        "itml": _on_elf(iterative.itml),
        "lmnn": _on_elf(iterative.lmnn),
    },
    "mkml": {
        "best": Recipe(
            (
                *(Ingredient(Reduction(name, 100, "rbf"), Lssl(ridge=5)) for name in _SOFT),
                *(Ingredient(Reduction(name, 60, "chi2"), _LSSL, prior=0.5) for name in _TEXTURES),
            ),
            weighting.learned,
        ),
        "paper": _MKML,
        "in-sample-relief": replace(_MKML, in_sample=True),
        "plain-relief": replace(_MKML, weighting=weighting.plain_relief),
        "equal-weights": replace(_MKML, weighting=weighting.equal),
        "learned-weights": replace(_MKML, weighting=weighting.learned),
        "no-grey-world": _in_kernels(("raw-nrgb", *_COLOURS[1:], *_TEXTURES)),
        "one-metric": _in_kernels(["colours-and-textures"]),
        "raw-colours-joined": _with_kissme("raw-colours"),
        "colours-joined": _with_kissme("colours"),
        "colours-apart": _with_kissme(*_COLOURS),
        "textures-joined": _with_kissme("textures"),
        "textures-apart": _with_kissme(*_TEXTURES),
    },
    "fused": {
        "best": _fused(_EMBEDDING, *_CHEAP_COLOURS),
        "paper": _fused(replace(_EMBEDDING, prior=8), *_MKML.ingredients),
    },
}


def find(method: str, name: str = "best") -> Recipe:
    if method not in RECIPES:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(RECIPES)}")
    if name not in RECIPES[method]:
        raise InputError(f"{method} has no recipe {name!r}; its recipes are {', '.join(RECIPES[method])}")
    return RECIPES[method][name]
