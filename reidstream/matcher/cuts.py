"""Finds where a track jumped from one person to another."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from reidstream.matcher.association import Association
from reidstream.matcher.gallery import Gallery, Person
from reidstream.matcher.track import LONGEST_STEP_SECONDS, Track, shared_seconds

REACH_SECONDS = 12.0
TRACKER_ODDS = 3.0  # What the tracker's own opinion is worth where it had reason to doubt.
LEAST_WEIGHT = 0.8  # Of the samples on either side.
CUT_ODDS = 1.0


class Cut(NamedTuple):
    track: Track
    time: float


def find_cuts(track: Track, gallery: Gallery, association: Association, nearby: Sequence[Person]) -> list[Cut]:
    """Where to cut the track, and with it any other that it changed places with. Usually nowhere."""
    if track.pinned:
        return []
    rest = [other for other in gallery.people[track.person].tracks if other is not track]
    best_gain, best = CUT_ODDS, []
    for time in joints(track):
        head, tail = track.split(time)
        before = [*rest, head]
        staying = association.weigh([tail], before).odds + TRACKER_ODDS
        if -staying > best_gain:
            best_gain, best = -staying, [Cut(track, time)]
        for person in nearby:
            if person.number == track.person:
                continue
            gain, cuts = _joining(tail, before, person, time, association)
            if gain - staying > best_gain:
                best_gain, best = gain - staying, [Cut(track, time), *cuts]
    return best


def joints(track: Track) -> list[float]:
    """Times at which the tracker may have erred, with enough samples on either side to tell."""
    times, after = [], 0.0
    for earlier, later in reversed(list(pairwise(track.glimpses))):
        after += later.weight
        if later.sample.time < track.seen - REACH_SECONDS or track.weight - after < LEAST_WEIGHT:
            break
        if after >= LEAST_WEIGHT and (time := _weakest_link(track, earlier.sample.time, later.sample.time)) is not None:
            times.append(time)
    return times


def _weakest_link(track: Track, start: float, end: float) -> float | None:
    first, last = (bisect_left(track.points, time, key=lambda point: point.time) for time in (start, end))
    doubts = [
        (after.time - before.time - min(before.score, after.score), before.time)
        for before, after in pairwise(track.points[first : last + 1])
        if before.tangled or after.tangled or after.time - before.time > LONGEST_STEP_SECONDS
    ]
    return max(doubts)[1] if doubts else None


def _joining(
    tail: Track, before: list[Track], person: Person, time: float, association: Association
) -> tuple[float, list[Cut]]:
    """What the tail is worth with another person, whose own track may have to be cut to take its place."""
    blockers = [t for t in person.tracks if t.camera == tail.camera and shared_seconds(t, tail) > 0.3]
    if not blockers:
        return association.weigh([tail], person.tracks).odds, []
    other = blockers[0]
    times = [joint for joint in joints(other) if abs(joint - time) < 1]
    if len(blockers) > 1 or other.pinned or not other.live or not times:
        return -99, []
    other_time = min(times, key=lambda joint: abs(joint - time))
    other_head, other_tail = other.split(other_time)
    theirs = [t for t in person.tracks if t is not other] + [other_head]
    swapped = max(association.weigh([other_tail], before).odds, 0)
    staying = association.weigh([other_tail], theirs).odds + TRACKER_ODDS
    return association.weigh([tail], theirs).odds + swapped - staying, [Cut(other, other_time)]
