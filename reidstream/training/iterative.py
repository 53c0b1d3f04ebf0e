"""ITML and LMNN, the RBML paper's two baselines that optimise."""

import numpy as np
from scipy.optimize import minimize

from reidstream.arrays import Floats, Ints
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.pairs import of_pairs
from reidstream.training.learners import with_matrix
from reidstream.training.samples import Labels

_MOST_IMAGES = 2000  # Both need every pair's distance.
_ITML_SWEEPS, _ITML_SLACK = 20, 1.0
_LMNN_STEPS, _LMNN_PUSH = 50, 0.5


def _squared_distances(points: Floats) -> Floats:
    norms = np.square(points).sum(axis=1)
    return np.asarray(norms[:, None] + norms - 2 * points @ points.T)


def _prepared(codes: Floats, labels: Labels) -> tuple[Floats, Ints, Ints, Ints]:
    """Points at a mean squared distance of 2, their people, those that have a match, and the nearest match of each."""
    rows = np.argsort(labels.people, kind="stable")[:_MOST_IMAGES]
    points, people, cameras = codes[rows].astype(np.float64), labels.people[rows], labels.cameras[rows]
    points /= max(np.sqrt(points.var(axis=0).sum()), 1e-12)
    matches = (people[:, None] == people) & (cameras[:, None] != cameras)
    matched = np.flatnonzero(matches.any(axis=1))
    return points, people, matched, np.where(matches, _squared_distances(points), np.inf).argmin(axis=1)[matched]


def itml(codes: Floats, labels: Labels) -> Gaussians:
    """Davis et al., 2007: Bregman projections from the identity, with bounds at the 5th and 95th percentiles."""
    points, people, first, second = _prepared(codes, labels)
    strangers = np.random.default_rng(0).integers(len(points), size=len(first))
    differences = np.vstack([points[first] - points[second], points[first] - points[strangers]])
    signs = np.concatenate([np.ones(len(first)), np.where(people[first] != people[strangers], -1, 0)])
    near, far = np.maximum(np.percentile(_squared_distances(points), (5, 95)), 1e-9)
    bounds, duals = np.where(signs > 0, near, far), np.zeros(len(signs))
    matrix = np.eye(points.shape[1])
    for index in np.tile(np.flatnonzero((signs != 0) & differences.any(axis=1)), _ITML_SWEEPS):
        sign, moved = signs[index], matrix @ differences[index]
        distance = max(moved @ differences[index], 1e-12)
        step = min(duals[index], sign * _ITML_SLACK / (_ITML_SLACK + 1) * (1 / distance - 1 / bounds[index]))
        duals[index] -= step
        bounds[index] = 1 / (1 / bounds[index] + sign * step / _ITML_SLACK)
        matrix += np.outer(moved, moved * (sign * step / (1 - sign * step * distance)))
    return with_matrix(matrix, of_pairs(codes, labels.people, labels.cameras))


def lmnn(codes: Floats, labels: Labels) -> Gaussians:
    """Weinberger and Saul, 2009, with one target neighbour, by L-BFGS on the linear map."""
    points, people, first, second = _prepared(codes, labels)
    size = points.shape[1]
    strangers = people[first, None] != people

    def loss(flat: Floats) -> tuple[float, Floats]:
        mapped = points @ flat.reshape(size, size)
        distances = _squared_distances(mapped)
        targets = distances[first, second]
        intrusions = np.maximum(1 + targets[:, None] - distances[first], 0) * strangers
        weights = np.zeros_like(distances)  # Of each pair's distance in the loss.
        weights[first] = -_LMNN_PUSH * (intrusions > 0)
        weights[first, second] = 1 - _LMNN_PUSH - weights[first].sum(axis=1)
        weights += weights.T
        gradient = 2 * points.T @ (weights.sum(axis=1)[:, None] * mapped - weights @ mapped)
        return float((1 - _LMNN_PUSH) * targets.sum() + _LMNN_PUSH * intrusions.sum()), gradient.ravel()

    found = minimize(loss, np.eye(size).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _LMNN_STEPS})
    mapping = found.x.reshape(size, size)
    return with_matrix(mapping @ mapping.T, of_pairs(codes, labels.people, labels.cameras))
