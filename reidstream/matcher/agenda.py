"""When each question is asked: a track is announced in a second, then reviewed ever more rarely until it settles."""

from collections.abc import Iterable

from reidstream.matcher.association import CHANGE_ODDS, DISTANT_SECONDS, SECURE_ODDS, Association, probability
from reidstream.matcher.cuts import Cut, Cutter
from reidstream.matcher.evidence import Context
from reidstream.matcher.gallery import Person
from reidstream.matcher.ledger import Ledger
from reidstream.matcher.memory import Memory
from reidstream.matcher.track import Track
from reidstream.matcher.view import View
from reidstream.wire.sightings import Sightings

EARLIEST_ANNOUNCE_SECONDS, LATEST_ANNOUNCE_SECONDS = 0.4, 2.0
CLEAR_ODDS, CLEAR_WEIGHT = 4.0, 2.0
BRIEFEST_STRANGER_SECONDS = 0.5  # A shorter track that matches nobody is more likely a flicker than a person.
QUICKEST_REVIEW_SECONDS, SLOWEST_REVIEW_SECONDS = 0.5, 2.0
FIRST_LATE_REVIEW_SECONDS = 3.0
SECURE_SLOWING = 3.0
SETTLE_SECONDS = 60.0
SHORTLIST = 12
SEARCH_AGAIN = 1.7  # The gallery is searched anew when a track's samples have grown by this factor.
STUDY_SECONDS = 1.0
SLOWEST_REFRESH_SECONDS = 5.0  # Of what is worked out from the cameras' biases and mappings.


class Agenda:
    def __init__(self, memory: Memory, ledger: Ledger) -> None:
        self._memory, self._gallery, self._ledger = memory, memory.gallery, ledger
        self._context = Context(memory.routes, memory.overlaps)
        self._association = Association(memory.gallery, self._context)
        self._cutter = Cutter(memory.gallery, memory.overlaps, self._association)
        self.views: dict[str, View] = {}
        self._studied_at = self._refreshed_at = -float("inf")
        self._started_at = float("inf")

    def observe(self, camera: str, sightings: Sightings) -> None:
        glimpses = self._gallery.looks.glimpses(sightings.samples)
        self.advance(sightings.time)
        if camera not in self.views:
            self.views[camera] = View(camera, self._memory.new_track)
            self._memory.routes.watch(camera, sightings.time)
        view, now = self.views[camera], self._ledger.time
        sampled = [track for track in view.take(sightings, glimpses) if track.person]
        for track in sampled:
            self._gallery.touch(track)
        if sampled and now - view.compared_at >= STUDY_SECONDS:
            view.compared_at = now
            self._gallery.looks.find_twins([track for track in view.live.values() if now - track.seen < STUDY_SECONDS])
        ending = view.ending(sightings)
        for track in dict.fromkeys(sampled + [view.live[n] for n in ending]):
            if track.live and track.person:
                for cut in self._cutter.find(track, self._nearby(camera)):
                    self._cut(cut, sightings)
        self._announce([t for t in view.live.values() if now - t.since >= EARLIEST_ANNOUNCE_SECONDS], sightings)
        self._end(view, ending)
        for track in list(view.live.values()):
            if track.person and track.live and now >= track.review_at:
                self._review(track, sightings)
        self._tend(view)

    def advance(self, time: float) -> None:
        now = self._ledger.time = max(self._ledger.time, time)
        if now - self._studied_at < STUDY_SECONDS:
            return
        self._studied_at, self._started_at = now, min(self._started_at, now)
        self._memory.expire(now)
        if now - self._refreshed_at >= min((now - self._started_at) / 5, SLOWEST_REFRESH_SECONDS):
            self._refreshed_at = now
            self._gallery.looks.refresh()
            self._context.refresh()
        in_view = [track for view in self.views.values() for track in view.live.values() if track.weight]
        for cameras in self._memory.overlaps.study(in_view, self._gallery.looks):
            for view in (self.views[camera] for camera in cameras):
                for track in [*view.ended, *view.live.values()]:
                    track.review_at = now
        # A camera that reports tends its own tracks, which spreads the work.
        for view in self.views.values():
            if now - view.tended_at > FIRST_LATE_REVIEW_SECONDS:
                self._tend(view)

    def end_camera(self, camera: str) -> None:
        if view := self.views.get(camera):
            self._end(view, list(view.live))

    def finish(self) -> None:
        for camera in self.views:
            self.end_camera(camera)
        unsettled = [track for view in self.views.values() for track in view.ended]
        for track in unsettled:
            if self._ledger.time - track.seen < DISTANT_SECONDS:
                self._review(track)
        for track in unsettled:
            self._memory.settle(track)
        self.views.clear()

    def _cut(self, cut: Cut, sightings: Sightings | None) -> None:
        """What follows the cut becomes a new track. If the track has already left, it is only no longer believed."""
        view = self.views[cut.track.camera]
        if sightings and cut.track.live:
            view.cut(cut.track, cut.time, sightings)
            self._close(view, cut.track)
        else:
            cut.track.cut(cut.time)
        self._gallery.touch(cut.track)

    def _make_way(self, track: Track, candidates: list[Person], sightings: Sightings | None) -> None:
        if (cut := self._cutter.find_overrun(track, candidates)) and (sightings or not cut.track.live):
            self._cut(cut, sightings)

    def _announce(self, tracks: Iterable[Track], sightings: Sightings | None = None) -> None:
        new = [track for track in tracks if track.weight and not track.person]
        if not new:
            return
        candidates = [self._candidates(track) for track in new]
        for track, people in zip(new, candidates, strict=True):
            self._make_way(track, people, sightings)
        answers = self._association.choose(new, candidates)
        for track, (choice, clearness) in zip(new, answers, strict=True):
            if not track.live:
                ready = choice is not None or track.seen - track.since >= BRIEFEST_STRANGER_SECONDS
            else:
                # The longer it has waited, the less clear an answer will do.
                patience = 1 - (self._ledger.time - track.since) / LATEST_ANNOUNCE_SECONDS
                ready = min(clearness, CLEAR_ODDS * track.weight / CLEAR_WEIGHT) >= CLEAR_ODDS * patience
            if ready:
                self._ledger.announce(track, choice)
                track.review_at = self._ledger.time + QUICKEST_REVIEW_SECONDS

    def _end(self, view: View, numbers: list[int]) -> None:
        tracks = [view.live.pop(number) for number in numbers]
        for track in tracks:
            track.live = False
        self._announce(tracks)
        for track in tracks:
            if track.person:
                self._review(track, just_ended=True)
                self._close(view, track)
        for person in dict.fromkeys(track.person for track in tracks if track.person):
            self._memory.prune(person, self._ledger.time)

    def _close(self, view: View, track: Track) -> None:
        self._ledger.leave(track)
        view.ended.append(track)
        earlier = [t for t in self._gallery.people[track.person].tracks if t.since <= track.since and t is not track]
        belief = probability(self._association.weigh([track], earlier).odds) if earlier else 0
        if earlier:
            looks = self._gallery.looks
            looks.learn(looks.pooled([track]), looks.pooled(earlier), belief)
        self._memory.routes.learn(track, self._context.step(earlier, track).before, belief)

    def _tend(self, view: View) -> None:
        now = view.tended_at = self._ledger.time
        for track in view.ended:
            if now >= track.review_at:
                self._review(track)
        while view.ended and now - view.ended[0].seen > SETTLE_SECONDS:
            self._memory.settle(view.ended.popleft())

    def _review(self, track: Track, sightings: Sightings | None = None, *, just_ended: bool = False) -> None:
        if not self._gallery.holds(track):
            return
        candidates = self._candidates(track)
        self._make_way(track, candidates, sightings)
        move = self._association.reconsider(track, candidates, thorough=just_ended)
        if move.gain > CHANGE_ODDS:
            self._ledger.carry_out(move)
        now = self._ledger.time
        if track.live:
            wait = min(max((now - track.since) / 3, QUICKEST_REVIEW_SECONDS), SLOWEST_REVIEW_SECONDS)
        else:
            wait = max(now - track.seen, FIRST_LATE_REVIEW_SECONDS)
        track.review_at = now + wait * (SECURE_SLOWING if move.gain < -SECURE_ODDS else 1)

    def _candidates(self, track: Track) -> list[Person]:
        people = self._possible_people(track)
        others = (self._gallery.look(person) for person in people if person.number != track.person)
        self._gallery.looks.share_twins(track, others)
        return people

    def _possible_people(self, track: Track) -> list[Person]:
        if len(self._gallery.people) <= SHORTLIST:
            return list(self._gallery.people.values())
        if track.weight >= SEARCH_AGAIN * track.searched_weight:
            look, odds = self._gallery.looks.pooled([track]), self._memory.routes.source_odds(track.camera)
            shortlist = self._gallery.shortlist(look, track.since, odds, SHORTLIST)
            track.rivals = [person.number for person in self._association.plausible(track, shortlist)]
            track.searched_weight = track.weight
        rivals = [self._gallery.people[number] for number in track.rivals if number in self._gallery.people]
        return list(dict.fromkeys(rivals + self._nearby(track.camera)))

    def _nearby(self, camera: str) -> list[Person]:
        """Those whom place alone might speak for: in view of the same ground, or just lost from it."""
        cameras = [camera, *self._memory.overlaps.neighbours.get(camera, ())]
        tracks = [track for name in cameras if name in self.views for track in self.views[name].live.values()]
        tracks += [track for track in self.views[camera].ended if self._ledger.time - track.seen < DISTANT_SECONDS]
        people = self._gallery.people
        return [people[number] for number in dict.fromkeys(track.person for track in tracks) if number in people]
