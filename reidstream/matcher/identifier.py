"""The matcher as the rest of the program sees it: sightings in, events out."""

from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple

from reidstream.events import AboutPerson, Box, Event
from reidstream.matcher.agenda import Agenda
from reidstream.matcher.ledger import Ledger, as_box
from reidstream.matcher.looks import Looks
from reidstream.matcher.memory import Memory
from reidstream.matcher.records import Records
from reidstream.matcher.track import Track
from reidstream.metric import Model
from reidstream.settings.matching import Matching
from reidstream.wire.sightings import Sightings


class SiteLink(NamedTuple):
    source: str
    target: str
    overlap: bool
    crossings: int
    seconds: float | None  # The median walking time.


class Identifier:
    def __init__(self, model: Model, settings: Matching, records: Mapping[str, bytes] = {}) -> None:
        """`records` are all that `take_changes` gave in earlier runs."""
        self._memory = Memory(model, settings)
        self._records = Records(self._memory, records)
        self._ledger = Ledger(self._memory)
        self._agenda = Agenda(self._memory, self._ledger)
        self.gallery_emptied = self._records.emptied

    @property
    def gallery_size(self) -> int:
        return len(self._memory.gallery.people)

    def observe(self, camera: str, sightings: Sightings) -> list[Event]:
        """Replaces the worker's track numbers in `sightings` by those of the events, or by 0 where there is none.

        A descriptor that does not fit the model raises InputError, and changes nothing.
        """
        self._end_former_run(sightings.time)
        self._agenda.observe(camera, sightings)
        return self._ledger.take_events()

    def advance(self, time: float) -> list[Event]:
        """Time has passed with no sightings."""
        return self._at(time, lambda: None)

    def end_camera(self, camera: str, time: float) -> list[Event]:
        """The camera's tracks are over, and its worker's numbers may start again."""
        return self._at(time, lambda: self._agenda.end_camera(camera))

    def finish(self, time: float) -> list[Event]:
        return self._at(time, self._agenda.finish)

    def unite(self, subject: AboutPerson, into: int, time: float) -> list[Event]:
        """An operator says that the subject's person is `into`."""
        self._end_former_run(time)
        self._ledger.unite(subject, into)
        return self._ledger.take_events()

    def detach(self, subject: AboutPerson, time: float) -> list[Event]:
        """An operator says that the subject's track is not that person's."""
        self._end_former_run(time)
        self._ledger.detach(subject)
        return self._ledger.take_events()

    def forget(self, person: int) -> None:
        self._memory.forget(person)
        self._records.left_open = [track for track in self._records.left_open if track.person != person]
        self._drop(lambda track: track.person == person)

    def forget_before(self, time: float) -> None:
        self._memory.forget_before(time)
        self._drop(lambda track: track.is_before(time))

    def reconfigure(self, model: Model, settings: Matching) -> bool:
        """Returns whether the gallery was kept. It is not when the model needs other descriptors."""
        memory, former = self._memory, self._memory.gallery.looks
        memory.settings = settings
        memory.routes.state(settings.links)
        kept = model.fingerprint == former.model.fingerprint
        if not kept:
            self.forget_before(inf)
        if (looks := Looks(model)).digest != former.digest or not kept:
            looks.adopt([t for view in self._agenda.views.values() for t in view.live.values() if t.weight])
            memory.gallery.use(looks)
        return kept

    def take_changes(self) -> dict[str, bytes | None]:
        """The records to store since the last call. None deletes one."""
        return self._records.take_changes()

    def present(self, camera: str, at: float = inf) -> list[tuple[int, int, Box]]:
        """The person, track and box of everyone in view. Each box is where it was at that time, or was last seen."""
        view = self._agenda.views.get(camera)
        return [(t.person, t.number, as_box(t.box_at(at))) for t in view.live.values() if t.person] if view else []

    def links(self) -> list[SiteLink]:
        routes, overlaps = self._memory.routes, self._memory.overlaps
        links = {pair: SiteLink(*pair, True, 0, None) for pair in overlaps.mappings}
        for source, traffic in routes.cameras.items():
            for target, route in traffic.onward.items():
                if source != target and (crossings := round(route.people)):
                    overlap = overlaps.overlap(source, target)
                    links[source, target] = SiteLink(source, target, overlap, crossings, route.usual_seconds)
        return list(links.values())

    def _at(self, time: float, act: Callable[[], None]) -> list[Event]:
        self._end_former_run(time)
        self._agenda.advance(time)
        act()
        return self._ledger.take_events()

    def _end_former_run(self, time: float) -> None:
        """Tracks that were in view when a former run was killed never got their `leave`."""
        self._ledger.time = max(self._ledger.time, time)
        for track in self._records.left_open:
            self._ledger.leave(track)
        self._records.left_open = []

    def _drop(self, unwanted: Callable[[Track], bool]) -> None:
        for view in self._agenda.views.values():
            view.drop(unwanted)
