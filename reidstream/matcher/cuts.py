"""Finds where a track jumped from one person to another."""

from bisect import bisect_left
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from reidstream.matcher.association import Association
from reidstream.matcher.gallery import Gallery, Person
from reidstream.matcher.overlaps import Overlaps
from reidstream.matcher.track import Track, seen_together

REACH_SECONDS = 15.0
JOINT_ODDS = -2.5  # Two people who meet are on one spot too, so at a joint an unbroken path says this much less.
LEAST_WEIGHT = 0.8  # Of the samples on either side.
CUT_ODDS = 1.0
PLAIN_SIMILARITY = 0.45  # A track is not suspected while its two parts are more alike than this,
CLEAR_LEAD = 0.1  # and more alike by this much than the later part is to anyone nearby.
STRAYING_SECONDS = 2.0
LEAST_CLAIM = 0.0
HANDOVER_SECONDS = 3.0
LONGEST_OVERRUN_SECONDS = 5.0  # Of a track that has left, whose end can be ignored but no longer corrected.


class Cut(NamedTuple):
    track: Track
    time: float


class Cutter:
    def __init__(self, gallery: Gallery, overlaps: Overlaps, association: Association) -> None:
        self._gallery, self._overlaps, self._association = gallery, overlaps, association

    def find(self, track: Track, nearby: Sequence[Person]) -> list[Cut]:
        """Where to cut the track, and with it any other that it changed places with. Usually nowhere."""
        if track.pinned or not (joints := _joints(track)):
            return []
        rest = [other for other in self._gallery.people[track.person].tracks if other is not track]
        others = [person for person in nearby if person.number != track.person]
        best_gain, best = CUT_ODDS, []
        for time in self._suspects(track, joints, rest, others):
            head, tail = track.split(time)
            before = [*rest, head]
            staying = self._association.weigh([tail], before).odds + JOINT_ODDS
            likely = self._association.likely([tail], others, staying)
            for gain, cuts in [(0, []), *(self._joining(tail, before, person, time) for person, _ in likely)]:
                if gain - staying > best_gain:
                    best_gain, best = gain - staying, [Cut(track, time), *cuts]
        return best

    def find_overrun(self, track: Track, candidates: Sequence[Person]) -> Cut | None:
        """Where to cut another track that keeps this one from its person only by having run on with someone else."""
        weigh, own = self._association.weigh, self._gallery.people.get(track.person)
        ours = own.tracks if own else [track]
        best_gain, best = CUT_ODDS, None
        rivals = [person for person in candidates if len(_blockers(person, track)) == 1]
        for person, appearance in self._association.likely([track], [p for p in rivals if p is not own], 0):
            blockers = _blockers(person, track)
            if appearance < LEAST_CLAIM or (time := _handover(blockers[0], track)) is None:
                continue
            head, tail = blockers[0].split(time)
            theirs = [other for other in person.tracks if other is not blockers[0]] + [head]
            rest = [other for other in ours if other is not track]
            joining = max(weigh([track], theirs).odds - weigh([track], rest).odds, weigh(ours, theirs).odds)
            gain = joining - max(weigh([tail], theirs).odds + JOINT_ODDS, 0)
            if gain > best_gain:
                best_gain, best = gain, Cut(blockers[0], time)
        return best

    def _suspects(self, track: Track, joints: dict[int, float], rest: list[Track], others: list[Person]) -> list[float]:
        """A quick look at all the joints at once, so that few need weighing in full."""
        looks = self._gallery.looks
        weights = np.array([glimpse.weight for glimpse in track.glimpses], np.float32)
        later = (np.arange(len(weights)) >= np.array(list(joints))[:, None]) * weights
        sums, totals = later @ [glimpse.code for glimpse in track.glimpses], later.sum(axis=1, keepdims=True)
        tails = looks.directions(sums / totals, track)
        heads = looks.directions((track.weight * track.code - sums) / (track.weight - totals), track)
        alike = (heads * tails).sum(axis=1)
        rivals = [self._gallery.look(person).vector for person in others]
        rival = (tails @ np.transpose(rivals)).max(axis=1) if others else 0
        suspicion = np.maximum(rival + CLEAR_LEAD, PLAIN_SIMILARITY) - alike
        if suspicion.max() <= 0 and not self._strays(track, rest):
            return []
        # A jump shows best where both sides have many samples.
        contrast = (1 - alike) / (1 / totals + 1 / (track.weight - totals))[:, 0]
        times = list(joints.values())
        return [times[index] for index in dict.fromkeys([contrast.argmax(), suspicion.argmax()])]

    def _strays(self, track: Track, rest: list[Track]) -> bool:
        """Whether it has lately been somewhere else than its person is in another camera."""
        since = track.seen - STRAYING_SECONDS
        beside = [t for t in rest if t.seen > since and self._overlaps.overlap(t.camera, track.camera)]
        return any(self._overlaps.odds(track, other, since) < 0 for other in beside)

    def _joining(self, tail: Track, before: list[Track], person: Person, time: float) -> tuple[float, list[Cut]]:
        """What the tail is worth with another person, whose own track may have to be cut to take its place."""
        weigh = self._association.weigh
        blockers = _blockers(person, tail)
        if not blockers:
            return weigh([tail], person.tracks).odds, []
        other = blockers[0]
        other_time = min(_joints(other).values(), key=lambda joint: abs(joint - time), default=inf)
        if len(blockers) > 1 or other.pinned or not other.live or abs(other_time - time) > 1:
            return -inf, []
        other_head, other_tail = other.split(other_time)
        theirs = [t for t in person.tracks if t is not other] + [other_head]
        swapped = max(weigh([other_tail], before).odds, 0)
        staying = max(weigh([other_tail], theirs).odds + JOINT_ODDS, 0)
        return weigh([tail], theirs).odds + swapped - staying, [Cut(other, other_time)]


def _blockers(person: Person, track: Track) -> list[Track]:
    return [other for other in person.tracks if seen_together(other, track)]


def _handover(old: Track, new: Track) -> float | None:
    """The joint at which `old` may have lost the person on whom `new` then began."""
    if old.pinned or (not old.live and old.seen - new.since > LONGEST_OVERRUN_SECONDS):
        return None
    earliest = max(new.since - HANDOVER_SECONDS, old.glimpses[0].sample.time) if old.glimpses else inf
    joints = [joint for joint in old.joints if earliest <= joint.time <= new.since]
    return max(joints, key=lambda joint: joint.doubt + 0.2 * joint.time).time if joints else None


def _joints(track: Track) -> dict[int, float]:
    """By the index of the next glimpse: the most doubtful joint before it, if both sides have enough samples."""
    times = [glimpse.sample.time for glimpse in track.glimpses]
    doubts: dict[int, tuple[float, float]] = {}
    for joint in track.joints[bisect_left(track.joints, (track.seen - REACH_SECONDS,)) :]:
        index = bisect_left(times, joint.time + 1e-6)
        doubts[index] = max(doubts.get(index, (-inf, 0)), (joint.doubt, joint.time))
    joints, after = {}, 0.0
    for index in range(len(times) - 1, 0, -1):
        after += track.glimpses[index].weight
        if index in doubts and LEAST_WEIGHT <= after <= track.weight - LEAST_WEIGHT:
            joints[index] = doubts[index][1]
    return joints
