"""From a crop of one person to the numbers that describe them."""

from reidstream.appearance.catalogue import CROP_HEIGHT, CROP_WIDTH, EMBEDDING, FEATURES
from reidstream.appearance.describer import Describer

__all__ = ["CROP_HEIGHT", "CROP_WIDTH", "EMBEDDING", "FEATURES", "Describer"]
