"""Simulated visits, as the sightings that workers would send, and a tally of what the matcher makes of them."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

import numpy as np

from reidstream.events import Appear, Match, Merge, Reassign
from reidstream.wire.sightings import Point, Sample, Sightings

SIZE = (1280, 720)
STEP_SECONDS = 0.5
SAMPLE_STEPS = (0, 1, 2, 4, 7, 11, 15, 19, 23, 27, 31)


@dataclass
class Visit:
    """Someone walks a straight line through one camera's picture."""

    person: int
    camera: str
    start: float
    seconds: float
    descriptors: list
    feet: tuple = ((100, 500), (1180, 500))  # First and last, in pixels.
    height: float = 200
    grey: bool = False
    track: int = 0  # The matcher's number, once it has given one.

    def box(self, time):
        share = min((time - self.start) / self.seconds, 1)
        x, y = (first + share * (last - first) for first, last in zip(*self.feet, strict=True))
        return x - self.height / 5, y - self.height, x + self.height / 5, y


def sightings_of(visits):
    """Visits in order of starting, as (camera, sightings, the visit of each point) in order of time."""
    visits, live, numbers = iter(visits), defaultdict(list), 0
    waiting, step = next(visits, None), 0
    while waiting or live:
        step = step + 1 if live else int(np.ceil(waiting.start / STEP_SECONDS))
        time = step * STEP_SECONDS
        while waiting and waiting.start <= time:
            numbers += 1
            live[waiting.camera].append((numbers, step, waiting))
            waiting = next(visits, None)
        for camera, own in list(live.items()):
            sightings, seen = Sightings(time, SIZE), []
            for number, first_step, visit in own:
                if time > visit.start + visit.seconds:
                    sightings.ended.append(number)
                    continue
                seen.append(visit)
                sightings.points.append(Point(number, step + 1, time, visit.box(time), 0.8))
                if step - first_step in SAMPLE_STEPS[: len(visit.descriptors)]:
                    descriptor = np.asarray(visit.descriptors[SAMPLE_STEPS.index(step - first_step)], "<f2")
                    sightings.samples.append(Sample(number, time, descriptor.tobytes(), 0.9, visit.grey))
            live[camera] = [entry for entry in own if entry[0] not in sightings.ended]
            if not live[camera]:
                del live[camera]
            yield camera, sightings, seen


def in_order(journeys):
    """Journeys in order of their first visit, as visits in order of starting."""
    pending, count = [], 0
    for journey in journeys:
        while pending and pending[0][0] <= journey[0].start:
            yield heapq.heappop(pending)[2]
        for visit in journey:
            heapq.heappush(pending, (visit.start, count := count + 1, visit))
    while pending:
        yield heapq.heappop(pending)[2]


class Site:
    """Cameras with a walking time and a pair of doors for each way between two. None depends on who walks."""

    def __init__(self, cameras, random):
        self.cameras, self._random = cameras, random
        self._ways = defaultdict(lambda: (random.uniform(15, 120), self._door(), self._door()))

    def _door(self):
        return self._random.choice([60, 480, 800, 1220]), self._random.choice([230, 450, 700])

    def journey(self, person, start, views):
        """`views` are the cameras in the order visited, each with the descriptors seen there."""
        visits, entry = [], self._door()
        for (camera, descriptors), onward in zip(views, [*(camera for camera, _ in views[1:]), None], strict=True):
            walk, exit_, next_entry = self._ways[camera, onward] if onward else (0, self._door(), None)
            feet = tuple(tuple((door + self._random.normal(0, 25, 2)).tolist()) for door in (entry, exit_))
            visits.append(Visit(person, camera, start, self._random.uniform(5, 12), descriptors, feet))
            start, entry = start + visits[-1].seconds + walk * self._random.lognormal(0, 0.35), next_entry
        return visits


def made_up_descriptors(model, random, views, samples):
    """For each of one new person's views, some descriptors that are about as alike as real ones."""
    features = []
    for part in model.parts:
        width, kernel = part.columns.stop - part.columns.start, part.projection.kernel
        # Colours are those of one of the model's own examples, and an embedding lies around their mean.
        usual = kernel.anchors[random.integers(len(kernel.anchors))] if kernel else part.projection.mean
        person = random.standard_normal(width, np.float32)
        view = 0.6 * random.standard_normal((views, 1, width), np.float32)
        sample = random.standard_normal((views, samples, width), np.float32)
        features.append(usual + (person + view + sample) * (0.1 if kernel else 0.5) / width**0.5)
    return np.concatenate(features, axis=2, dtype=np.float32)


def staff_in_uniform(model, seed, rounds):
    """Each minute four customers pass, two of six staff cross the shop together, and then a third crosses alone."""
    random = np.random.default_rng(seed)
    uniform = made_up_descriptors(model, random, 50, 1).mean(axis=0)
    staff = [0.7 * uniform + 0.3 * made_up_descriptors(model, random, rounds, 6) for _ in range(6)]
    lanes = [((100, y), (1180, y)) for y in (220, 450, 680)]
    for minute in range(rounds):
        for customer in range(4):
            descriptors = made_up_descriptors(model, random, 1, 6)[0]
            yield Visit((minute, customer), "shop", 60 * minute + 1 + 3 * customer, 8, descriptors, lanes[customer % 3])
        for index, start, lane in zip(random.permutation(6)[:3], (25, 25, 45), lanes, strict=True):
            yield Visit(index, "shop", 60 * minute + start, 8, staff[index][minute], lane)


@dataclass
class Tally:
    truth: dict = field(default_factory=dict)  # By track: who it was.
    returns: int = 0  # Visits by someone who had been seen before.
    matches: list = field(default_factory=list)  # The confidence of each, and whether it was right.
    ids: dict = field(default_factory=lambda: defaultdict(set))  # By id: its tracks, after the corrections.
    seen: set = field(default_factory=set)

    def run(self, identifier, visits):
        time, walkers = 0, {}
        for camera, sightings, seen in sightings_of(visits):
            events, time = identifier.observe(camera, sightings), sightings.time
            # The rest of a track that was cut comes again, under a new number.
            for point, visit in zip_longest(sightings.points, seen):
                person = walkers.setdefault((camera, point.time, point.box), visit and visit.person)
                if point.track not in self.truth:
                    self.truth[point.track] = person
                    self.returns += person in self.seen
                    self.seen.add(person)
            self.take(events)
        self.take(identifier.finish(time))
        return self

    def take(self, events):
        for event in events:
            if isinstance(event, Match):
                self.matches.append((event.confidence, self.truth[event.track] == self.truth[event.last_track]))
            if isinstance(event, Reassign):
                self.ids[event.previous].remove(event.track)
            if isinstance(event, Merge):
                self.ids[event.into] |= self.ids.pop(event.person)
            elif isinstance(event, Appear | Match | Reassign):
                self.ids[event.person].add(event.track)

    def precision(self, least=0.0, most=1.0):
        right = [right for confidence, right in self.matches if least < confidence <= most]
        return sum(right) / max(len(right), 1)

    @property
    def recall(self):
        return sum(right for _, right in self.matches) / max(self.returns, 1)

    @property
    def final_links(self):
        """Precision and recall after the corrections, of the links from each track to its id's previous one."""
        chains = [[self.truth[track] for track in sorted(tracks)] for tracks in self.ids.values()]
        links = [a == b for chain in chains for a, b in pairwise(chain)]
        return sum(links) / max(len(links), 1), sum(links) / max(self.returns, 1)

    @property
    def most_people_in_an_id(self):
        return max(len({self.truth[track] for track in tracks}) for tracks in self.ids.values())
