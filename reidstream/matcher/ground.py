"""The mapping between two cameras that see the same ground, fitted to people whom both seem to see at once.

A place is (x, y, 1) / height for someone's feet. That is their position in the camera's own space, in body heights,
so on flat ground one 3 × 3 matrix takes it to the other camera's: a homography that also predicts the height.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reidstream.arrays import Floats, Ints

MISFIT = 0.14  # One person's usual distance from where the mapping puts them, in body heights.
CROWDING = 0.15  # Strangers near any one person, per square body height.
LEAST_WITNESSES = 3
LEAST_PROOF = 8.0
LEAST_AGREEMENT = 0.4
SEED_WITNESSES = 6
FULL_WITNESS_ROWS = 4
LONE_WITNESS_ROWS, LONE_WITNESS_ODDS, LONE_WITNESS_LEAD = 20, 3.0, 1.0
CONTROL_SHIFT_ROWS = 5
_RIDGE = 1e-6 * np.eye(3)
_FIRST, _SECOND = slice(0, 3), slice(3, 6)


@dataclass(slots=True, frozen=True)
class Mapping:
    moments: Floats  # 6 × 6: the weighted sum of each pair of places times itself.
    forward: Floats
    backward: Floats
    reach: Floats  # The inverse of the first places' moments, which tells how far a place is from all that were fitted.

    @classmethod
    def of(cls, moments: Floats) -> "Mapping":
        """Least squares. Leading axes hold many mappings at once."""
        reach = np.linalg.inv(moments[..., _FIRST, _FIRST] + _RIDGE)
        backward = np.linalg.solve(moments[..., _SECOND, _SECOND] + _RIDGE, moments[..., _SECOND, _FIRST])
        return cls(moments, reach @ moments[..., _FIRST, _SECOND], backward, reach)

    def odds(self, first: Floats, second: Floats) -> Floats:
        """For each pair of places, the log-odds that they are one person's. They say less far from what was fitted."""
        misfit = (_distance(first @ self.forward, second) + _distance(second @ self.backward, first)) / 2
        leverage = ((first @ self.reach) * first).sum(axis=-1) / (first[..., 2] * second[..., 2])
        variance = MISFIT**2 * (1 + 2 * np.minimum(leverage, 50))
        odds: Floats = np.log(1.5 / (np.pi * CROWDING) / variance) - 2.5 * np.log1p(misfit**2 / variance)
        return odds


def _distance(predicted: Floats, actual: Floats) -> Floats:
    """Between the feet in the picture, in the actual body heights."""
    scale = actual[..., 2] / np.maximum(predicted[..., 2], 1e-3)
    error: Floats = np.hypot(predicted[..., 0] * scale - actual[..., 0], predicted[..., 1] * scale - actual[..., 1])
    # Someone hidden below the waist is half as tall, but nobody is a third.
    return error + np.maximum(np.abs(np.log(scale)) - 0.3, 0)


def fit(places: Floats, witnesses: Ints, beliefs: Floats, known: Mapping | None) -> Mapping | None:
    """The mapping that most witnesses agree on, if it also predicts each of them when fitted to the others.

    A row of `places` has both cameras' place. A witness is a pair of tracks, whose rows stand or fall together, and
    `beliefs` is the probability, by appearance alone, that each is one person.
    """
    if len(beliefs) < LEAST_WITNESSES:
        return _fit_to_one(places[witnesses == np.argmax(beliefs * np.bincount(witnesses))])
    first, second = places[:, _FIRST], places[:, _SECOND]
    member = np.eye(len(beliefs))[witnesses]
    rows = member.sum(axis=0)
    products = _products(places).reshape(-1, 36)
    worth = beliefs * np.minimum(rows / FULL_WITNESS_ROWS, 1)

    own = member.T @ products
    best = np.argsort(-beliefs * np.sqrt(rows), kind="stable")[:SEED_WITNESSES]
    seeds = np.array([own[a] + own[b] for a, b in combinations(best, 2)] + ([known.moments.ravel()] if known else []))
    for _ in range(2):
        odds = Mapping.of(seeds.reshape(-1, 6, 6)).odds(first, second)
        agreeing = (odds > 1) & ((odds > 1) @ member > rows / 2)[:, witnesses]
        seeds = agreeing @ products
    winner = np.argmax((agreeing * odds) @ member / rows @ worth)

    own = (member * agreeing[winner, :, None]).T @ products
    without = Mapping.of((seeds[winner] - own).reshape(-1, 6, 6)[witnesses])
    unseen = without.odds(first[:, None], second[:, None])[:, 0].clip(-1, None) @ member / rows
    confirmed = unseen > 1
    agreed = worth[confirmed].sum() >= LEAST_AGREEMENT * worth.sum()
    if confirmed.sum() >= LEAST_WITNESSES and agreed and unseen[confirmed] @ worth[confirmed] >= LEAST_PROOF:
        return Mapping.of(seeds[winner].reshape(6, 6))
    return None


def _fit_to_one(places: Floats) -> Mapping | None:
    """Any two straight walks map onto each other, early or late. One that winds, and fits only in step, is proof."""
    if len(places) < LONE_WITNESS_ROWS:
        return None
    out_of_step = np.hstack([places[CONTROL_SHIFT_ROWS:, _FIRST], places[:-CONTROL_SHIFT_ROWS, _SECOND]])
    mapping, control = (Mapping.of(_products(rows).sum(axis=0)) for rows in (places, out_of_step))
    odds = mapping.odds(places[:, _FIRST], places[:, _SECOND]).mean()
    lead = odds - control.odds(out_of_step[:, _FIRST], out_of_step[:, _SECOND]).mean()
    return mapping if odds > LONE_WITNESS_ODDS and lead > LONE_WITNESS_LEAD else None


def _products(places: Floats) -> Floats:
    """Each row times itself. Far people's places are large and rough, and so count for less."""
    return places[:, :, None] * places[:, None] / (places[:, 2] * places[:, 5])[:, None, None]
