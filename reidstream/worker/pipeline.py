"""The way of a frame through a worker: look for change, detect, track, describe, report."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.settings.networks import DetectorSettings
from reidstream.wire.sightings import Sightings
from reidstream.worker import rota
from reidstream.worker.attention import Attention, Region, Target
from reidstream.worker.background import Background
from reidstream.worker.detector import Detector, suppressed
from reidstream.worker.frame import Frame
from reidstream.worker.glance import Detections, colour_grids, visible_cells
from reidstream.worker.sampler import Sampler
from reidstream.worker.tracker import Track, Tracker

STEP_SECONDS = 0.135  # The least time between two looks,
WATCH_SECONDS = 0.26  # and the most, unless the last one was costly.
BUSY_WATCH_SECONDS = 0.52  # While people are in view, whose own looks come at least this often.
PIXELS_A_SECOND, LONGEST_STEP_SECONDS = 500_000, 0.35  # Shown to the detector.
EARLY_SECONDS = 0.15  # A track that is nearly due is looked at with the others.
REPORT_SECONDS = 0.2
MARK_SECONDS = 0.7


class Pipeline:
    def __init__(
        self,
        features: Sequence[str],
        embedder: bytes | None,
        *,
        detector: DetectorSettings | None = None,
        ignore: Sequence[tuple[float, float, float, float]] = (),
        thumbnails: bool = False,
    ) -> None:
        self._detector = Detector(detector)
        self._sampler = Sampler(features, embedder, thumbnails)
        self._tracker = Tracker()
        self._ignored = ignore
        self.next_look = -np.inf  # Frames before this time are skipped, so a source need not decode them.
        self._skipped: Frame | None = None  # The latest frame, unless it was looked at.
        self._reported_at = -np.inf
        self._report = Sightings(0, (1, 1))
        self._start_afresh((1, 1))

    def feed(self, frame: Frame) -> Sightings | None:
        """Take a frame, and return a report when one is due. Most frames are skipped at no cost."""
        self._report.time = frame.time
        self._skipped = frame if frame.time < self.next_look else None
        if self._skipped:
            return None
        if frame.size != self._report.size:
            self._end(self._tracker.retire_all())
            self._start_afresh(frame.size)
        self._step(frame)
        news = self._report.points or self._report.ended
        due = frame.time - self._reported_at >= (REPORT_SECONDS if news else MARK_SECONDS)
        return self._take_report() if due else None

    def flush(self) -> Sightings | None:
        """End every track, because the source has ended or been lost."""
        if self._skipped and self._skipped.size == self._report.size and self._tracker.tracks:
            self._step(self._skipped, last=True)  # Or those in view would seem to have left before the end.
        self._skipped = None
        self._end(self._tracker.retire_all())
        return self._take_report() if self.next_look > -np.inf else None

    def _start_afresh(self, size: tuple[int, int]) -> None:
        self._report.size = size
        self._background, self._attention, self._alarms = Background(*size), Attention(*size), rota.Alarms(*size)

    def _step(self, frame: Frame, *, last: bool = False) -> None:
        tracker, motion, now = self._tracker, self._tracker.motion, frame.time
        before = motion.boxes
        tracker.predict(now)
        boxes, people = motion.boxes, [not track.scenery for track in tracker.tracks]
        swept = np.hstack([np.minimum(before, boxes)[:, :2], np.maximum(before, boxes)[:, 2:]])
        explained = (swept + 0.1 * motion.heights[:, None] * (-1, -1, 1, 1))[people]
        changes = self._background.changes(frame.grey(*self._background.size), explained)
        due = [last or rota.next_look(track) <= now + EARLY_SECONDS for track in tracker.tracks]
        targets = [
            Target(box, doubt, track.tangled, is_due)
            for track, box, doubt, is_due in zip(
                tracker.tracks, boxes.tolist(), motion.doubts.tolist(), due, strict=True
            )
            if is_due or not track.scenery
        ]
        regions = self._attention.regions(now, targets, self._alarms.worth_a_look(now, changes))
        looked_at = list(compress(tracker.tracks, due))
        if regions:
            self._look(frame, regions)
        for track in looked_at:
            track.looked = now
        self._end(tracker.retire(*frame.size))
        self._background.learn(now, motion.boxes[[track.believed for track in tracker.tracks]])
        rest = min(sum(region.cost for region in regions) / PIXELS_A_SECOND, LONGEST_STEP_SECONDS)
        watch = BUSY_WATCH_SECONDS if any(people) else WATCH_SECONDS
        wanted = min([now + watch, *map(rota.next_look, tracker.tracks)])
        self.next_look = max(wanted, now + STEP_SECONDS, now + rest)

    def _look(self, frame: Frame, regions: list[Region]) -> None:
        image = frame.scaled(*frame.size)
        if not len(found := self._detect(image, regions)):
            return
        boxes, scores = found[:, :4], found[:, 4]
        scenery, is_still = self._background.is_scenery(boxes), self._background.is_still
        detections = Detections(boxes, scores, colour_grids(image, boxes), visible_cells(boxes), scenery, is_still)
        seen = [track for track in self._tracker.update(frame.number, frame.size, detections) if track.believed]
        self._report.samples += self._sampler.sample(image, seen)
        for track in seen:
            self._attention.notice(track.box)
            if track.unsent[0].time == track.since:
                self._alarms.found_people(np.array([point.box for point in track.unsent]))
            self._report.points += track.unsent
            track.unsent = []

    def _detect(self, image: Image, regions: list[Region]) -> Floats:
        height, width = image.shape[:2]
        if self._detector.whole_frames:
            found = self._detector.detect(image)
        else:
            found = np.vstack([self._search(image, region) for region in regions])
            found = suppressed(found) if len(regions) > 1 else found
        found[:, :4] = found[:, :4].clip(0, (width, height, width, height))
        wanted = (found[:, 2] - found[:, 0] >= 2) & (found[:, 3] - found[:, 1] >= 8)
        for left, top, right, bottom in self._ignored:
            x, y = (found[:, 0] + found[:, 2]) / 2 / width, (found[:, 1] + found[:, 3]) / 2 / height
            wanted &= (x < left) | (x > right) | (y < top) | (y > bottom)
        return found[wanted]

    def _search(self, image: Image, region: Region) -> Floats:
        height, width = image.shape[:2]
        across, down = region.input_size
        left, right = _widened(region.left, region.right, across / region.scale, width)
        top, bottom = _widened(region.top, region.bottom, down / region.scale, height)
        found = self._detector.detect(image[top:bottom, left:right], (across, down))
        found[:, :4] += (left, top, left, top)
        x, y = (found[:, 0] + found[:, 2]) / 2, (found[:, 1] + found[:, 3]) / 2
        return found[(region.left <= x) & (x < region.right) & (region.top <= y) & (y < region.bottom)]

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
