"""Follow people inside one camera, by motion and colour. Pure: detections and times in, tracks out."""

from dataclasses import dataclass, field

import lap
import numpy as np

from reidstream.arrays import Floats
from reidstream.boxes import areas, shared_areas
from reidstream.wire.sightings import MOST_PEOPLE, Point
from reidstream.worker.glance import Detections, colour_differences
from reidstream.worker.motion import Motion

START_SCORE = 0.45
SURE_SCORES = 1.3  # A track is believed once its scores add up to this.
MOST_COST = 14.0  # Beyond it, a detection is someone else.
COLOUR_WEIGHT = 12.0
USUAL_COLOUR_DIFFERENCE = 0.4
SCORE_WEIGHT = 4.0
SCENERY_COST = 4.0
UNSURE_COST = 2.0
COLOUR_MEMORY = 0.25
UNSURE_PATIENCE = 0.45  # Seconds unseen before a track ends: if not yet believed,
LEAVING_PATIENCE = 0.5  # if it was walking out of the picture,
PATIENCE = 2.0  # and otherwise.
MOST_UNSENT = 32


@dataclass(slots=True)
class Track:
    number: int
    since: float
    colours: Floats
    seen: float = 0
    evidence: float = 0  # The sum of its scores, while it did not look like scenery.
    in_view: float = 1  # The share of the body that nobody hid when it was last seen.
    joints: int = 0  # How often it was lost or tangled with others, and so may have changed person.
    tangled: bool = False
    unsent: list[Point] = field(default_factory=list)

    @property
    def believed(self) -> bool:
        return self.evidence >= SURE_SCORES


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.motion = Motion()
        self._time = 0.0
        self._numbers = 0

    def predict(self, time: float) -> None:
        if self.tracks:
            self.motion.predict(time - self._time)
        self._time = time

    def update(self, frame: int, found: Detections) -> None:
        """Continue and start tracks with what was found at the predicted time."""
        in_view = found.visible.mean(axis=1)
        roughness = 1 + 2 * np.maximum(0.75 - found.scores, 0) + (1 - in_view)
        owners = self._assign(found, roughness)
        matched = np.flatnonzero(owners >= 0)
        self.motion.correct(owners[matched], found.boxes[matched], roughness[matched])
        self._start_tracks(found, owners)

        boxes = self.motion.boxes
        shared = shared_areas(boxes, boxes)
        np.fill_diagonal(shared, 0)
        sizes = areas(boxes)
        tangled = (shared > 0.3 * np.minimum(sizes[:, None], sizes)).any(axis=1)
        for column in np.flatnonzero(owners >= 0).tolist():
            track, score = self.tracks[owners[column]], float(found.scores[column])
            now_tangled = bool(tangled[owners[column]])
            track.joints += (track.tangled and not now_tangled) or self._time - track.seen > 0.7
            track.seen, track.in_view, track.tangled = self._time, float(in_view[column]), now_tangled
            track.evidence += 0 if found.scenery[column] else score
            track.colours += COLOUR_MEMORY * found.visible[column, :, None] * (found.colours[column] - track.colours)
            left, top, right, bottom = found.boxes[column].tolist()
            track.unsent.append(Point(track.number, frame, self._time, (left, top, right, bottom), score, now_tangled))
            del track.unsent[:-MOST_UNSENT]

    def retire(self, width: int, height: int) -> list[Track]:
        """Remove and return the tracks that have been unseen for too long."""
        kept = []
        for track, (left, top, right, bottom) in zip(self.tracks, self.motion.boxes.tolist(), strict=True):
            inside = 0 < (left + right) / 2 < width and 0 < (top + bottom) / 2 < height
            patience = UNSURE_PATIENCE if not track.believed else PATIENCE if inside else LEAVING_PATIENCE
            kept.append(self._time - track.seen <= patience)
        return self._keep(kept)

    def retire_all(self) -> list[Track]:
        return self._keep([False] * len(self.tracks))

    def _keep(self, kept: list[bool]) -> list[Track]:
        if all(kept):
            return []
        gone = [track for track, keep in zip(self.tracks, kept, strict=True) if not keep]
        self.tracks = [track for track, keep in zip(self.tracks, kept, strict=True) if keep]
        self.motion.keep(np.array(kept))
        return gone

    def _assign(self, found: Detections, roughness: Floats) -> np.ndarray:
        """For each detection, the row of its track, or -1."""
        if not self.tracks or not len(found.boxes):
            return np.full(len(found.boxes), -1)
        believed = np.array([track.believed for track in self.tracks])[:, None]
        difference = colour_differences(np.array([track.colours for track in self.tracks]), found)
        cost = self.motion.surprise(found.boxes, roughness) + SCORE_WEIGHT * np.maximum(0.7 - found.scores, 0)
        cost += COLOUR_WEIGHT * (difference - USUAL_COLOUR_DIFFERENCE)
        cost += np.where(believed, SCENERY_COST * found.scenery, UNSURE_COST)
        return np.asarray(lap.lapjv(cost, extend_cost=True, cost_limit=MOST_COST)[2])

    def _start_tracks(self, found: Detections, owners: np.ndarray) -> None:
        for column in np.flatnonzero((owners < 0) & (found.scores > START_SCORE)).tolist():
            box = found.boxes[column : column + 1]
            # A box that lies inside another is usually a part of the same person.
            part = (shared_areas(box, found.boxes[owners >= 0]) > 0.85 * areas(box)).any()
            if len(self.tracks) < MOST_PEOPLE and (not part or found.scores[column] > 0.65):
                self._numbers += 1
                owners[column] = len(self.tracks)
                self.tracks.append(Track(self._numbers, self._time, found.colours[column].copy(), self._time))
                self.motion.add(box)
