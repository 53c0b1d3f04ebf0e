"""Notices a camera that delivers frames but shows nothing: black, covered or frozen."""

import numpy as np

from reidstream.arrays import Image
from reidstream.wire.messages import Fault
from reidstream.worker.frame import Frame

LOOK_SECONDS = 1
GRID = (160, 90)
# All in levels of 255. A caption may take the few percent of the picture that the percentiles leave out.
BLACK_BELOW = 32
FLAT_WITHIN = 12
STILL_WITHIN = 1

ADVICE: dict[Fault, str] = {
    "black": "the picture is black; check the lens cap, the lighting and the night mode",
    "covered": "the picture has no detail; the lens may be covered, fogged or dazzled",
    "frozen": "the picture has stopped changing; restart the camera or its recorder",
}
_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}


class PictureHealth:
    """Pure: frames and their times in, a verdict out. A patience of 0 turns its check off."""

    def __init__(self, blank_seconds: float, frozen_seconds: float) -> None:
        self._blank_seconds, self._frozen_seconds = blank_seconds, frozen_seconds
        self._looked_at = -float("inf")
        self._blank_since: float | None = None
        self._still: tuple[float, Image] | None = None  # Since when the picture has looked like this.
        self.fault: Fault | None = None

    def see(self, frame: Frame) -> None:
        if frame.time - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at = now = frame.time
        luma = _luma(frame)
        if not (self._still and _alike(self._still[1], luma)):
            self._still = (now, luma)
        blank = _blankness(luma)
        if not blank:
            self._blank_since = None
        elif self._blank_since is None:
            self._blank_since = now
        if self._blank_since is not None:
            self.fault = blank if 0 < self._blank_seconds <= now - self._blank_since else None
        else:
            self.fault = "frozen" if 0 < self._frozen_seconds <= now - self._still[0] else None


def judge_one(frame: Frame) -> Fault | None:
    """What a single frame can tell."""
    return _blankness(_luma(frame))


def _luma(frame: Frame) -> Image:
    """Single pixels on a grid. Averaging would hide the sensor's noise, which is what tells still from frozen."""
    picture = frame.picture
    if picture.format.name in _LUMA_FIRST:
        plane = picture.planes[0]
        pixels = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: picture.height, : picture.width]
    else:
        pixels = np.asarray(picture.to_ndarray(format="gray", threads=1), np.uint8)
    return pixels[:: -(-picture.height // GRID[1]), :: -(-picture.width // GRID[0])].copy()


def _blankness(luma: Image) -> Fault | None:
    shares = np.bincount(luma.ravel(), minlength=256).cumsum() / luma.size
    dark, bright = shares.searchsorted((0.02, 0.98))
    if bright - dark > FLAT_WITHIN:
        return None
    return "black" if bright < BLACK_BELOW else "covered"


def _alike(a: Image, b: Image) -> bool:
    return a.shape == b.shape and int(np.abs(a.astype(np.int16) - b).max()) <= STILL_WITHIN
