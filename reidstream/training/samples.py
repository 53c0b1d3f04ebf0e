"""Described crops with their labels: what every method learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reidstream.arrays import Flags, Floats, Ints
from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.metric.pairs import numbered
from reidstream.metric.part import side_by_side


@dataclass(frozen=True, eq=False)
class Labels:
    """Who each image shows, and through which camera. Images whose camera is unknown have one each."""

    people: Ints
    cameras: Ints

    @classmethod
    def of(cls, people: ArrayLike, cameras: ArrayLike | None = None) -> "Labels":
        """From labels of any one type. With a single camera, as with none, any two images may form a pair."""
        persons = np.unique(people, return_inverse=True)[1]
        views = np.zeros_like(persons) if cameras is None else np.unique(cameras, return_inverse=True)[1]
        if persons.ndim != 1 or views.shape != persons.shape:
            raise InputError("give one person and one camera for each image")
        return cls(persons, views if views.any() else np.arange(len(persons)))

    def __getitem__(self, rows: Ints | Flags) -> "Labels":
        return Labels(self.people[rows], self.cameras[rows])

    def matched(self) -> Ints:
        """The people whom two cameras or more saw."""
        views = np.unique(numbered(self.people, self.cameras), return_index=True)[1]
        people, cameras = np.unique(self.people[views], return_counts=True)
        return people[cameras > 1]

    def rows_of(self, people: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.people, people))


@dataclass(frozen=True, eq=False)
class Samples:
    features: Mapping[str, Floats]
    labels: Labels
    embedder: bytes | None = None

    @classmethod
    def of(cls, descriptors: Floats, widths: Mapping[str, int], labels: Labels, embedder: bytes | None) -> "Samples":
        """From descriptors in which features of these widths lie side by side."""
        if descriptors.shape != (len(labels.people), sum(widths.values())) or not np.isfinite(descriptors).all():
            raise InputError(f"give one row of {sum(widths.values())} finite numbers for each label")
        columns = side_by_side(widths.values())
        return cls({name: descriptors[:, part] for name, part in zip(widths, columns, strict=True)}, labels, embedder)

    def descriptors(self, features: Sequence[str], rows: Ints) -> Floats:
        return np.hstack([self.features[name][rows] for name in features])

    def codes(self, model: Model, rows: Ints) -> Floats:
        """In batches, because a kernel's intermediate values are far wider than the code."""
        batches = np.array_split(rows, len(rows) // 2048 + 1)
        return np.vstack([model.encode(self.descriptors(model.features, batch)) for batch in batches])
