"""Choose the few crops of each track that are worth describing, and describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from reidstream.appearance import Describer
from reidstream.arrays import Image
from reidstream.wire.sightings import Sample
from reidstream.worker.pictures import cut_out, resized
from reidstream.worker.tracker import Track

NEW_SAMPLES = 3  # A new track gets this many good samples quickly, and one that may have changed person one more.
QUICK_SECONDS, AFTER_JOINT_SECONDS = 0.25, 0.45
SLOWING, SLOWEST_SECONDS = 3.0, 4.0
LONGEST_WAIT_SECONDS = 5.0
GOOD_QUALITY = 0.6
THUMBNAIL_HEIGHT = 128
GREY_TINT = 2.0  # Below this spread of the differences between channels, a picture has no colour.


@dataclass(slots=True)
class _Schedule:
    joints: int
    owed: float = NEW_SAMPLES
    last: float = -np.inf
    wait: float = QUICK_SECONDS
    best: float = 0


def is_grey(image: Image) -> bool:
    """Night pictures are sometimes tinted, so ask whether the channels are all one line's function of green."""
    step = max(1, image.shape[0] // 32)
    spread = np.cov(image[::step, ::step].reshape(-1, 3).T, bias=True)
    return bool(np.linalg.eigvalsh(spread)[1] < (GREY_TINT / 2) ** 2)


class Sampler:
    def __init__(self, features: Sequence[str], embedder: bytes | None, thumbnails: bool) -> None:
        self._describer = Describer(features, embedder)
        self._thumbnails = thumbnails
        self._schedules: dict[int, _Schedule] = {}
        self._grey, self._grey_checked_at = False, -np.inf

    def sample(self, image: Image, tracks: list[Track]) -> list[Sample]:
        """Describe those of the tracks just seen whose turn it is."""
        rated = [(track, _quality(track, image)) for track in tracks]
        chosen = [(track, quality) for track, quality in rated if self._take_turn(track, quality)]
        if not chosen:
            return []
        time = tracks[0].seen
        if time - self._grey_checked_at >= 1:
            self._grey, self._grey_checked_at = is_grey(image), time
        crops = [cut_out(image, *track.box) for track, _ in chosen]
        descriptors = self._describer.describe(crops).astype("<f2")
        return [
            Sample(track.number, time, descriptor.tobytes(), quality, self._grey, self._thumbnail(crop))
            for (track, quality), descriptor, crop in zip(chosen, descriptors, crops, strict=True)
        ]

    def forget(self, track: Track) -> None:
        self._schedules.pop(track.number, None)

    def _take_turn(self, track: Track, quality: float) -> bool:
        schedule = self._schedules.setdefault(track.number, _Schedule(track.joints))
        if track.joints != schedule.joints:
            schedule.joints, schedule.owed, schedule.wait = track.joints, max(schedule.owed, 1), AFTER_JOINT_SECONDS
        # A poor view is better than none, so the standard is the best that this track has offered.
        shortfall = max(min(GOOD_QUALITY, 0.9 * schedule.best) / max(quality, 0.01), 1)
        if track.seen - schedule.last < min(schedule.wait * shortfall**2, LONGEST_WAIT_SECONDS):
            return False
        schedule.last, schedule.best = track.seen, max(schedule.best, quality)
        schedule.owed -= 1 if quality >= GOOD_QUALITY else 0.5
        if schedule.owed <= 0:
            schedule.wait = min(SLOWING * schedule.wait, SLOWEST_SECONDS)
        return True

    def _thumbnail(self, crop: Image) -> bytes | None:
        if not self._thumbnails:
            return None
        width = min(max(1, THUMBNAIL_HEIGHT * crop.shape[1] // crop.shape[0]), THUMBNAIL_HEIGHT)
        return cv2.imencode(".jpg", resized(crop, width, THUMBNAIL_HEIGHT), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _quality(track: Track, image: Image) -> float:
    point = track.unsent[-1]
    left, top, right, bottom = point.box
    margin = 0.02 * (bottom - top)
    cut_off = left < margin or right > image.shape[1] - margin or bottom > image.shape[0] - margin
    return min(point.score / 0.75, 1) * track.in_view**2 * (0.7 if track.tangled else 1) * (0.55 if cut_off else 1)
