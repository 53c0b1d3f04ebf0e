"""The matcher's one object: sightings in, events out."""

from collections import defaultdict, deque
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from msgspec import structs

from reidstream.events import AboutPerson, Box, Event
from reidstream.matcher.association import Association, probability
from reidstream.matcher.cuts import Cut, find_cuts
from reidstream.matcher.evidence import Context
from reidstream.matcher.gallery import Gallery, Person, surplus
from reidstream.matcher.ledger import Ledger, box_of
from reidstream.matcher.looks import Looks
from reidstream.matcher.overlaps import Overlaps
from reidstream.matcher.routes import Routes
from reidstream.matcher.track import Track
from reidstream.metric import Model
from reidstream.settings.matching import Matching
from reidstream.wire.sightings import MOST_PEOPLE, Point, Sightings

ANNOUNCE_SECONDS = 0.9
BRIEFEST_STRANGER_SECONDS = 0.5
QUICKEST_REVIEW_SECONDS, SLOWEST_REVIEW_SECONDS = 0.5, 2.0
SETTLE_SECONDS = 60.0
SHORTLIST = 12


class SiteLink(NamedTuple):
    source: str
    target: str
    overlap: bool
    crossings: int
    seconds: float | None


class Identifier:
    def __init__(self, model: Model, settings: Matching, records: Mapping[str, bytes] = {}) -> None:
        self._settings = settings
        self._looks = Looks(model)
        self._gallery = Gallery(self._looks)
        self._routes, self._overlaps = Routes(settings.links), Overlaps()
        self._context = Context(self._routes, self._overlaps)
        self._association = Association(self._gallery, self._context)
        self._ledger = Ledger(self._gallery)
        self._live: dict[str, dict[int, Track]] = defaultdict(dict)
        self._ended: dict[str, deque[Track]] = defaultdict(deque)
        self._chores_at = -inf

    @property
    def gallery_size(self) -> int:
        return len(self._gallery.people)

    def observe(self, camera: str, sightings: Sightings) -> list[Event]:
        glimpses = self._looks.glimpses(sightings.samples)
        self._tick(sightings.time)
        self._routes.watch(camera, sightings.time)
        live = self._live[camera]
        points: dict[int, list[Point]] = defaultdict(list)
        for point in sightings.points:
            points[point.track].append(point)
        for local, own in points.items():
            if local not in live:
                live[local] = Track.starting_at(own[0], self._ledger.new_track(), camera, sightings.size)
            for point in own:
                point.track = live[local].number
            live[local].extend(own)
        sampled: dict[Track, None] = {}
        for glimpse in glimpses:
            track = live.get(glimpse.sample.track)
            glimpse.sample.track = track.number if track else 0
            if track:
                track.add(glimpse)
                sampled[track] = None
                if track.person:
                    self._gallery.touch(track)
        now = self._ledger.time
        ending = [local for local in dict.fromkeys(sightings.ended) if local in live]
        for local, track in list(live.items()):
            if (
                track.person
                and live.get(local) is track
                and (local in ending or (track in sampled and now >= track.review_at))
            ):
                for cut in find_cuts(track, self._gallery, self._association, self._nearby(camera)):
                    self._cut(cut, sightings)
        ended = [live.pop(local) for local in ending]
        for track in ended:
            track.live = False
        self._announce([t for t in live.values() if now - t.since >= ANNOUNCE_SECONDS] + ended)
        for track in live.values():
            if track.person and now >= track.review_at:
                self._review(track)
        for track in ended:
            self._end(track)
        return self._ledger.take_events()

    def _cut(self, cut: Cut, sightings: Sightings) -> None:
        track = cut.track
        head, tail = track.split(cut.time)
        tail.number = self._ledger.new_track()
        tail.points = [structs.replace(point, track=tail.number) for point in tail.points]
        sightings.points = sightings.points + tail.points
        sightings.samples = sightings.samples + [structs.replace(g.sample, track=tail.number) for g in tail.glimpses]
        self._gallery.add(head, track.person)
        self._gallery.remove(track)
        live = self._live[track.camera]
        local = next((local for local, other in live.items() if other is track), None)
        if local is None:
            self._ended[track.camera].remove(track)
            self._announce([tail])
            self._end(tail)
        else:
            live[local] = tail
        self._end(head)

    def _announce(self, tracks: list[Track]) -> None:
        tracks = [track for track in tracks if track.weight and not track.person]
        choices = self._association.choose(tracks, [self._candidates(track) for track in tracks])
        for track, choice in zip(tracks, choices, strict=True):
            if choice or track.live or track.seen - track.since >= BRIEFEST_STRANGER_SECONDS:
                self._ledger.announce(track, choice)
                track.review_at = self._ledger.time + QUICKEST_REVIEW_SECONDS

    def _review(self, track: Track) -> None:
        now = self._ledger.time
        if track.live:
            track.review_at = now + min(max((now - track.since) / 3, QUICKEST_REVIEW_SECONDS), SLOWEST_REVIEW_SECONDS)
        else:
            track.review_at = now + max(now - track.seen, 3)
        if move := self._association.reconsider(track, self._candidates(track), thorough=True):
            self._ledger.carry_out(move)

    def _end(self, track: Track) -> None:
        if not track.person:
            return
        track.live = False
        self._review(track)
        self._ledger.leave(track)
        self._ended[track.camera].append(track)
        earlier = [t for t in self._gallery.people[track.person].tracks if t is not track and t.since <= track.since]
        belief = probability(self._association.weigh([track], earlier).odds) if earlier else 0
        self._routes.learn(track, self._context.step(earlier, track).before, belief)

    def _nearby(self, camera: str) -> list[Person]:
        tracks = [t for c in [camera, *self._overlaps.neighbours.get(camera, ())] for t in self._live[c].values()]
        tracks += [t for t in self._ended[camera] if self._ledger.time - t.seen < 15]
        people = self._gallery.people
        return [people[number] for number in dict.fromkeys(t.person for t in tracks) if number in people]

    def _candidates(self, track: Track) -> list[Person]:
        look = self._looks.pooled([track])
        found = self._gallery.shortlist(look, track.since, self._routes.source_odds(track.camera), SHORTLIST)
        return list(dict.fromkeys(found + self._nearby(track.camera)))

    def _tick(self, time: float) -> None:
        now = self._ledger.time = max(self._ledger.time, time)
        if now - self._chores_at < 1:
            return
        self._chores_at = now
        self._looks.refresh()
        self._context.refresh()
        in_view = [t for live in self._live.values() for t in live.values() if t.weight]
        for cameras in self._overlaps.study(in_view, self._looks):
            for camera in cameras:
                for track in [*self._ended[camera], *self._live[camera].values()]:
                    track.review_at = now
        horizon = now - self._settings.remember_seconds
        for ended in self._ended.values():
            for track in ended:
                if now >= track.review_at and self._holds(track):
                    self._review(track)
            while ended and now - ended[0].seen > SETTLE_SECONDS:
                track = ended.popleft()
                track.settle()
                if self._holds(track):
                    for old in surplus(self._gallery.people[track.person].tracks, horizon):
                        self._gallery.remove(old, expired=True)
        for track in self._gallery.expired(horizon, self._settings.most_people):
            self._gallery.remove(track, expired=True)

    def _holds(self, track: Track) -> bool:
        return track.person in self._gallery.people and track in self._gallery.people[track.person].tracks

    def end_camera(self, camera: str, time: float) -> list[Event]:
        if not self._live.get(camera):
            return []
        return self.observe(camera, Sightings(time, (1, 1), ended=list(self._live[camera])))

    def advance(self, time: float) -> list[Event]:
        self._tick(time)
        return self._ledger.take_events()

    def finish(self, time: float) -> list[Event]:
        events = [event for camera in list(self._live) for event in self.end_camera(camera, time)]
        for ended in self._ended.values():
            for track in ended:
                if self._holds(track):
                    self._review(track)
        return events + self._ledger.take_events()

    def present(self, camera: str) -> list[tuple[int, int, Box]]:
        return [(t.person, t.number, box_of(t)) for t in self._live.get(camera, {}).values() if t.person]

    def links(self) -> list[SiteLink]:
        return [
            SiteLink(source, target, self._overlaps.overlap(source, target), round(route.people), route.usual_seconds)
            for source, traffic in self._routes.cameras.items()
            for target, route in traffic.onward.items()
            if source != target and route.people >= 0.5
        ]

    def take_changes(self) -> dict[str, bytes | None]:
        return {}
