"""How much each feature's score counts, and the scale that makes their sum a log-likelihood ratio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp

from reidstream.arrays import Flags, Floats
from reidstream.training.samples import Labels

_PRIOR_PEOPLE = 3  # What the prior weights are worth, in people.


@dataclass(frozen=True, eq=False)
class Block:
    """Each feature's scores among the images of some people."""

    scores: Floats  # Features × images × images.
    labels: Labels

    @property
    def valid(self) -> Flags:
        return np.asarray(self.labels.cameras[:, None] != self.labels.cameras)

    @property
    def same(self) -> Flags:
        return np.asarray((self.labels.people[:, None] == self.labels.people) & self.valid)


# From blocks, and the weights to prefer where those say little, to weights.
Weighting = Callable[[Sequence[Block], Floats], Floats]


def _pooled(blocks: Sequence[Block]) -> Floats:
    return np.hstack([block.scores[:, block.valid] for block in blocks])


def deviations(blocks: Sequence[Block]) -> Floats:
    return np.asarray(np.maximum(_pooled(blocks).std(axis=1), 1e-9))


def _largest_distances(blocks: Sequence[Block]) -> Floats:
    """Fixed here, since a daemon has no test set over which to take a maximum."""
    return np.asarray(np.maximum(np.ptp(_pooled(blocks), axis=1), 1e-9))


def equal(blocks: Sequence[Block], prior: Floats) -> Floats:
    return 1 / _largest_distances(blocks)


def plain_relief(blocks: Sequence[Block], prior: Floats) -> Floats:
    """The MKML paper's Algorithm 1, with a negative margin counted as 0.

    Among held-out people some stranger is usually nearer than the match, so signed margins sum to negative weights.
    """
    importance = np.full(len(prior), 1e-9)
    for block in blocks:
        same, different = block.same, block.valid & ~block.same
        usable = same.any(axis=1) & different.any(axis=1)
        hit, miss = (np.where(kind, block.scores, -np.inf).max(axis=2)[:, usable] for kind in (same, different))
        farthest = np.where(block.valid, block.scores, np.inf).min(axis=2)[:, usable]
        importance += (np.maximum(hit - miss, 0) / np.maximum(hit - farthest, 1e-9)).sum(axis=1)
    return np.asarray(importance / importance.sum())


def relief(blocks: Sequence[Block], prior: Floats) -> Floats:
    """The paper's final form, in which every feature's largest distance is the same."""
    return plain_relief(blocks, prior) / _largest_distances(blocks)


def learned(blocks: Sequence[Block], prior: Floats) -> Floats:
    """The weights under which a softmax over each image's candidates most likely picks the same person."""
    scale = deviations(blocks)
    start = 3 * prior * scale / max(float((prior * scale).sum()), 1e-12)
    tables = [(block.scores / scale[:, None, None], block.valid, block.same) for block in blocks]
    shares = [1 / np.sum(block.labels.people[:, None] == block.labels.people, axis=1) for block in blocks]

    def loss(weights: Floats) -> tuple[float, Floats]:
        total, gradient = _PRIOR_PEOPLE * np.square(weights - start).sum() / 2, _PRIOR_PEOPLE * (weights - start)
        for (scores, valid, same), share in zip(tables, shares, strict=True):
            fused = np.where(valid, np.tensordot(weights, scores, 1), -1e30)
            logs = fused - logsumexp(fused, axis=1, keepdims=True)
            wanted = same * (share / np.maximum(same.sum(axis=1), 1))[:, None]
            total -= (wanted * logs).sum()
            gradient += np.tensordot(scores, np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted, 2)
        return float(total), gradient

    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0.01, None)] * len(prior))
    return np.asarray(found.x / scale)


def calibration(blocks: Sequence[Block], weights: Floats) -> tuple[float, float]:
    """The scale and offset that turn weighted scores into the log-odds of "same person", at even prior odds."""
    scores = weights @ _pooled(blocks)
    same = np.concatenate([block.same[block.valid] for block in blocks])
    centre, deviation = float(scores.mean()), max(float(scores.std()), 1e-9)
    inputs = np.column_stack([(scores - centre) / deviation, np.ones(len(scores))])
    shares = np.where(same, 1 / same.sum(), 1 / max((~same).sum(), 1))
    # Platt's softened targets keep the scale finite when a few people are told apart perfectly.
    doubt = 1 / (sum(len(np.unique(block.labels.people)) for block in blocks) + 2)
    targets = np.where(same, 1 - doubt, doubt)

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = inputs @ line
        cost = -shares @ (targets * log_expit(odds) + (1 - targets) * log_expit(-odds))
        return float(cost), (shares * (expit(odds) - targets)) @ inputs

    slope, intercept = minimize(
        loss, np.array([1.0, 0]), jac=True, method="L-BFGS-B", bounds=[(0.01, None), (None, None)]
    ).x
    return float(slope / deviation), float(intercept - slope * centre / deviation)
