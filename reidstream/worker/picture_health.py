"""Notices a camera that delivers frames but shows nothing: black, covered or frozen."""

import math

import cv2
import numpy as np

from reidstream.arrays import Image
from reidstream.wire.messages import Fault
from reidstream.worker.frame import Frame

LOOK_SECONDS = 1
GRID = (160, 90)
# All in levels of 255. A caption may take the few percent of the picture that the percentiles leave out.
BLACK_BELOW = 32
FLAT_WITHIN = 12
STILL_WITHIN = 5  # Encoding one picture over and over moves its pixels by up to 4; a sensor's noise, by 10 or more.

ADVICE: dict[Fault, str] = {
    "black": "the picture is black; check the lens cap, the lighting and the night mode",
    "covered": "the picture has no detail; the lens may be covered, fogged or dazzled",
    "frozen": "the picture has stopped changing; restart the camera or its recorder",
}


class PictureHealth:
    """Pure: frames and their times in, a verdict out. A patience of 0 turns its check off."""

    def __init__(self, blank_seconds: float, frozen_seconds: float) -> None:
        self._blank_seconds, self._frozen_seconds = blank_seconds, frozen_seconds
        self.reset()

    def reset(self) -> None:
        self._looked_at = -math.inf
        self._blank_since: float | None = None
        self._still: tuple[float, Image] | None = None  # Since when the picture has looked like this.
        self._fault: Fault | None = None

    def see(self, frame: Frame) -> Fault | None:
        if frame.time - self._looked_at < LOOK_SECONDS:
            return self._fault
        self._looked_at = now = frame.time
        luma = _luma(frame)
        if not (self._still and cv2.norm(self._still[1], luma, cv2.NORM_INF) <= STILL_WITHIN):
            self._still = (now, luma)
        if blank := _blankness(luma):
            self._blank_since = now if self._blank_since is None else self._blank_since
            self._fault = blank if 0 < self._blank_seconds <= now - self._blank_since else None
        else:
            self._blank_since = None
            self._fault = "frozen" if 0 < self._frozen_seconds <= now - self._still[0] else None
        return self._fault


def judge_one(frame: Frame) -> Fault | None:
    """What a single frame can tell."""
    return _blankness(_luma(frame))


def _luma(frame: Frame) -> Image:
    """Single pixels on a grid. Averaging would hide the sensor's noise, which is what tells still from frozen."""
    return np.asarray(cv2.resize(frame.grey(*frame.size), GRID, interpolation=cv2.INTER_NEAREST), np.uint8)


def _blankness(luma: Image) -> Fault | None:
    shares = np.bincount(luma.ravel(), minlength=256).cumsum() / luma.size
    dark, bright = shares.searchsorted((0.02, 0.98))
    if bright - dark > FLAT_WITHIN:
        return None
    return "black" if bright < BLACK_BELOW else "covered"
