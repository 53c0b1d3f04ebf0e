"""A trained metric: which features it needs, and how alike it finds two of their descriptors."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from reidstream.arrays import Floats
from reidstream.metric import modelfile
from reidstream.metric.gaussians import Form
from reidstream.metric.part import Part


class Model:
    """score(x, y) = x·cross·y + x·own·x + y·own·y + offset on codes: the log-likelihood ratio of "same person"."""

    def __init__(self, parts: Sequence[Part], offset: float, embedder: bytes | None) -> None:
        self.parts = tuple(parts)
        self.offset = offset
        self.embedder = embedder
        self.features = tuple(part.feature for part in parts)
        self.width: int = parts[-1].columns.stop
        size = parts[-1].codes.stop
        self.cross: Floats = np.zeros((size, size), np.float32)
        self.own: Floats = np.zeros((size, size), np.float32)
        for part in parts:
            form = part.gaussians.form()
            self.cross[part.codes, part.codes] = part.weight * form.cross
            self.own[part.codes, part.codes] = part.weight * form.own

    @cached_property
    def fingerprint(self) -> str:
        """Equal between two models when descriptors made for one are valid for the other."""
        digest = hashlib.sha256(json.dumps(self.features).encode())
        digest.update(self.embedder or b"")
        return digest.hexdigest()

    def encode(self, descriptors: Floats) -> Floats:
        """Descriptors (n, width) to float32 codes (n, K), centred on the training mean."""
        descriptors = np.asarray(descriptors, np.float32)
        if descriptors.ndim != 2 or descriptors.shape[1] != self.width:
            raise ValueError(f"expected descriptors of shape (n, {self.width}), got {descriptors.shape}")
        return np.hstack([part.projection(descriptors[:, part.columns]) for part in self.parts], dtype=np.float32)

    def score(self, a: Floats, b: Floats) -> Floats:
        """Scores (n, m) between descriptors (n, width) and (m, width)."""
        return Form(self.cross, self.own)(self.encode(a), self.encode(b)) + self.offset

    def probability(self, a: Floats, b: Floats, prior: float = 0.5) -> Floats:
        """The chance of "same person" for each pair, given that chance before looking."""
        return np.asarray((1 + np.tanh((self.score(a, b) + np.log(prior / (1 - prior))) / 2)) / 2)

    def save(self, path: str | Path) -> None:
        modelfile.write(Path(path), self.parts, self.offset, self.embedder)

    @classmethod
    def load(cls, path: str | Path, *, for_vectors: bool = False) -> Self:
        """Raises InputError when the file is missing, damaged or of another version.

        A model of one's own vectors is of no use to the daemon, so it is refused unless asked for.
        """
        with modelfile.refusing_damage(Path(path)):
            model = cls(*modelfile.read(Path(path), for_vectors))
            model.encode(np.ones((1, model.width)))  # Raises if a kernel overflows.
            codes = np.hstack([part.projection.largest_code() for part in model.parts])
            if max(codes.max(), codes @ (np.abs(model.cross) + 2 * np.abs(model.own)) @ codes) > 1e36:
                raise ValueError("its scores could overflow")
            return model
