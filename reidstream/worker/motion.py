"""A Kalman filter for many boxes at once, in seconds and body heights."""

import numpy as np

from reidstream.arrays import Flags, Floats, Ints

# Each is given for the middle column, the top, the bottom and the width, which are filtered independently.
JITTER = np.array([0.03, 0.025, 0.04, 0.07])  # Of a good detection, in body heights.
FIRST_SPEED = np.array([0.7, 0.2, 0.3, 0.05])  # Body heights a second.
WANDER = np.array([0.35, 0.1, 0.16, 0.05])  # How much the speed changes in a second.
SLOWING = np.array([0.15, 0.4, 0.4, 3.0])  # A second, so that someone unseen does not drift for ever.
TAILS = 4  # Degrees of freedom of the errors: an occluded edge can be far off.

_TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1], [-0.5, 0, 0.5, 0]])
_FROM_CORNERS = np.linalg.inv(_TO_CORNERS)


class Motion:
    def __init__(self) -> None:
        # Place, speed, the variance of place, their covariance, and the variance of speed.
        self._state = np.empty((5, 0, 4))
        self._measure()

    @property
    def doubts(self) -> Floats:
        """The standard error of each middle column, in body heights."""
        return np.sqrt(self._state[2, :, 0])

    def add(self, boxes: Floats) -> None:
        new = np.zeros((5, len(boxes), 4))
        new[0], new[2], new[4] = boxes @ _FROM_CORNERS, 2 * JITTER**2, FIRST_SPEED**2
        self._state = np.concatenate([self._state, new], axis=1)
        self._measure()

    def keep(self, kept: Flags) -> None:
        self._state = self._state[:, kept]
        self._measure()

    def predict(self, seconds: float) -> None:
        place, speed, of_place, between, of_speed = self._state
        wander, kept = WANDER**2 * seconds, np.exp(-SLOWING * seconds)
        place += speed * seconds
        speed *= kept
        of_place += seconds * (2 * between + seconds * (of_speed + wander / 3))
        between[:] = kept * (between + seconds * (of_speed + wander / 2))
        of_speed[:] = kept**2 * (of_speed + wander)
        self._measure()

    def surprise(self, boxes: Floats, roughness: Floats) -> Floats:
        """For each track and box, minus the log-likelihood; 0 for a perfect fit. `roughness` multiplies the jitter."""
        variance = self._state[2][:, None] + (JITTER * roughness[:, None]) ** 2
        error = (boxes @ _FROM_CORNERS - self._state[0][:, None]) / self.heights[:, None, None]
        each = (TAILS + 1) * np.log1p(error**2 / (TAILS * variance)) + np.log(variance / JITTER**2)
        return np.asarray(each.sum(axis=2) / 2)

    def correct(self, rows: Ints, boxes: Floats, roughness: Floats) -> None:
        place, speed, of_place, between, of_speed = state = self._state[:, rows]
        error = boxes @ _FROM_CORNERS - place
        noise = (JITTER * roughness[:, None]) ** 2
        outlying = (error / self.heights[rows, None]) ** 2 / (of_place + noise)
        variance = of_place + noise * np.maximum(1, (TAILS + outlying) / (TAILS + 1))
        place += of_place / variance * error
        speed += between / variance * error
        of_speed -= between**2 / variance
        between *= 1 - of_place / variance
        of_place *= 1 - of_place / variance
        self._state[:, rows] = state
        self._measure()

    def _measure(self) -> None:
        place = self._state[0]
        np.maximum(place[:, 2], place[:, 1] + 1, out=place[:, 2])
        np.maximum(place[:, 3], 1, out=place[:, 3])
        self.heights: Floats = place[:, 2] - place[:, 1]
        self.boxes: Floats = place @ _TO_CORNERS
