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

    def settle(self, track: Track, time: float) -> None:
        """The track's person is not in question any more: learn from it, and drop its detail."""
        if self.gallery.holds(track):
            tracks = self.gallery.people[track.person].tracks
            self.lessons.learn_from(track, tracks, self.overlaps)
            for old in surplus(tracks, time - self.settings.remember_seconds):
                self.gallery.remove(old, expired=True)
        track.settle()

    def expire(self, time: float) -> None:
        for track in self.gallery.expired(time - self.settings.remember_seconds, self.settings.most_people):
            self.gallery.remove(track, expired=True)
        self.lessons.expire(time)

    def forget(self, person: int) -> None:
        if person in self.gallery.people:
            for track in list(self.gallery.people[person].tracks):
                self.gallery.remove(track)
        self.lessons.drop(lambda lesson: any(view.person == person for view in lesson.views))

    def forget_before(self, time: float) -> None:
        for track in self.gallery.begun_before(time):
            self.gallery.remove(track)
        self.lessons.drop(lambda lesson: lesson.time < time)
