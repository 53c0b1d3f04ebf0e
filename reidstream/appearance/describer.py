"""Computes a chosen list of features for a batch of crops."""

from collections.abc import Sequence

import numpy as np

from reidstream.appearance.catalogue import FEATURES
from reidstream.arrays import Floats, Image
from reidstream.errors import InputError


class Describer:
    """Turns crops into descriptors: the named features side by side, in order."""

    def __init__(self, features: Sequence[str], embedder: bytes | None) -> None:
        # Imported here so that a process that only applies a metric never loads OpenCV or ONNX Runtime.
        from reidstream.appearance import crop, extractors

        if unknown := [name for name in features if name not in FEATURES]:
            raise InputError(f"unknown feature {unknown[0]!r}; the features are {', '.join(FEATURES)}")
        self._crop = crop.Crop
        self._extractors = [extractors.extractor(name, embedder) for name in features]
        blank = self._crop(np.zeros((1, 1, 3), np.uint8))
        self.widths = tuple(extract(blank).size for extract in self._extractors)
        self.width = sum(self.widths)

    def describe(self, crops: Sequence[Image]) -> Floats:
        """One float32 row for each BGR crop, of any size. A row does not depend on the rest of the batch."""
        descriptors = np.empty((len(crops), self.width), np.float32)
        for row, pixels in zip(descriptors, crops, strict=True):
            crop = self._crop(pixels)
            np.concatenate([extract(crop) for extract in self._extractors], axis=None, out=row)
        return descriptors
