"""Seeded random use of the Identifier: its events, its gallery and its records must agree whatever is asked of it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.events import Appear, Leave, Match, Merge, Reassign
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Link, Matching
from reidstream.wire.sightings import Point, Sample, Sightings
from tools.simulation import SIZE, Visit, made_up_descriptors

CAMERAS = ("hall", "hall-too", "door")  # The first two see the same ground.
LONGEST_SHARED_ID_SECONDS = 10


@cache
def models():
    """The packaged one, another metric for its descriptors, and one of other descriptors."""
    base = Model.load(METRIC)
    heavier = [replace(part, weight=2 * part.weight) for part in base.parts]
    return base, Model(heavier, 0, base.embedder), Model(base.parts[:1], 0, base.embedder)


@dataclass
class Told:
    """What the events have said of one track."""

    person: int
    event: object
    left: bool = False


class Run:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.model, self.settings = models()[0], Matching()
        self.identifier = Identifier(self.model, self.settings)
        self.time, self.step_seconds = self.pick([0.0, 1.8e9]), self.pick([0.25, 0.5, 0.5, 1.0, 2.0])
        self.wardrobe = [
            made_up_descriptors(self.model, self.random, len(CAMERAS), 8) for _ in range(self.pick([3, 8, 30]))
        ]
        self.walking = {camera: {} for camera in CAMERAS}
        self.numbers, self.night = 0, False
        self.records, self.events, self.told = {}, [], {}
        self.retired, self.used, self.vouched, self.sharing = set(), set(), set(), {}

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def go(self, steps):
        rare = [self.pause, self.end_camera, self.unite, self.detach, self.forget, self.forget_before]
        rare += [self.reconfigure, self.restart, self.dusk]
        for _ in range(steps):
            self.time += self.step_seconds
            if self.random.random() < 0.35 * self.step_seconds:
                self.arrive()
            for camera in CAMERAS:
                self.observe(camera)
            if self.random.random() < 0.12:
                self.pick(rare)()
            self.store()
            self.check()
        self.take(self.identifier.finish(self.time))
        self.store()
        self.check_records()
        assert all(told.left for told in self.told.values())
        return self.events

    def arrive(self):
        person, seconds = int(self.random.integers(len(self.wardrobe))), self.pick([0.3, 3, 8, 15, 45])
        feet = tuple((self.random.uniform(0, SIZE[0]), self.random.uniform(250, SIZE[1])) for _ in range(2))
        for camera in self.pick([CAMERAS[:2], CAMERAS[:2], CAMERAS[:1], CAMERAS[2:]]):
            if len(self.walking[camera]) < 5:
                self.numbers += 1
                self.walking[camera][self.numbers] = Visit(person, camera, self.time, seconds, [], feet)

    def observe(self, camera):
        walking, sightings = self.walking[camera], Sightings(self.time, SIZE)
        slip = len(walking) > 1 and self.random.random() < 0.05
        if slip:  # The tracker takes two people for each other, or runs on with one whose own track starts anew.
            a, b = self.random.choice(list(walking), 2, replace=False).tolist()
            walking[a], walking[b] = walking[b], walking[a]
            if self.random.random() < 0.5:
                self.numbers += 1
                walking[self.numbers] = walking.pop(b)
                sightings.ended.append(b)
        for number, visit in list(walking.items()):
            if self.time > visit.start + visit.seconds:
                del walking[number]
                if self.random.random() < 0.97:
                    sightings.ended.append(number)
            elif self.random.random() < 0.9:
                tangled = bool(slip or self.random.random() < 0.1)
                sightings.points.append(Point(number, 1, self.time, visit.box(self.time), 0.8, tangled))
                if self.random.random() < 0.6:
                    descriptor = self.pick(self.wardrobe[visit.person][CAMERAS.index(camera)])[: self.model.width]
                    quality = self.pick([0.0, 0.4, 0.9, 0.9, 1.0])
                    sample = Sample(number, self.time, descriptor.astype("<f2").tobytes(), quality, self.night)
                    sightings.samples.append(sample)
        self.take(self.identifier.observe(camera, sightings))

    def dusk(self):
        self.night = not self.night

    def pause(self):
        self.time += self.pick([2, 5, 20, 70, 4000])
        self.take(self.identifier.advance(self.time))

    def end_camera(self):
        self.take(self.identifier.end_camera(self.pick(CAMERAS), self.time))

    def subject(self):
        told = self.pick(list(self.told.values())[-12:])
        about = {name: getattr(told.event, name) for name in ("time", "camera", "track", "box", "since")}
        return Appear(person=told.person, **about)

    def unite(self):
        if self.told and (subject := self.subject()).person != (into := self.subject().person):
            with suppress(InputError):  # They were in one picture together.
                self.take(self.identifier.unite(subject, into, self.time))
            self.vouched |= {track for track, told in self.told.items() if told.person == into}

    def detach(self):
        if self.told:
            self.take(self.identifier.detach(self.subject(), self.time))

    def forget(self):
        if self.told:
            person = self.subject().person
            self.identifier.forget(person)
            self.retired.add(person)
            self.told = {track: told for track, told in self.told.items() if told.person != person}

    def forget_before(self):
        time = self.time - self.pick([3, 30, 300]) - 0.1
        spared = {number for number, track in remembered(self.identifier).items() if track.live and track.seen >= time}
        self.identifier.forget_before(time)
        self.told = {track: told for track, told in self.told.items() if told.event.since >= time or track in spared}

    def reconfigure(self):
        model = self.pick([*models()[:2], *models()])
        links = self.pick([(), (Link(("hall", "door"), (5, 30)),)])
        self.settings = Matching(self.pick([1, 20, 3600, 3600]), self.pick([1, 5, 10_000, 10_000]), links=links)
        kept = model.fingerprint == self.model.fingerprint
        for camera in () if kept else CAMERAS:
            self.take(self.identifier.end_camera(camera, self.time))
        assert self.identifier.reconfigure(model, self.settings) == kept
        self.model = model

    def restart(self):
        self.store()
        self.check_records()
        self.model = self.pick([self.model] * 5 + [models()[2]])
        self.identifier = Identifier(self.model, self.settings, self.records)
        self.take(self.identifier.advance(self.time))

    def store(self):
        self.records = {key: value for key, value in (self.records | self.identifier.take_changes()).items() if value}

    def take(self, events):
        for event in events:
            assert event.person not in self.retired, event
            assert not self.events or event.time >= self.events[-1].time
            self.events.append(event)
            if isinstance(event, Appear | Match):
                assert event.track not in self.told, event
                assert (event.person in self.used) == isinstance(event, Match), event
                self.told[event.track] = Told(event.person, event)
            told = self.told[event.track]
            assert told.person == (event.previous if isinstance(event, Reassign) else event.person), event
            self.used.add(event.person)
            if isinstance(event, Leave):
                assert not told.left, event
                assert event.since <= event.until <= event.time + 0.002, event
                told.left = True
            elif isinstance(event, Reassign):
                assert event.person != event.previous
                told.person = event.person
            elif isinstance(event, Merge):
                assert event.into in self.used - self.retired - {event.person}, event
                self.retired.add(event.person)
                for other in self.told.values():
                    other.person = event.into if other.person == event.person else other.person

    def check(self):
        present = {camera: self.identifier.present(camera) for camera in CAMERAS}
        in_view = {track: person for people in present.values() for person, track, _ in people}
        assert in_view == {track: told.person for track, told in self.told.items() if not told.left}
        held = remembered(self.identifier)
        assert all(self.told[number].person == track.person for number, track in held.items())
        assert {f"track/{number}" for number in held} == {key for key in self.records if key.startswith("track/")}
        lessons = self.identifier._memory.lessons.kept
        assert {f"lesson/{key}" for key in lessons} == {key for key in self.records if key.startswith("lesson/")}
        assert all(view.person == self.told[view.track].person for one in lessons.values() for view in one.views)
        pairs = [
            (a, b)
            for people in present.values()
            for (one, a, _), (other, b, _) in combinations(people, 2)
            if one == other and not {a, b} <= self.vouched
        ]
        for a, b in pairs:
            shared = min(held[a].seen, held[b].seen) - self.sharing.get((a, b), self.time)
            assert shared <= LONGEST_SHARED_ID_SECONDS + self.step_seconds
        self.sharing = {pair: self.sharing.get(pair, self.time) for pair in pairs}

    def check_records(self):
        def facts(identifier):
            return {n: (t.person, t.since, t.live, t.pinned, t.apart) for n, t in remembered(identifier).items()}

        assert facts(Identifier(self.model, self.settings, self.records)) == facts(self.identifier)


def remembered(identifier):
    return {track.number: track for track in identifier._memory.gallery.tracks()}


@pytest.mark.parametrize("seed", range(4))
def test_events_gallery_and_records_agree(seed):
    assert {Appear, Match, Leave} <= {type(event) for event in Run(seed).go(160)}


def test_the_same_use_gives_the_same_events():
    assert Run(6).go(60) == Run(6).go(60)
