"""How people move between cameras: where they leave and enter, how long they take, and how often anyone is new.

Every rate is a count plus a prior that is worth a few people, so it says little until it has seen much.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, log

from msgspec import Struct, field

from reidstream.matcher.track import Track
from reidstream.settings.matching import Link
from reidstream.wire.sightings import Corners

# Bin 0 is "still in view of the first camera". The others are seconds unseen, each √2 times the last.
EDGES = [0.0, *(2 ** (step / 2) for step in range(40))]
BINS = len(EDGES)
IN_VIEW_SECONDS = 10.0  # The usual length of a track, which serves as the width of bin 0.
WIDTHS = [IN_VIEW_SECONDS, *(after - before for before, after in pairwise(EDGES))]
USUAL_ABSENCE_SECONDS = 15.0

# Of those who leave a camera's view, the shares that are expected before anything is learned:
RETURN_SHARE = 0.3  # to come back to it,
ONWARD_SHARE = 0.4  # to go on to any other,
OVERLAP_SHARE = 0.3  # and to be in another's view already.
FOLLOWED_SHARE = 0.3
STATED_SHARE = 0.3
SHAPE_PEOPLE = 8.0
PRIOR_PEOPLE = 3.0
LEAST_PRIOR = 0.03  # Of the prior, however much is learned: a route may open.
PRIOR_ARRIVALS, PRIOR_SECONDS = 2.0, 30.0
LATELY_SECONDS = 900.0
MOST_PEOPLE = 1000.0  # Beyond this, counts are halved, so that a changed site is learned anew.

ZONES_ACROSS, ZONES_DOWN = 4, 3
ZONES = ZONES_ACROSS * ZONES_DOWN
ZONE_PRIOR_PEOPLE = 8.0


def _zones() -> list[float]:
    return [0.0] * ZONES


class Route(Struct):
    """Those who went from one camera to another, or back to the same."""

    people: float = 0
    absences: list[float] = field(default_factory=lambda: [0.0] * BINS)
    exits: list[float] = field(default_factory=_zones)
    entries: list[float] = field(default_factory=_zones)

    @property
    def usual_seconds(self) -> float | None:
        """The median time unseen, if most were unseen at all."""
        count = 0.0
        for index, people in enumerate(self.absences):
            if people and count + people >= self.people / 2:
                return EDGES[index - 1] + WIDTHS[index] * (self.people / 2 - count) / people if index else None
            count += people
        return None


class Traffic(Struct):
    """All that is known of one camera's comings and goings."""

    counted_from: float
    counted_to: float
    departures: float = 0
    followed: float = 0  # The departures after which the person was seen again.
    strangers: float = 0  # As of `counted_to`, with each fading away.
    exits: list[float] = field(default_factory=_zones)
    stranger_entries: list[float] = field(default_factory=_zones)
    onward: dict[str, Route] = {}

    def stranger_rate(self, time: float) -> float:
        """A second, of late: the rush hour is not judged by the night."""
        time = max(time, self.counted_to)
        strangers = self.strangers * exp((self.counted_to - time) / LATELY_SECONDS)
        seconds = LATELY_SECONDS * (1 - exp((self.counted_from - time) / LATELY_SECONDS))
        return (strangers + PRIOR_ARRIVALS) / (seconds + PRIOR_SECONDS)


class Routes:
    def __init__(self, stated: Sequence[Link]) -> None:
        self.cameras: dict[str, Traffic] = {}
        self.changed: set[str] = set()
        self._sources: dict[str, list[str]] = {}
        self.state(stated)

    def state(self, links: Sequence[Link]) -> None:
        self._stated = {pair: link.seconds for link in links for pair in (link.cameras, link.cameras[::-1])}

    def restore(self, camera: str, traffic: Traffic) -> None:
        self.cameras[camera] = traffic
        for target in traffic.onward:
            self._sources.setdefault(target, []).append(camera)

    def watch(self, camera: str, time: float) -> None:
        if camera not in self.cameras:
            self.cameras[camera] = Traffic(time, time)

    def time_odds(self, before: Track, after: Track, *, overlap: bool) -> float:
        """How much likelier `after` is to begin just then if it is the same person than if it is a stranger."""
        source, target = self.cameras[before.camera], self.cameras[after.camera]
        seconds = max(after.since - before.seen, 0)
        index = _bin(before, after)
        prior = self._prior(before.camera, after.camera, seconds, index, overlap)
        route = source.onward.get(after.camera)
        learned = route.absences[index] / WIDTHS[index] if route else 0
        if route and index:
            # How many take a route is known well before how long they take.
            people = route.people - route.absences[0]
            learned = (learned + SHAPE_PEOPLE * _usual_absence(seconds)) * people / (people + SHAPE_PEOPLE)
        rate = (learned + PRIOR_PEOPLE * prior) / (source.departures + PRIOR_PEOPLE) + LEAST_PRIOR * prior
        # Otherwise `before` was its person's last track, which is rare in some cameras.
        rate /= max(1 - (source.followed + PRIOR_PEOPLE * FOLLOWED_SHARE) / (source.departures + PRIOR_PEOPLE), 0.2)
        return log(rate / target.stranger_rate(after.since))

    def zone_odds(self, before: Track, after: Track) -> float:
        """What the place of leaving and the place of entering add."""
        source, target = self.cameras[before.camera], self.cameras[after.camera]
        route = source.onward.get(after.camera)
        if not route or not _bin(before, after):
            return 0
        leaving = _zone_odds(_zone(before.stop.box, before.size), route.exits, source.exits)
        return leaving + _zone_odds(_zone(after.start.box, after.size), route.entries, target.stranger_entries)

    def at_once_odds(self, a: str, b: str) -> float:
        """How much rarer than first expected it has been for one person to be in both cameras at once."""
        both = [(self.cameras[a], b), (self.cameras[b], a)]
        seen = sum(traffic.onward[other].absences[0] for traffic, other in both if other in traffic.onward)
        chances = min(traffic.departures for traffic, _ in both)
        return min(log((seen / OVERLAP_SHARE + PRIOR_PEOPLE) / (chances + PRIOR_PEOPLE)), 0)

    def is_impossible(self, a: Track, b: Track) -> bool:
        """Whether the installer's least walking time rules out that these are one person."""
        seconds = self._stated.get((a.camera, b.camera))
        return seconds is not None and seconds[0] > 0 and max(a.since, b.since) - min(a.seen, b.seen) < seconds[0]

    def source_odds(self, camera: str) -> Iterator[tuple[str, float]]:
        """For each camera that people are known to come from, how much likelier that is than a camera at random."""
        for name in self._sources.get(camera, ()):
            source = self.cameras[name]
            share = source.onward[camera].people / (source.departures + PRIOR_PEOPLE)
            yield name, log(1 + share * len(self.cameras))

    def learn(self, track: Track, before: Track | None, belief: float) -> None:
        """Count a finished track, which follows `before` with probability `belief`."""
        traffic = self.cameras[track.camera]
        entry = _zone(track.start.box, track.size)
        traffic.strangers *= exp(min(traffic.counted_to - track.seen, 0) / LATELY_SECONDS)
        traffic.counted_to = max(traffic.counted_to, track.seen)
        traffic.departures += 1
        traffic.exits[_zone(track.stop.box, track.size)] += 1
        traffic.strangers += 1 - belief
        traffic.stranger_entries[entry] += 1 - belief
        self.changed.add(track.camera)
        if before and belief:
            onward = self.cameras[before.camera].onward
            if track.camera not in onward:
                onward[track.camera] = Route()
                self._sources.setdefault(track.camera, []).append(before.camera)
            _count(onward[track.camera], before, track, belief)
            self.cameras[before.camera].followed += belief
            self.changed.add(before.camera)
        if traffic.departures > MOST_PEOPLE:
            self._halve(track.camera, traffic)

    def _prior(self, source: str, target: str, seconds: float, index: int, overlap: bool) -> float:
        """The expected rate, a second, at which someone who left `source` turns up at `target`."""
        others = max(len(self.cameras) - 1, 1)
        if not index:
            return (1 if overlap else OVERLAP_SHARE / others) / IN_VIEW_SECONDS
        rate = (RETURN_SHARE if source == target else ONWARD_SHARE / others) * _usual_absence(seconds)
        if stated := self._stated.get((source, target)):
            return STATED_SHARE / (stated[1] - stated[0] + 1) if seconds <= stated[1] else rate / 4
        return rate

    def _halve(self, camera: str, traffic: Traffic) -> None:
        traffic.departures /= 2
        traffic.followed /= 2
        tables = [traffic.exits, traffic.stranger_entries]
        for target, route in list(traffic.onward.items()):
            route.people /= 2
            tables += route.absences, route.exits, route.entries
            if route.people < 0.5:
                del traffic.onward[target]
                self._sources[target].remove(camera)
        for table in tables:
            table[:] = [count / 2 for count in table]


def _usual_absence(seconds: float) -> float:
    """A density: half is spread evenly over the logarithm of time, and half falls within the first minute or so."""
    return 0.1 / (seconds + 1) + 0.5 * USUAL_ABSENCE_SECONDS / (seconds + USUAL_ABSENCE_SECONDS) ** 2


def _bin(before: Track, after: Track) -> int:
    seconds = after.since - before.seen
    if seconds < 0 and before.camera != after.camera:
        return 0
    return min(bisect_right(EDGES, max(seconds, 0)), BINS - 1)


def _count(route: Route, before: Track, after: Track, people: float) -> None:
    route.people += people
    index = _bin(before, after)
    if not index:
        route.absences[0] += people
        return
    # Spread over the neighbouring bins, since the next person will not take exactly as long.
    for neighbour, share in ((index - 1, 0.25), (index, 0.5), (index + 1, 0.25)):
        route.absences[min(max(neighbour, 1), BINS - 1)] += share * people
    route.exits[_zone(before.stop.box, before.size)] += people
    route.entries[_zone(after.start.box, after.size)] += people


def _zone(box: Corners, size: tuple[int, int]) -> int:
    across = min(max(int(ZONES_ACROSS * (box[0] + box[2]) / 2 / size[0]), 0), ZONES_ACROSS - 1)
    return across + ZONES_ACROSS * min(max(int(ZONES_DOWN * box[3] / size[1]), 0), ZONES_DOWN - 1)


def _zone_odds(zone: int, on_route: list[float], in_general: list[float]) -> float:
    usual = (in_general[zone] + on_route[zone] + ZONE_PRIOR_PEOPLE / ZONES) / (
        sum(in_general) + sum(on_route) + ZONE_PRIOR_PEOPLE
    )
    return log((on_route[zone] / usual + ZONE_PRIOR_PEOPLE) / (sum(on_route) + ZONE_PRIOR_PEOPLE))
