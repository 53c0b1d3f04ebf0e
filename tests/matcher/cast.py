"""Made-up people, and a matcher to walk them past."""

from functools import cache

import numpy as np

from reidstream.events import Appear, Match, Merge, Reassign
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Matching
from tools.simulation import Visit, made_up_descriptors, sightings_of

model = cache(lambda: Model.load(METRIC))


def visit(person, camera, start, seconds=8, lane=500, **more):
    """Each person always has the same look, and each visit its own view of it."""
    views = made_up_descriptors(model(), np.random.default_rng(person), 50, 11)
    more.setdefault("feet", ((100, lane), (1180, lane)))
    return Visit(person, camera, start, seconds, views[(int(start) * 7 + ord(camera[-1])) % 50], **more)


class Play:
    def __init__(self, records=None, metric=None, **settings):
        self.records = dict(records or {})
        self.identifier = Identifier(metric or model(), Matching(**settings), self.records)
        self.events = []

    def walk(self, *visits, change=lambda sightings: None, until=np.inf):
        for camera, sightings, seen in sightings_of(sorted(visits, key=lambda one: one.start)):
            if sightings.time > until:
                break
            change(sightings)
            self.events += self.identifier.observe(camera, sightings)
            for point, one in zip(sightings.points, seen, strict=False):
                one.track = one.track or point.track
        return self

    def stored(self):
        self.records = {key: value for key, value in (self.records | self.identifier.take_changes()).items() if value}
        return self.records

    def of_type(self, *types):
        return [event for event in self.events if isinstance(event, types)]

    def announcement(self, one):
        return next(event for event in self.of_type(Appear, Match) if event.track == one.track)

    @property
    def people(self):
        """By track, the person that replaying the events gives."""
        people = {}
        for event in self.of_type(Appear, Match, Reassign, Merge):
            if isinstance(event, Merge):
                people = {track: event.into if person == event.person else person for track, person in people.items()}
            else:
                people[event.track] = event.person
        return people

    def same(self, a, b):
        return self.people[a.track] == self.people[b.track]
