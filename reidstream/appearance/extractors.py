"""How each feature in the catalogue is computed from one crop."""

from collections.abc import Callable

import numpy as np

from reidstream.appearance import colour, texture
from reidstream.appearance.catalogue import CROP_HEIGHT, CROP_WIDTH, EMBEDDING, JOINED
from reidstream.appearance.crop import NARROW, Crop
from reidstream.appearance.moments import Moments
from reidstream.appearance.stripes import BINS, SoftChannels, SoftCube, Stripes
from reidstream.arrays import Floats, Image
from reidstream.errors import InputError

Extractor = Callable[[Crop], Floats]


def extractor(feature: str, embedder: bytes | None) -> Extractor:
    if feature in JOINED:
        members = [extractor(member, embedder) for member in JOINED[feature]]
        return lambda crop: np.concatenate([extract(crop) for extract in members], axis=None)
    return _embedding(embedder) if feature == EMBEDDING else _HAND_MADE[feature]()


def _embedding(packed: bytes | None) -> Extractor:
    from reidstream.networks.embedder import Embedder

    if packed is None:
        raise InputError("the embedding feature needs an embedder")
    embed = Embedder(packed)
    return lambda crop: embed(crop.standard if embed.size == (CROP_WIDTH, CROP_HEIGHT) else crop.pixels)


def _elf(spread: float, power: float) -> Extractor:
    """R, G, B, Y, Cb, Cr, H, S and 21 filters' responses, in six stripes."""
    count = Stripes(NARROW, 6, 29, spread=spread)

    def extract(crop: Crop) -> Floats:
        colours = np.dstack([crop.narrow, colour.ycbcr(crop.narrow), colour.hsv(crop.narrow)[..., :2]])
        shares = count(np.dstack([colours // (256 // BINS), texture.filter_bins(crop.luminance)]))
        return (shares * (6 * 29)) ** power  # Each histogram sums to one: RBML's α makes the scale matter.

    return extract


def _plain(space: Callable[[Image], Image]) -> Extractor:
    count = Stripes(NARROW, 6, 3)
    return lambda crop: count(space(crop.narrow) // (256 // BINS))


def _soft(count: Callable[[Image], Floats], space: Callable[[Image], Image]) -> Extractor:
    return lambda crop: count(space(crop.small))


# Factories, so that a worker builds the tables of only the features that it needs.
_HAND_MADE: dict[str, Callable[[], Extractor]] = {
    "elf": lambda: _elf(spread=np.inf, power=1),
    "soft-elf": lambda: _elf(spread=0.5, power=0.5),
    "nrgb": lambda: _plain(lambda image: colour.nrgb(colour.grey_world(image))),
    "raw-nrgb": lambda: _plain(colour.nrgb),
    "hsv": lambda: _plain(colour.hsv),
    "rgs": lambda: _plain(colour.rgs),
    "ycbcr": lambda: _plain(colour.ycbcr),
    "hog": lambda: lambda crop: texture.hog(crop.luminance),
    "lbp": lambda: lambda crop: texture.lbp(crop.luminance),
    "soft-nrgb": lambda: _soft(SoftChannels(), lambda image: colour.strong_nrgb(colour.grey_world(image))),
    "soft-hsv": lambda: _soft(SoftChannels(), colour.hsv),
    "soft-ycbcr": lambda: _soft(SoftChannels(), colour.strong_ycbcr),
    "hsv-cube": lambda: _soft(SoftCube((8, 4, 4), hue_first=True), colour.hsv),
    "relative-cube": lambda: _soft(SoftCube((4, 5, 5)), colour.relative),
    "moments": lambda: _soft(Moments(), lambda image: image),
}
