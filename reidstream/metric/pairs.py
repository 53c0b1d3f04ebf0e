"""Covariances over all pairs of codes, in closed form: the time grows with the codes, not with the pairs."""

import numpy as np

from reidstream.arrays import Floats, Ints
from reidstream.metric.gaussians import Gaussians


def group_sums(rows: Floats, groups: Ints) -> Floats:
    """The sum of each group's rows. Groups are numbered from 0 with no gaps."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(rows[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))


def numbered(*labels: Ints) -> Ints:
    """Numbers the distinct combinations of labels from 0."""
    return np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()


def _outer(rows: Floats, weights: Floats) -> Floats:
    return np.asarray((rows * weights[:, None]).T @ rows)


def of_pairs(codes: Floats, people: Ints, cameras: Ints, commonness: float = 0.0) -> Gaussians:
    """Means over all pairs of one person in two cameras, and of two people. Every person counts alike.

    There must be two people or more, each seen by two cameras or more.
    With `commonness`, the covariance of two people is LSSL's, which needs only the matching pairs.
    """
    codes = codes.astype(np.float64)
    person, view = numbered(people), numbered(people, cameras)
    images = np.bincount(person)
    partners = images[person] - np.bincount(view)[view]
    pair_weight = 1 / (np.bincount(person, partners) * len(images))
    person_sums = group_sums(codes, person)
    view_owner = person[np.unique(view, return_index=True)[1]]

    alone = _outer(codes, partners * pair_weight[person])  # The mean of x xᵀ, and then of x yᵀ, over matching pairs.
    together = _outer(person_sums, pair_weight) - _outer(group_sums(codes, view), pair_weight[view_owner])
    different = 2 * alone
    if not commonness:
        count, means = len(images), person_sums / images[:, None]
        strangers = (np.outer(means.sum(axis=0), means.sum(axis=0)) - means.T @ means) / (count * (count - 1))
        different = 2 * (_outer(codes, 1 / (images[person] * count)) - strangers)
    return Gaussians(2 * (alone - together), different, 2 * (alone + together), commonness)
