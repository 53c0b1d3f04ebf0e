"""Says whether the daemon's decisions were right, from the drawn truth."""

from collections.abc import Mapping

import numpy as np

from reidstream.arrays import Floats
from reidstream.boxes import overlaps
from reidstream.demo.film import BOTTOM, FRAME, LEFT, WALKER
from reidstream.events import AboutPerson, Appear, Match, Merge, Reassign

LEAST_OVERLAP = 0.3
BOX_AGE_SECONDS = 1.0  # An event's box is from the last look that found its person.
NOBODY = 0


class Judge:
    """An id stands for the walker on whom it was first announced."""

    def __init__(self, truth: Mapping[str, Floats], fps: int) -> None:
        self._truth, self._fps = truth, fps
        self._walkers: dict[int, int] = {}  # By track.
        self._people: dict[int, int] = {}  # By track, after corrections.
        self._owners: dict[int, int] = {}  # The walker of each person.
        self.right = self.wrong = 0

    def take(self, event: AboutPerson, seconds: float) -> bool | None:
        """`seconds` is the event's time in the scene. None when the event makes no claim that can be checked."""
        claimed = None
        match event:
            case Appear() | Match():
                self._walkers[event.track] = walker = self._walker_at(event, seconds)
                self._people[event.track] = event.person
                # A match with someone from an earlier run has no truth here.
                claimed = self._owners.get(event.person)
                self._owners.setdefault(event.person, walker)
            case Merge():
                walker, claimed = self._owners.get(event.person, NOBODY), self._owners.get(event.into)
                self._owners.setdefault(event.into, walker)
                self._people |= {track: event.into for track, person in self._people.items() if person == event.person}
            case Reassign():
                walker, claimed = self.walker_of(event.track), self._owners.get(event.person)
                self._owners.setdefault(event.person, walker)
                self._people[event.track] = event.person
        if claimed is None:
            return None
        verdict = claimed == walker != NOBODY
        self.right, self.wrong = self.right + verdict, self.wrong + (not verdict)
        return verdict

    def walker_of(self, track: int) -> int:
        return self._walkers.get(track, NOBODY)

    @property
    def people(self) -> int:
        return len(set(self._people.values()))

    @property
    def followed(self) -> int:
        """How many walkers have just one id, which nobody else has."""
        pairs = {(self.walker_of(track), person) for track, person in self._people.items()}
        walkers, people = [walker for walker, _ in pairs], [person for _, person in pairs]
        return sum(walker != NOBODY and walkers.count(walker) == people.count(person) == 1 for walker, person in pairs)

    def _walker_at(self, event: AboutPerson, seconds: float) -> int:
        rows = self._truth[event.camera]
        age = seconds - (rows[:, FRAME] - 1) / self._fps
        rows = rows[(age > -1 / self._fps) & (age < BOX_AGE_SECONDS)]
        left, top, width, height = event.box
        overlap = overlaps(np.array([[left, top, left + width, top + height]], float), rows[:, LEFT : BOTTOM + 1])[0]
        return int(rows[overlap.argmax(), WALKER]) if overlap.max(initial=0) >= LEAST_OVERLAP else NOBODY
