"""All that the matcher knows, in one place, and how it forgets."""

from reidstream.matcher.gallery import Gallery, surplus
from reidstream.matcher.lessons import Lessons
from reidstream.matcher.looks import Looks
from reidstream.matcher.overlaps import Overlaps
from reidstream.matcher.routes import Routes
from reidstream.matcher.track import Track
from reidstream.metric import Model
from reidstream.settings.matching import Matching


class Memory:
    def __init__(self, model: Model, settings: Matching) -> None:
        self.settings = settings
        self.gallery = Gallery(Looks(model))
        self.routes = Routes(settings.links)
        self.overlaps = Overlaps()
        self.lessons = Lessons()
        self.last_person = self.last_track = 0

    def new_person(self) -> int:
        self.last_person += 1
        return self.last_person

    def new_track(self) -> int:
        self.last_track += 1
        return self.last_track

    def settle(self, track: Track) -> None:
        """The track's person is not in question any more: learn from it, and drop its detail."""
        if self.settings.keep_pairs_seconds and self.gallery.holds(track):
            self.lessons.learn_from(track, self.gallery.people[track.person].tracks, self.overlaps)
        track.settle()

    def prune(self, person: int, time: float) -> None:
        for track in surplus(self.gallery.people[person].tracks, time - self.settings.remember_seconds):
            self.gallery.remove(track, expired=True)

    def expire(self, time: float) -> None:
        for track in self.gallery.expired(time - self.settings.remember_seconds, self.settings.most_people):
            self.gallery.remove(track, expired=True)
        self.lessons.drop_before(time - self.settings.keep_pairs_seconds)

    def forget(self, person: int) -> None:
        if person in self.gallery.people:
            for track in list(self.gallery.people[person].tracks):
                self.gallery.remove(track)
        self.lessons.drop(lambda lesson: any(view.person == person for view in lesson.views))

    def forget_before(self, time: float) -> None:
        for track in self.gallery.before(time):
            self.gallery.remove(track)
        self.lessons.drop_before(time)
