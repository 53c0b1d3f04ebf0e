"""Ranking a gallery for each probe: CMC and mAP."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reidstream.arrays import Flags, Floats, Ints
from reidstream.errors import InputError
from reidstream.metric.gaussians import Form
from reidstream.metric.pairs import group_sums, numbered
from reidstream.training.samples import Labels

RANKS = 100  # The length of a CMC curve.
_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Side:
    """The probes or the gallery, under one form."""

    rows: Ints  # In the data set; for a person's several images, the first.
    labels: Labels
    codes: Floats
    biases: Floats

    @classmethod
    def of(cls, rows: Ints, labels: Labels, codes: Floats, form: Form, pooled: bool) -> "Side":
        """`pooled` makes one entry of each person's images, whose score is the mean over them."""
        biases = form.biases(codes)
        if not pooled:
            return cls(rows, labels, codes, biases)
        groups = numbered(labels.people)
        first, counts = np.unique(groups, return_index=True)[1], np.bincount(groups)
        means = group_sums(codes, groups) / counts[:, None]
        return cls(rows[first], labels[first], means, group_sums(biases, groups) / counts)


@dataclass(frozen=True, eq=False)
class Search:
    form: Form
    probes: Side
    gallery: Side

    def tables(self) -> Iterator[tuple[Ints, Floats, Flags]]:
        """For some probes at a time: their rows, their scores, and which gallery entries are their matches.

        A person's images from the probe's own camera score −∞. Probes with no match are left out.
        """
        right = self.form.cross @ self.gallery.codes.T
        batches = -(-len(self.probes.rows) * len(self.gallery.rows) // _PAIRS_AT_ONCE)
        for batch in np.array_split(np.arange(len(self.probes.rows)), batches):
            scores = self.probes.codes[batch] @ right + self.probes.biases[batch, None] + self.gallery.biases
            same = self.probes.labels.people[batch, None] == self.gallery.labels.people
            trivial = same & (self.probes.labels.cameras[batch, None] == self.gallery.labels.cameras)
            scores[trivial], same[trivial] = -np.inf, False
            findable = same.any(axis=1)
            yield self.probes.rows[batch][findable], scores[findable], same[findable]

    def accuracy(self) -> tuple[Floats, float]:
        """The CMC curve and the mAP, in percent. A stranger who ties with a match ranks before it."""
        firsts, precisions = [], []
        for _, table, matches in self.tables():
            for scores, same in zip(table, matches, strict=True):
                hits = np.sort(scores[same])[::-1]
                strangers = np.sort(scores[~same & (scores >= hits[-1])])
                found = np.arange(1, len(hits) + 1)
                places = found + len(strangers) - np.searchsorted(strangers, hits)
                firsts.append(places[0])
                precisions.append(np.mean(found / places))
        if not firsts:
            raise InputError("no probe has a match in the gallery")
        curve = (np.array(firsts)[:, None] <= np.arange(1, RANKS + 1)).mean(axis=0)
        return 100 * curve, 100 * float(np.mean(precisions))
