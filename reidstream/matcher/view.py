"""One camera's tracks whose person is still in question: those in view, and those that ended lately."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from msgspec import structs

from reidstream.matcher.track import Glimpse, Track
from reidstream.wire.sightings import MOST_PEOPLE, Point, Sightings

LOST_SECONDS = 30.0  # A worker ends a track long before this, unless the message that said so was lost.


class View:
    def __init__(self, camera: str, new_number: Callable[[], int]) -> None:
        self.camera, self._new_number = camera, new_number
        self.live: dict[int, Track] = {}  # By the worker's number.
        self.ended: deque[Track] = deque()
        self.tended_at = self.compared_at = -float("inf")

    def take(self, sightings: Sightings, glimpses: Sequence[Glimpse]) -> list[Track]:
        """Extend the tracks, and put their site-wide numbers into the sightings. Returns those with new samples."""
        points: dict[int, list[Point]] = defaultdict(list)
        for point in sightings.points:
            points[point.track].append(point)
        for local, own in points.items():
            if local not in self.live and len(self.live) < 2 * MOST_PEOPLE:
                self.live[local] = Track.starting_at(own[0], self._new_number(), self.camera, sightings.size)
            track = self.live.get(local)
            for point in own:
                point.track = track.number if track else 0
            if track:
                track.extend(own)
        sampled: dict[Track, None] = {}
        for glimpse in glimpses:
            track = self.live.get(glimpse.sample.track)
            glimpse.sample.track = track.number if track else 0
            if track:
                track.add(glimpse)
                sampled[track] = None
        return list(sampled)

    def ending(self, sightings: Sightings) -> list[int]:
        horizon = sightings.time - LOST_SECONDS
        return [local for local, track in self.live.items() if local in sightings.ended or track.seen < horizon]

    def cut(self, track: Track, time: float, sightings: Sightings) -> Track:
        """Cut a track, and add what came after `time` to the sightings once more, under its new number."""
        tail = track.cut(time)
        tail.number = self._new_number()
        sightings.points = sightings.points + [structs.replace(point, track=tail.number) for point in tail.points]
        samples = [structs.replace(glimpse.sample, track=tail.number) for glimpse in tail.glimpses]
        sightings.samples = sightings.samples + samples
        self.live = {local: tail if other is track else other for local, other in self.live.items()}
        return tail

    def drop(self, unwanted: Callable[[Track], bool]) -> None:
        self.live = {local: track for local, track in self.live.items() if not unwanted(track)}
        self.ended = deque(track for track in self.ended if not unwanted(track))
