"""What the camera's picture usually looks like, and what has just changed in it."""

from collections.abc import Sequence
from math import sqrt

import cv2
import numpy as np

from reidstream.arrays import Flags, Floats, Image
from reidstream.worker.pictures import cut_out

AREA = 192 * 144  # Of the small grey picture that all this works on.
MEMORY_SECONDS = 10.0
MEMORY_UNDER_PEOPLE_SECONDS = 600.0
SAME_CORRELATION = 0.95
LEAST_CHANGED_PIXELS = 6


class Background:
    def __init__(self, width: int, height: int) -> None:
        self._scale = min(1, (AREA / (width * height)) ** 0.5)
        self.size = max(1, round(width * self._scale)), max(1, round(height * self._scale))
        self._latest: Image = np.zeros(self.size[::-1], np.uint8)
        self._previous = self._latest
        self._usual: Floats | None = None
        self._learned_at = 0.0

    def changes(self, grey: Image, explained: Floats) -> Floats:
        """Take the next picture. Return boxes around what changed in it, outside the `explained` boxes."""
        previous = self._previous = self._latest
        self._latest = grey
        mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        gain = mean / max(cv2.mean(previous)[0], 1)  # So that a swing of exposure is no change.
        difference = cv2.absdiff(grey, cv2.convertScaleAbs(previous, alpha=gain))
        changed = np.asarray(cv2.threshold(difference, max(4, spread / 4), 1, cv2.THRESH_BINARY)[1], np.uint8)
        for box in (explained * self._scale).tolist():
            cut_out(changed, *box)[:] = 0
        if cv2.countNonZero(changed) < LEAST_CHANGED_PIXELS:
            return np.empty((0, 4))
        dense = cv2.boxFilter(changed, -1, (3, 5), normalize=False) >= LEAST_CHANGED_PIXELS
        outlines, _ = cv2.findContours(dense.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        blobs = np.array([cv2.boundingRect(outline) for outline in outlines], float).reshape(-1, 4)
        blobs[:, 2:] += blobs[:, :2]
        blobs /= self._scale
        return blobs

    def is_scenery(self, boxes: Floats) -> Flags:
        """Whether each box shows what has always been there: a poster, a mannequin, a coat on a hook."""
        usual = self._usual
        return np.array([usual is not None and self._resembles(usual, box) for box in boxes.tolist()], bool)

    def is_still(self, box: Sequence[float]) -> bool:
        """Whether the box shows what it did in the picture before."""
        return self._resembles(self._previous, box)

    def learn(self, time: float, people: Floats) -> None:
        """Blend the latest picture into the usual one, but hardly at all where people are."""
        if self._usual is None:
            self._usual, self._learned_at = self._latest.astype(np.float32), time
        elif (seconds := time - self._learned_at) >= 1:
            rates = np.full(self._usual.shape, -np.expm1(-seconds / MEMORY_SECONDS), np.float32)
            for box in (people * self._scale).tolist():
                cut_out(rates, *box)[:] = -np.expm1(-seconds / MEMORY_UNDER_PEOPLE_SECONDS)
            self._usual += rates * (self._latest - self._usual)
            self._learned_at = time

    def _resembles(self, other: Image | Floats, box: Sequence[float]) -> bool:
        corners = [side * self._scale for side in box]
        now, then = cut_out(self._latest, *corners).astype(np.float32), cut_out(other, *corners).astype(np.float32)
        now, then = (now - cv2.mean(now)[0]).ravel(), (then - cv2.mean(then)[0]).ravel()
        return float(now @ then) > SAME_CORRELATION * sqrt(float(now @ now) * float(then @ then))
