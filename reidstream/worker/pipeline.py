"""The way of a frame through a worker: look for change, detect, track, describe, report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.networks import DETECTOR
from reidstream.wire.sightings import MOST_PEOPLE, Sightings
from reidstream.worker.attention import Attention, Region
from reidstream.worker.background import Background
from reidstream.worker.detector import Detector
from reidstream.worker.frame import Frame
from reidstream.worker.glance import Detections, colour_grids, visible_cells
from reidstream.worker.sampler import Sampler
from reidstream.worker.tracker import Track, Tracker

STEP_SECONDS = 0.135  # The least time between two looks while anyone is in view,
IDLE_STEP_SECONDS = 0.27  # and while nobody is.
CALM_SECONDS = 0.38  # How long someone who walks alone may go without a look.
REPORT_SECONDS = 0.25
MARK_SECONDS = 0.7


class Pipeline:
    def __init__(
        self,
        features: Sequence[str],
        embedder: bytes | None,
        *,
        detector: Path = DETECTOR,
        ignore: Sequence[tuple[float, float, float, float]] = (),
        thumbnails: bool = False,
    ) -> None:
        self._detector = Detector(detector)
        self._sampler = Sampler(features, embedder, thumbnails)
        self._tracker = Tracker()
        self._ignored = np.array(ignore, float).reshape(-1, 4)
        self._stepped_at = self._reported_at = -np.inf
        self._report = Sightings(0, (1, 1))
        self._background, self._attention = Background(1, 1), Attention(1, 1)

    @property
    def next_look(self) -> float:
        """Frames before this time are skipped, so a source need not decode them."""
        return self._stepped_at + (STEP_SECONDS if self._tracker.tracks else IDLE_STEP_SECONDS)

    def feed(self, frame: Frame) -> Sightings | None:
        """Take a frame, and return a report when one is due. Most frames are skipped at no cost."""
        self._report.time = frame.time
        if frame.time < self.next_look:
            return None
        self._stepped_at = frame.time
        if frame.size != self._report.size:
            self._end(self._tracker.retire_all())
            self._report.size = frame.size
            self._background, self._attention = Background(*frame.size), Attention(*frame.size)
        self._step(frame)
        news = self._report.points or self._report.ended
        due = frame.time - self._reported_at >= (REPORT_SECONDS if news else MARK_SECONDS)
        return self._take_report() if due else None

    def flush(self) -> Sightings | None:
        """End every track, because the source has ended or been lost."""
        self._end(self._tracker.retire_all())
        return self._take_report() if self._stepped_at > -np.inf else None

    def _step(self, frame: Frame) -> None:
        tracker, motion = self._tracker, self._tracker.motion
        before = motion.boxes
        tracker.predict(frame.time)
        boxes = motion.boxes
        swept = np.hstack([np.minimum(before, boxes)[:, :2], np.maximum(before, boxes)[:, 2:]])
        explained = swept + 0.1 * motion.heights[:, None] * (-1, -1, 1, 1)
        changes = self._background.changes(frame.grey(*self._background.size), explained)
        due = [self._needs_look(track, frame.time) for track in tracker.tracks]
        if regions := self._attention.regions(frame.time, boxes, motion.doubts, due, changes):
            image = frame.scaled(*frame.size)
            tracker.update(frame.number, self._detect(image, regions))
            seen = [track for track in tracker.tracks if track.believed and track.seen == frame.time]
            self._report.samples += self._sampler.sample(image, seen)
            self._attention.notice([track.unsent[-1].box[3] - track.unsent[-1].box[1] for track in seen])
            for track in seen:
                self._report.points += track.unsent
                track.unsent = []
        self._end(tracker.retire(*frame.size))
        self._background.learn(frame.time, motion.boxes[[track.believed for track in tracker.tracks]])

    @staticmethod
    def _needs_look(track: Track, time: float) -> bool:
        return track.tangled or time - track.since < 1 or time - track.seen >= CALM_SECONDS

    def _detect(self, image: Image, regions: list[Region]) -> Detections:
        found = np.vstack([self._search(image, region) for region in regions])[:MOST_PEOPLE]
        if len(self._ignored):
            centres = ((found[:, :2] + found[:, 2:4]) / 2 / image.shape[1::-1])[:, None]
            inside = (centres >= self._ignored[:, :2]) & (centres <= self._ignored[:, 2:])
            found = found[~inside.all(axis=2).any(axis=1)]
        boxes = found[:, :4]
        scenery = self._background.is_scenery(boxes)
        return Detections(boxes, found[:, 4], colour_grids(image, boxes), visible_cells(boxes), scenery)

    def _search(self, image: Image, region: Region) -> Floats:
        height, width = image.shape[:2]
        across, down = region.input_size
        left, right = _widened(region.left, region.right, across / region.scale, width)
        top, bottom = _widened(region.top, region.bottom, down / region.scale, height)
        found = self._detector.detect(image[top:bottom, left:right], (across, down))
        found[:, :4] = (found[:, :4] + (left, top, left, top)).clip(0, (width, height, width, height))
        x, y = (found[:, 0] + found[:, 2]) / 2, (found[:, 1] + found[:, 3]) / 2
        inside = (region.left <= x) & (x < region.right) & (region.top <= y) & (y < region.bottom)
        return found[inside & (found[:, 2:4] - found[:, :2] >= (2, 8)).all(axis=1)]

    def _end(self, tracks: list[Track]) -> None:
        for track in tracks:
            if track.believed:
                self._report.ended.append(track.number)
                self._sampler.forget(track)

    def _take_report(self) -> Sightings:
        report, self._report = self._report, Sightings(self._report.time, self._report.size)
        self._reported_at = report.time
        return report


def _widened(start: float, end: float, length: float, limit: int) -> tuple[int, int]:
    """Spend the room that rounding to the detector's grid leaves on more context, not on stretching."""
    whole = min(max(round(length), round(end - start), 1), limit)
    first = min(max(round((start + end - whole) / 2), 0), limit - whole)
    return first, first + whole
