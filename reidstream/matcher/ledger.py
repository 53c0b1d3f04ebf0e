"""Every change of who is who goes through here, so that each one is made in the gallery and told as an event."""

from collections.abc import Sequence
from typing import Any

from reidstream.errors import InputError
from reidstream.events import AboutPerson, Appear, Box, Event, Leave, Match, Merge, Reassign, Why
from reidstream.matcher.association import Choice, Move
from reidstream.matcher.memory import Memory
from reidstream.matcher.track import Track, shared_seconds

PLAINLY_TWO_SECONDS = 5.0  # For less than this, two tracks may be on one person.


class Ledger:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.time = -float("inf")
        self._events: list[Event] = []

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def announce(self, track: Track, choice: Choice | None) -> None:
        if choice is None:
            self._memory.gallery.add(track, self._memory.new_person())
            self._events.append(Appear(**self._about(track)))
            return
        last = max(choice.person.tracks, key=lambda other: other.seen)
        self._memory.gallery.add(track, choice.person.number)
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
        track.live = False
        if self._memory.gallery.holds(track):
            self._memory.gallery.changed[track.number] = track
        # Rounded up, so that the track's last point is not after it.
        self._events.append(Leave(**self._about(track), until=round(track.seen + 0.0005, 3)))

    def carry_out(self, move: Move) -> None:
        source = self._memory.gallery.people[move.tracks[0].person]
        whole = len(move.tracks) == len(source.tracks)
        if move.evicted:
            self._reassign(move.evicted, source.number if move.swap else self._memory.new_person())
        if move.choice is None:
            self._reassign(move.tracks, self._memory.new_person())
        elif whole:
            # The older id is the one that users have known for longer.
            into, gone = sorted([source.number, move.choice.person.number])
            about = self._about(self._memory.gallery.people[gone].tracks[-1])
            confidence, why = round(move.choice.confidence, 3), _rounded(move.choice.why)
            self._merge(Merge(**about, into=into, confidence=confidence, why=why))
        else:
            self._reassign(move.tracks, move.choice.person.number)

    def unite(self, subject: AboutPerson, into: int) -> None:
        """An operator's "same person". Either may have left the gallery, and live on in the history alone."""
        if into == subject.person or not 0 < into <= self._memory.last_person:
            raise InputError(f"person {subject.person} cannot be merged into person {into}")
        ours, theirs = self._tracks_of(subject.person), self._tracks_of(into)
        if any(a.camera == b.camera and shared_seconds(a, b) > PLAINLY_TWO_SECONDS for a in ours for b in theirs):
            raise InputError(f"persons {subject.person} and {into} were in one picture together, so they are two")
        self._merge(Merge(**self._quoting(subject), into=into, confidence=1.0))
        for track in ours + theirs:
            track.pinned, track.apart = True, track.apart - {other.number for other in ours + theirs}
            self._memory.gallery.changed[track.number] = track
        if ours and theirs:
            self._memory.lessons.be_told(_best_seen(ours), _best_seen(theirs))

    def detach(self, subject: AboutPerson) -> None:
        """An operator's "not the same": the track gets an id of its own, and never goes back."""
        tracks = self._tracks_of(subject.person)
        rest = [track for track in tracks if track.number != subject.track]
        if len(rest) == len(tracks):
            self._memory.lessons.drop_track(subject.track)
            about = self._quoting(subject)
            about["person"] = self._memory.new_person()
            self._events.append(Reassign(**about, previous=subject.person))
            return
        track = next(track for track in tracks if track not in rest)
        track.pinned, track.apart = True, track.apart | {other.number for other in rest}
        self._reassign([track], self._memory.new_person())
        if rest:
            self._memory.lessons.be_told(track, _best_seen(rest))

    def _reassign(self, tracks: Sequence[Track], person: int) -> None:
        for track in list(tracks):
            previous = track.person
            self._memory.gallery.remove(track)
            self._memory.gallery.add(track, person)
            self._memory.lessons.drop_track(track.number)
            self._events.append(Reassign(**self._about(track), previous=previous))

    def _merge(self, merge: Merge) -> None:
        for track in self._tracks_of(merge.person):
            self._memory.gallery.remove(track)
            self._memory.gallery.add(track, merge.into)
        self._memory.lessons.rename(merge.person, merge.into)
        self._events.append(merge)

    def _tracks_of(self, number: int) -> list[Track]:
        person = self._memory.gallery.people.get(number)
        return list(person.tracks) if person else []

    def _about(self, track: Track) -> dict[str, Any]:
        return {
            "time": round(self.time, 3),
            "person": track.person,
            "camera": track.camera,
            "track": track.number,
            "box": as_box(track.stop.box),
            "since": round(track.since, 3),
        }

    def _quoting(self, subject: AboutPerson) -> dict[str, Any]:
        fields = {name: getattr(subject, name) for name in ("person", "camera", "track", "box", "since")}
        return fields | {"time": round(self.time, 3)}


def as_box(corners: Sequence[float]) -> Box:
    left, top, right, bottom = corners
    return round(left), round(top), round(right - left), round(bottom - top)


def _best_seen(tracks: Sequence[Track]) -> Track:
    return max(tracks, key=lambda track: track.weight)


def _rounded(why: Why) -> Why:
    return Why(round(why.appearance, 2), round(why.time, 2), round(why.place, 2))
