"""Weighs whether two sets of tracks are one person: log-odds from appearance, from time and from place."""

from collections.abc import Collection, Sequence
from math import exp, inf, log, log1p, pi
from typing import NamedTuple

from reidstream.matcher.overlaps import Overlaps
from reidstream.matcher.routes import Routes
from reidstream.matcher.track import Track, seen_together, shared_seconds

LATEST_SECONDS = 3.0  # A track follows on from those that were last seen this close to its person's latest.
RETRACE_SECONDS = 12.0  # Beyond this, where someone vanished says no more than the zones do.
ELSEWHERE_ODDS = -2.0  # For being in two cameras at once that show no sign of overlapping.

# Where someone turns up again in the same camera, in body heights.
FIRST_DOUBT = 0.2
DOUBT_GROWTH = 0.3  # A second.
MOMENTUM_SECONDS = 1.5
HEIGHT_DOUBT, STRANGER_HEIGHT_DOUBT = 0.15, 0.35
RUNNING_SPEED = 3.0


class Step(NamedTuple):
    """How a track follows on from an earlier one."""

    time: float
    place: float
    before: Track | None


FIRST_STEP = Step(0, 0, None)


class Context:
    """The evidence that is not appearance.

    A person's tracks form a chain, in which each follows on from an earlier one. Joining two chains is worth the steps
    that it adds less the steps that it breaks, less whatever speaks against any two tracks that were seen at once.
    """

    def __init__(self, routes: Routes, overlaps: Overlaps) -> None:
        self._routes, self._overlaps = routes, overlaps
        self._shared_ground: dict[tuple[int, int, float, int], float] = {}

    def refresh(self) -> None:
        self._shared_ground.clear()

    def exclusive(self, a: Track, b: Track) -> bool:
        if a.number in b.apart or b.number in a.apart:
            return True
        return seen_together(a, b) if a.camera == b.camera else self._routes.is_impossible(a, b)

    def weigh(self, ours: Sequence[Track], theirs: Sequence[Track]) -> tuple[float, float]:
        """The log-odds from time and from place. They are minus infinity when the two cannot be one."""
        time = place = 0.0
        # The latest first, since two people who are not one are most often both in view.
        if any(self.exclusive(a, b) for a in reversed(ours) for b in reversed(theirs)):
            return -inf, -inf
        for a in ours:
            for b in theirs:
                if a.camera != b.camera and (seconds := shared_seconds(a, b)) > 0:
                    if self._overlaps.overlap(a.camera, b.camera):
                        place += min(self._ground_odds(a, b), 0)
                    else:
                        time += (ELSEWHERE_ODDS + self._routes.at_once_odds(a.camera, b.camera)) * min(seconds / 2, 1)
        both = sorted([*ours, *theirs], key=lambda track: track.since)
        last: dict[str, Track] = {}
        last_by_side: tuple[dict[str, Track], ...] = {}, {}
        for track in both:
            own = last_by_side[track in ours]
            if last != own and (joined := _latest(last.values())) != (alone := _latest(own.values())):
                gained, lost = self._best_step(joined, track), self._best_step(alone, track)
                time, place = time + gained.time - lost.time, place + gained.place - lost.place
            last[track.camera] = own[track.camera] = track
        return time, place

    def step(self, tracks: Sequence[Track], track: Track) -> Step:
        """How `track` follows on from those of `tracks` that began no later."""
        last = {other.camera: other for other in tracks if other.since <= track.since and other is not track}
        return self._best_step(_latest(last.values()), track)

    def _best_step(self, earlier: list[Track], track: Track) -> Step:
        steps = [self._step(before, track) for before in earlier]
        return max(steps, key=lambda step: step.time + step.place, default=FIRST_STEP)

    def _step(self, before: Track, after: Track) -> Step:
        overlap = self._overlaps.overlap(before.camera, after.camera)
        time = self._routes.time_odds(before, after, overlap=overlap)
        if before.camera == after.camera and after.since - before.seen < RETRACE_SECONDS:
            place = _retrace_odds(before, after)
        elif overlap and shared_seconds(before, after) > 0:
            place = max(self._ground_odds(before, after), 0)
        else:
            place = self._routes.zone_odds(before, after)
        return Step(time, place, before)

    def _ground_odds(self, a: Track, b: Track) -> float:
        a, b = (a, b) if a.camera < b.camera else (b, a)
        # A long walk side by side changes little in a moment, so its odds are kept for longer.
        key = a.number, b.number, max(a.since, b.since), round(8 * log1p(shared_seconds(a, b)))
        if key not in self._shared_ground:
            self._shared_ground[key] = self._overlaps.odds(a, b)
        return self._shared_ground[key]


def _latest(last: Collection[Track]) -> list[Track]:
    """Of each camera's last track, those after which the person has not been seen elsewhere."""
    if len(last) < 2:
        return list(last)
    horizon = max(track.seen for track in last) - LATEST_SECONDS
    return [track for track in last if track.seen >= horizon]


def _retrace_odds(before: Track, after: Track) -> float:
    """How much likelier someone who vanished is to turn up on that spot than a stranger is."""
    a, b = before.stop.box, after.start.box
    height_before, height_after = max(a[3] - a[1], 1), max(b[3] - b[1], 1)
    height = (height_before + height_after) / 2
    seconds = max(after.since - before.seen, 0)
    moved = [(b[axis] + b[axis + 2] - a[axis] - a[axis + 2]) / 2 / height for axis in (0, 1)]
    carried = MOMENTUM_SECONDS * (1 - exp(-seconds / MOMENTUM_SECONDS)) / height
    across, down = (moved[i] - carried * (before.stop.speed[i] + after.start.speed[i]) / 2 for i in (0, 1))
    doubt = FIRST_DOUBT + DOUBT_GROWTH * seconds**0.7
    here = (1 + (across**2 + (2 * down) ** 2) / (4 * doubt**2)) ** -3 / (pi * doubt**2)
    walkable = max(after.size[0] / height, 2) * max(after.size[1] / height / 3, 1)
    growth = log(height_after / height_before)
    height_doubt = min(HEIGHT_DOUBT + 0.03 * seconds, STRANGER_HEIGHT_DOUBT)
    same_height = log(STRANGER_HEIGHT_DOUBT / height_doubt) - 2 * log1p((growth / height_doubt) ** 2 / 3)
    same_height += 2 * log1p((growth / STRANGER_HEIGHT_DOUBT) ** 2 / 3)
    reachable = abs(moved[0]) + abs(moved[1]) < 1 + RUNNING_SPEED * seconds
    anywhere = min(0.01 + 0.4 * seconds / RETRACE_SECONDS, 0.4) if reachable else 1e-4
    return log((1 - anywhere) * here * walkable * exp(same_height) + anywhere)
