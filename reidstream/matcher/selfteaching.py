"""Judges, on people whom it was not fitted to, whether a metric fitted to a site's lessons is the better one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Flags, Floats, Ints
from reidstream.errors import InputError
from reidstream.matcher.lessons import Lesson
from reidstream.matcher.looks import Looks
from reidstream.metric import Model

LEAST_PEOPLE = 6
FOLDS = 3

Fit = Callable[[Floats, Ints, Ints], Model]  # From descriptors, their people, and labels that no true pair shares.


class Accuracy(NamedTuple):
    first: float  # The share of pairs that were more alike than either was to any stranger.
    confusion: float  # The share of strangers who were more alike than the true partner.


class Comparison(NamedTuple):
    people: int
    pairs: int
    across_cameras: bool  # Whether the pairs that were judged are all from two cameras.
    before: Accuracy
    after: Accuracy

    @property
    def better(self) -> bool:
        return self.after.confusion < self.before.confusion and self.after.first >= self.before.first


class Course:
    """The lessons as arrays. Rows 2i and 2i + 1 are the two views of lesson i."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        views = [view for lesson in lessons for view in lesson.views]
        self._people = np.array([view.person for view in views], int)
        same = np.repeat([lesson.same for lesson in lessons], 2).astype(bool)
        if (count := len(set(self._people[same]))) < LEAST_PEOPLE:
            raise InputError(f"the state holds certain pairs of {count} people, and {LEAST_PEOPLE} are needed")
        self._descriptors = np.array([np.frombuffer(view.descriptor, "<f2") for view in views], np.float32)
        self._cameras = np.unique([view.camera for view in views], return_inverse=True)[1]
        self._partners = np.arange(len(views)) ^ 1
        # What matters is matching between cameras, so such pairs are the judge whenever there are enough of them.
        across = same & (self._cameras != self._cameras[self._partners])
        self._across = len(set(self._people[across])) >= LEAST_PEOPLE
        self._judged = across if self._across else same

    def teach(self, fit: Fit, rows: Flags | None = None) -> Model:
        chosen = np.arange(len(self._people)) if rows is None else np.flatnonzero(rows)
        return fit(self._descriptors[chosen], self._people[chosen], self._cameras[chosen] if self._across else chosen)

    def compare(self, base: Model, fit: Fit) -> Comparison:
        people = np.unique(self._people[self._judged])
        before, after = [], []
        for fold in range(FOLDS):
            held_out = np.isin(self._people, people[fold::FOLDS])
            before.append(self._confusions(base, held_out))
            after.append(self._confusions(self.teach(fit, ~held_out), held_out))
        pairs = int(self._judged.sum()) // 2
        return Comparison(len(people), pairs, self._across, _accuracy(before), _accuracy(after))

    def _confusions(self, model: Model, held_out: Flags) -> Floats:
        """For each held-out view, the share of held-out strangers who beat its partner, as the matcher scores them."""
        looks = Looks(model)
        codes = looks.encode(self._descriptors)
        for camera in np.unique(self._cameras):
            codes[self._cameras == camera] -= codes[self._cameras == camera].mean(axis=0)
        vectors, probes = looks.unit(codes, grey=False), np.flatnonzero(held_out & self._judged)
        true = (vectors[probes] * vectors[self._partners[probes]]).sum(axis=1, keepdims=True)
        strangers = self._people[probes, None] != self._people[held_out]
        beaten = (vectors[probes] @ vectors[held_out].T >= true) & strangers
        return np.asarray(beaten.sum(axis=1) / strangers.sum(axis=1))


def _accuracy(folds: list[Floats]) -> Accuracy:
    confusions = np.concatenate(folds)
    return Accuracy(float(np.mean(confusions == 0)), float(confusions.mean()))
