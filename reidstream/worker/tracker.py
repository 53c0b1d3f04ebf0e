"""Follow people inside one camera, by motion and colour. Pure: detections and times in, tracks out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot

import lap
import numpy as np

from reidstream.arrays import Floats, Ints
from reidstream.boxes import areas, at_side, overlaps, shared_areas
from reidstream.wire.sightings import MOST_PEOPLE, Corners, Point
from reidstream.worker.glance import Detections, colour_differences
from reidstream.worker.motion import Motion

START_SCORE = 0.33
PART_START_SCORE = 0.65  # For a box inside another, which is usually a part of the same person.
# A track is believed once its scores, each less what any blur can reach, add up to this.
SURE_EVIDENCE = 0.6
IDLE_SCORE = 0.31
# More is asked of what is tiny, since an enlarged pigeon passes for a person more easily, and of what is still, since
# a second look at a chair only repeats the first. A chair is no scenery yet if someone hid it in the first frame.
TINY_PIXELS, SUSPECT_IDLE_SCORE = 40, 0.64
SCENERY_DOUBT, MOST_DOUBT = 0.15, 2.0  # What each look as scenery takes from that sum, and the most that all can.

# Costs, in nats.
MOST_COST = 10.5  # Beyond it, a detection is someone else.
COLOUR_WEIGHT = 14.0
USUAL_COLOUR_DIFFERENCE = 0.4
MOST_COLOUR_COST = 3.0
SCORE_WEIGHT = 4.0
SCENERY_COST = 4.0
UNSURE_COST, UNSURE_SLACK = 4.0, 0.5
ALONE_BONUS = 6.0  # For a track that was found at its last look with nobody near, and so has few to be mistaken for.

COLOUR_MEMORY = 0.25
TANGLED_SHARE = 0.4
LOST_SECONDS = 0.7
ENTERING_SECONDS = 1.2
STRIDE = 0.3  # Whoever stays within this many body heights is at rest.

# Seconds without being found before a track ends,
UNSURE_PATIENCE = 0.25  # if not yet believed,
LEAVING_PATIENCE = 0.5  # if it was walking out of the picture,
PATIENCE = 1.5  # if it is a person's,
SCENERY_PATIENCE = 15.0  # and if it is a mannequin's, which is followed so as never to be taken for someone new.
GHOST_SECONDS = 6.0  # A believed track that shows only scenery for this long has been left on a mannequin,
SETTLED_SECONDS = 30.0  # unless it is someone who walked there, and had rested for this long before they faded in.
MOST_UNSENT = 32


@dataclass(slots=True)
class Track:
    number: int
    since: float
    colours: Floats
    box: Corners
    resting_at: Corners
    resting_since: float
    seen: float
    looked: float  # When its place was last searched.
    lively: float  # When it last did not look like scenery.
    evidence: float = 0
    in_view: float = 1  # The share of the body that nobody hid when it was last seen.
    joints: int = 0  # How often it may have changed person: it was lost, tangled or at the picture's side.
    tangled: bool = False
    at_risk: bool = False
    unsent: list[Point] = field(default_factory=list)

    @property
    def believed(self) -> bool:
        return self.evidence >= SURE_EVIDENCE

    @property
    def alone(self) -> bool:
        """At the picture's side a newcomer may be about to take its place, unless it is the newcomer."""
        return not (self.tangled if self.seen - self.since < ENTERING_SECONDS else self.at_risk)

    @property
    def scenery(self) -> bool:
        return self.evidence < -SURE_EVIDENCE / 2 and self.lively < self.seen

    @property
    def ghost(self) -> bool:
        settled = self.resting_since > self.since and self.lively - self.resting_since > SETTLED_SECONDS
        return self.believed and self.seen - self.lively > GHOST_SECONDS and not settled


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

    def update(self, frame: int, size: tuple[int, int], found: Detections) -> list[Track]:
        """Continue and start tracks with what was found at the predicted time. Returns the tracks that were seen."""
        in_view = found.visible.mean(axis=1)
        roughness = 2 + 2 * np.maximum(0.75 - found.scores, 0) - in_view
        owners = self._assign(found, roughness)
        matched = owners >= 0
        self.motion.correct(owners[matched], found.boxes[matched], roughness[matched])
        self._start_tracks(found, owners)

        tangled = _tangled(self.motion.boxes, [track.believed for track in self.tracks])
        seen = []
        details = zip(owners.tolist(), found.boxes.tolist(), found.scores.tolist(), in_view.tolist(), strict=True)
        for column, (row, (left, top, right, bottom), score, share) in enumerate(details):
            if row >= 0:
                seen.append(track := self.tracks[row])
                track.in_view = share
                track.colours += (
                    COLOUR_MEMORY * found.visible[column, :, None] * (found.colours[column] - track.colours)
                )
                point = Point(track.number, frame, self._time, (left, top, right, bottom), score, tangled[row])
                _follow(track, point, size, found.is_still, scenery=bool(found.scenery[column]))
        return seen

    def retire(self, width: int, height: int) -> list[Track]:
        """Remove and return the tracks that have not been found for too long."""
        kept = []
        for track, (left, top, right, bottom) in zip(self.tracks, self.motion.boxes.tolist(), strict=True):
            if not track.believed:
                patience = SCENERY_PATIENCE if track.scenery else UNSURE_PATIENCE
            else:
                inside = 0 < (left + right) / 2 < width and 0 < (top + bottom) / 2 < height
                patience = PATIENCE if inside else LEAVING_PATIENCE
            kept.append(track.looked - track.seen <= patience and not track.ghost)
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

    def _assign(self, found: Detections, roughness: Floats) -> Ints:
        """For each detection, the row of its track, or -1."""
        if not self.tracks:
            return np.full(len(found.boxes), -1)
        believed = np.array([track.believed for track in self.tracks])[:, None]
        difference = colour_differences(np.array([track.colours for track in self.tracks]), found)
        cost = self.motion.surprise(found.boxes, roughness) + SCORE_WEIGHT * np.maximum(0.7 - found.scores, 0)
        colour = COLOUR_WEIGHT * (difference - USUAL_COLOUR_DIFFERENCE)
        # Against a vivid background, one step changes a box's colours a lot. Only a lost track is held to them.
        held = np.array([track.seen == track.looked for track in self.tracks])
        colour[held] -= 0.75 * np.maximum(colour[held] - MOST_COLOUR_COST, 0)
        cost += colour
        # A new track's box is rough, so it takes more; but only what no believed track wants.
        cost = np.where(believed, cost + SCENERY_COST * found.scenery, UNSURE_COST + cost * UNSURE_SLACK)
        cost[held & [track.believed and track.alone for track in self.tracks]] -= ALONE_BONUS
        if any(still := [track.scenery for track in self.tracks]):
            # However long ago it was last looked at, scenery has not moved.
            boxes = np.array([track.box for track in self.tracks])[still]
            cost[still] = np.where(overlaps(boxes, found.boxes) > 0.5, SCENERY_COST * ~found.scenery + 2, 2 * MOST_COST)
        return np.asarray(lap.lapjv(cost, extend_cost=True, cost_limit=MOST_COST)[2])

    def _start_tracks(self, found: Detections, owners: Ints) -> None:
        for column in np.flatnonzero((owners < 0) & (found.scores > START_SCORE)).tolist():
            box = found.boxes[column : column + 1]
            part = (shared_areas(box, found.boxes[owners >= 0]) > 0.85 * areas(box)).any()
            if len(self.tracks) < MOST_PEOPLE and (not part or found.scores[column] > PART_START_SCORE):
                self._numbers += 1
                owners[column], corners, now = len(self.tracks), tuple(box[0].tolist()), self._time
                colours = found.colours[column].copy()
                self.tracks.append(Track(self._numbers, now, colours, corners, corners, now, now, now, now))
                self.motion.add(box)


def _tangled(boxes: Floats, believed: list[bool]) -> list[bool]:
    """Whether each box overlaps that of a believed track other than its own."""
    shared, sizes = shared_areas(boxes, boxes), areas(boxes)
    overlapping: Ints = (shared > TANGLED_SHARE * np.minimum(sizes[:, None], sizes)) @ np.array(believed, int)
    return [count > own for count, own in zip(overlapping.tolist(), believed, strict=True)]


def _follow(
    track: Track, point: Point, size: tuple[int, int], is_still: Callable[[Corners], bool], *, scenery: bool
) -> None:
    at_risk = point.tangled or at_side(point.box, size)
    was_lost = track.looked > track.seen and point.time - track.seen > LOST_SECONDS
    track.joints += (track.at_risk and not at_risk) or was_lost
    track.box, track.tangled, track.at_risk = point.box, point.tangled, at_risk
    track.seen = track.looked = point.time
    if not scenery:
        track.lively = point.time
    if not track.believed:
        idle = SUSPECT_IDLE_SCORE if point.box[3] - point.box[1] < TINY_PIXELS or is_still(point.box) else IDLE_SCORE
        track.evidence = max(track.evidence + (-SCENERY_DOUBT if scenery else point.score - idle), -MOST_DOUBT)
    now, before = point.box, track.resting_at
    moved = hypot(now[0] + now[2] - before[0] - before[2], now[1] + now[3] - before[1] - before[3]) / 2
    if moved > STRIDE * (now[3] - now[1]):
        track.resting_at, track.resting_since = now, point.time
    if track.scenery and point.time - track.lively > GHOST_SECONDS:
        track.unsent.clear()
    track.unsent.append(point)
    del track.unsent[:-MOST_UNSENT]
