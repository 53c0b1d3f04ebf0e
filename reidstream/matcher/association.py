"""Decides whose each track is, and changes its mind when the evidence does."""

from collections.abc import Iterable, Iterator, Sequence
from math import exp, inf, log
from typing import NamedTuple

import lap
import numpy as np

from reidstream.events import Why
from reidstream.matcher.evidence import Context
from reidstream.matcher.gallery import Gallery, Person
from reidstream.matcher.track import Track

MATCH_ODDS = 0.7  # A known person must be this much likelier than all other answers together.
CHANGE_ODDS = 0.4  # And a correction must gain this much, so that ids do not flicker.
FEW_PEOPLE, MOST_CROWD, CROWD_CAUTION = 40, 20, 0.5
PLAUSIBLE_ODDS = -4.0
LEAST_EVICTING_ODDS = -2.0
SECURE_ODDS = 3.5  # A track that would lose this much by any move needs no close watching.
# The most that time and place are expected to add: for someone seen just before or since, and for anyone else.
MOST_CONTEXT_ODDS, MOST_DISTANT_ODDS, DISTANT_SECONDS = 8.0, 4.0, 15.0


class Verdict(NamedTuple):
    odds: float
    why: Why


class Choice(NamedTuple):
    person: Person
    confidence: float
    why: Why


class Answer(NamedTuple):
    choice: Choice | None  # None: nobody we know.
    clearness: float  # The log-odds of this answer against the others.


class Move(NamedTuple):
    """Tracks that should change person. `evicted` are those that must make way, and where to, if not to a new id."""

    gain: float
    tracks: Sequence[Track]
    choice: Choice | None  # None: a new id.
    evicted: Sequence[Track] = ()
    swap: bool = False


NOBODY = Verdict(0, Why(0, 0, 0))
NO_MOVE = Move(-inf, (), None)


class Association:
    def __init__(self, gallery: Gallery, context: Context) -> None:
        self._gallery, self._context = gallery, context

    @property
    def _stranger_odds(self) -> float:
        """For "nobody we know". Among hundreds, the best likeness is more often a look-alike than its odds admit."""
        return CROWD_CAUTION * log(min(max(len(self._gallery.people) / FEW_PEOPLE, 1), MOST_CROWD))

    def weigh(self, ours: Sequence[Track], theirs: Sequence[Track], appearance: float | None = None) -> Verdict:
        """The log-odds that these are one person and not two."""
        if not theirs:
            return NOBODY
        if not ours[0].weight:  # The undescribed end of a track.
            appearance = 0
        elif appearance is None:
            appearance = self._gallery.looks.evidence(
                self._gallery.looks.pooled(ours), self._gallery.looks.pooled(theirs)
            )
        time, place = self._context.weigh(ours, theirs)
        return Verdict(appearance + time + place, Why(appearance, time, place))

    def choose(self, tracks: Sequence[Track], candidates: Sequence[Sequence[Person]]) -> list[Answer]:
        """Assign one camera's new tracks together."""
        verdicts = [
            {person: self.weigh([track], person.tracks, odds) for person, odds in self.likely([track], people, 0)}
            for track, people in zip(tracks, candidates, strict=True)
        ]
        people = list({person: None for row in verdicts for person in row})
        if not people:
            return [Answer(None, inf)] * len(tracks)
        odds = np.array([[max(row[p].odds, -99) if p in row else -99 for p in people] for row in verdicts], float)
        columns = lap.lapjv(-odds, extend_cost=True, cost_limit=0)[1].tolist()
        answers = []
        for row, column in enumerate(columns):
            rivals = [value for other, value in enumerate(odds[row].tolist()) if other not in columns]
            margin = (
                odds[row, column] - _either([self._stranger_odds, *rivals]) if column >= 0 else _either([-99, *rivals])
            )
            if column >= 0 and margin > MATCH_ODDS:
                choice = Choice(people[column], probability(margin), verdicts[row][people[column]].why)
                answers.append(Answer(choice, margin))
            else:
                answers.append(Answer(None, 0 if column >= 0 else -margin))
        return answers

    def reconsider(self, track: Track, candidates: Sequence[Person], *, thorough: bool) -> Move:
        """The best correction that involves this track. It is worth making if it gains CHANGE_ODDS."""
        own = self._gallery.people[track.person]
        others = [person for person in candidates if person is not own]
        moves = [self._best_move([track], own, others)]
        groups = [list(own.tracks)]
        if moves[0].gain > -SECURE_ODDS or thorough:
            # A wrong link is held up by the right ones that were made after it.
            groups += own.tracks[own.tracks.index(track) :], [t for t in own.tracks if t.camera == track.camera]
        for index, group in enumerate(groups):
            if len(group) > 1 and group not in groups[:index]:
                moves.append(self._best_move(group, own, others))
        return max(moves, key=lambda move: move.gain)

    def _best_move(self, group: list[Track], own: Person, others: Sequence[Person]) -> Move:
        rest = [track for track in own.tracks if track not in group]
        if rest and any(track.pinned for track in group):
            return NO_MOVE
        staying = max(self.weigh(group, rest).odds, -99)
        options = [
            option
            for person, appearance in self.likely(group, others, staying)
            if (option := self._option(group, rest, person, appearance))
        ]
        if options:
            best = max(options, key=lambda option: option.gain)
            margin = best.gain - _either([self._stranger_odds, *(other.gain for other in options if other is not best)])
            if margin > 0 and best.choice:
                choice = best.choice._replace(confidence=probability(min(margin, best.gain - staying)))
                return best._replace(gain=best.gain - staying, choice=choice)
            if not rest:
                return Move(min(best.gain, 0), (), None)
        return Move(-staying, group, None) if rest else NO_MOVE

    def _option(self, group: list[Track], rest: list[Track], person: Person, appearance: float) -> Move | None:
        """What the group is worth with this person, after any of their tracks that rule it out have made way."""
        verdict = self.weigh(group, person.tracks, appearance)
        if verdict.odds > -inf:
            return Move(verdict.odds, group, Choice(person, 0, verdict.why))
        if len(group) > 2 or appearance < LEAST_EVICTING_ODDS:
            return None
        blockers = [other for other in person.tracks if any(self._context.exclusive(track, other) for track in group)]
        kept = [track for track in person.tracks if track not in blockers]
        if not kept or any(track.pinned or not track.points for track in blockers):
            return None
        verdict = self.weigh(group, kept)
        if verdict.odds <= 0:
            return None
        swapped = self.weigh(blockers, rest).odds
        gain = verdict.odds - max(self.weigh(blockers, kept).odds, -99) + max(swapped, 0)
        return Move(
            min(gain, verdict.odds + max(swapped, 0)), group, Choice(person, 0, verdict.why), blockers, swapped > 0
        )

    def plausible(self, track: Track, people: Iterable[Person]) -> Iterator[Person]:
        """Those whom a few more samples might make the track's, judged by appearance and one step."""
        for person, appearance in self.likely([track], people, 0):
            before, after = sorted([track, person.tracks[-1]], key=lambda other: other.since)
            step = self._context.step([before], after)
            if appearance + step.time + step.place > PLAUSIBLE_ODDS:
                yield person

    def likely(self, group: list[Track], people: Iterable[Person], to_beat: float) -> Iterator[tuple[Person, float]]:
        """Those for whom time and place could make up what appearance lacks, with what appearance says."""
        look, seen = self._gallery.looks.pooled(group), max(track.seen for track in group)
        for person in people:
            appearance = self._gallery.looks.evidence(look, self._gallery.look(person))
            distant = max(group[0].since - person.seen, person.tracks[0].since - seen) > DISTANT_SECONDS
            if appearance + (MOST_DISTANT_ODDS if distant else MOST_CONTEXT_ODDS) > max(to_beat, 0):
                yield person, appearance


def _either(odds: Sequence[float]) -> float:
    top = max(odds)
    return top + log(sum(exp(value - top) for value in odds))


def probability(odds: float) -> float:
    return 1 / (1 + exp(-max(odds, -50)))
