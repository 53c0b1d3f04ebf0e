"""Every change of who is who goes through here, so that each one is made in the gallery and told as an event."""

from collections.abc import Sequence
from typing import Any

from reidstream.events import Appear, Box, Event, Leave, Match, Merge, Reassign, Why
from reidstream.matcher.association import Choice, Move
from reidstream.matcher.gallery import Gallery
from reidstream.matcher.track import Track


class Ledger:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.time = 0.0
        self.last_person = self.last_track = 0
        self._events: list[Event] = []

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def new_person(self) -> int:
        self.last_person += 1
        return self.last_person

    def new_track(self) -> int:
        self.last_track += 1
        return self.last_track

    def announce(self, track: Track, choice: Choice | None) -> None:
        if choice is None:
            self.gallery.add(track, self.new_person())
            self._events.append(Appear(**self._about(track)))
            return
        last = max(choice.person.tracks, key=lambda other: other.seen)
        self.gallery.add(track, choice.person.number)
        self._events.append(
            Match(
                **self._about(track),
                last_camera=last.camera,
                last_track=last.number,
                last_seen=round(last.seen, 3),
                confidence=round(choice.confidence, 3),
                why=_rounded(choice.why),
            )
        )

    def leave(self, track: Track) -> None:
        self.gallery.changed[track.number] = track
        self._events.append(Leave(**self._about(track), until=round(track.seen + 0.0005, 3)))

    def carry_out(self, move: Move) -> None:
        source = self.gallery.people[move.tracks[0].person]
        whole = len(move.tracks) == len(source.tracks)
        if move.evicted:
            self.reassign(move.evicted, source.number if move.swap else self.new_person())
        if move.choice is None:
            self.reassign(move.tracks, self.new_person())
        elif whole:
            # The older id is the one that users have known for longer.
            into, gone = sorted([source.number, move.choice.person.number])
            self.merge(gone, into, move.choice.confidence, move.choice.why)
        else:
            self.reassign(move.tracks, move.choice.person.number)

    def reassign(self, tracks: Sequence[Track], person: int) -> None:
        for track in list(tracks):
            previous = track.person
            self.gallery.remove(track)
            self.gallery.add(track, person)
            self._events.append(Reassign(**self._about(track), previous=previous))

    def merge(self, person: int, into: int, confidence: float, why: Why | None) -> None:
        tracks = list(self.gallery.people[person].tracks)
        about = self._about(tracks[-1])
        self._events.append(Merge(**about, into=into, confidence=round(confidence, 3), why=why and _rounded(why)))
        for track in tracks:
            self.gallery.remove(track)
            self.gallery.add(track, into)

    def _about(self, track: Track) -> dict[str, Any]:
        return {
            "time": round(self.time, 3),
            "person": track.person,
            "camera": track.camera,
            "track": track.number,
            "box": box_of(track),
            "since": round(track.since, 3),
        }


def box_of(track: Track) -> Box:
    left, top, right, bottom = track.stop.box
    return round(left), round(top), round(right - left), round(bottom - top)


def _rounded(why: Why) -> Why:
    return Why(round(why.appearance, 2), round(why.time, 2), round(why.place, 2))
