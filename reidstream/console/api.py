"""The JSON API, which is also all that the console's pages use."""

import asyncio
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Raw, Struct, structs
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from reidstream.console.controls import Controls
from reidstream.console.routing import endpoint, in_thread, parameters, read_body
from reidstream.console.schema import event_schema
from reidstream.errors import InputError
from reidstream.events import Event
from reidstream.state import queries
from reidstream.state.export import FORMATS
from reidstream.state.forgetting import Forget, forget
from reidstream.state.history import History
from reidstream.state.search import Scope, Searcher
from reidstream.state.tables import TABLES, Visits
from reidstream.state.times import LATEST, parse_range
from reidstream.wire.sightings import Count, Seconds

if TYPE_CHECKING:
    from reidstream.matcher.identifier import Identifier

Limit = Annotated[int, Meta(ge=1, le=1000)]
VISITS_IN_LISTS = 20
PREVIEW_AGE_SECONDS = 0.07  # On average: half the time between two previews.
_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json"}


class Given(Struct, forbid_unknown_fields=True):
    """A request's parameters. This one has none."""


class View(Given):
    camera: str
    at: Seconds = LATEST


class OfTrack(Given):
    track: Count


class Same(Given):
    person: Count
    into: Count


class EventsPage(Given):
    after: Count = 0
    limit: Limit = 1000


class MatchesPage(Given):
    before: Count = 2**53 - 1
    limit: Limit = 24


class PeoplePage(Given):
    before: Seconds = LATEST
    before_person: Count = 0
    limit: Limit = 24


class JourneyPage(Given):
    person: Count
    before: Seconds = LATEST
    limit: Limit = 100


class Search(Given):
    camera: str | None = None
    since: str | None = None
    before: str | None = None
    box: str | None = None
    limit: Limit = 10


class Export(Given):
    table: Literal["visits", "journeys", "visitors", "flows"] = "visits"
    format: Literal["csv", "json"] = "csv"
    since: str | None = None
    before: str | None = None


class Api:
    def __init__(self, history: History, controls: Controls, *, has_token: bool) -> None:
        self._history, self._database, self._controls = history, history.database, controls
        self._has_token = has_token
        self._searcher = Searcher(history.database, history.sketcher)
        # The matcher shares this process, so heavy requests take turns.
        self._uploading = asyncio.Semaphore(4)
        self._working = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("/api/status", endpoint(self._status, Given)),
            Route("/api/view", endpoint(self._view, View)),
            Route("/api/site", endpoint(self._site, Given)),
            Route("/api/schema", endpoint(lambda _: event_schema(), Given)),
            Route("/api/events", endpoint(self._events, EventsPage)),
            Route("/api/matches", endpoint(self._matches, MatchesPage)),
            Route("/api/people", endpoint(self._people, PeoplePage)),
            Route("/api/people/{person}", endpoint(self._journey, JourneyPage)),
            Route("/api/thumbnails/{track}", endpoint(self._thumbnail, OfTrack)),
            Route("/api/export", endpoint(self._export, Export)),
            Route("/api/search", self._take_photo, methods=["POST"]),
            Route("/api/same", endpoint(self._same, Same), methods=["POST"]),
            Route("/api/not-same", endpoint(self._not_same, OfTrack), methods=["POST"]),
            Route("/api/forget", endpoint(self._forget, Forget), methods=["POST"]),
        ]

    def _status(self, _: Given) -> object:
        return {
            "now": self._controls.now(),
            "seq": self._history.newest_seq,
            "healthy": self._controls.healthy(),
            "stored": self._database.path is not None,
            "token": self._has_token,
            "cameras": self._controls.cameras(),
        }

    def _view(self, given: View) -> object:
        camera = next((camera for camera in self._controls.cameras() if camera.name == given.camera), None)
        if camera is None:
            raise queries.UnknownError(f"there is no camera named {given.camera!r}")
        present = self._controls.ask(lambda identifier: identifier.present(camera.name, given.at))
        return {
            "picture": self._controls.preview(camera.name),
            "time": self._controls.now() - camera.lag_seconds - PREVIEW_AGE_SECONDS,
            "size": camera.size,
            "people": [{"person": person, "track": track, "box": box} for person, track, box in present],
        }

    def _site(self, _: Given) -> object:
        remembered, links = self._controls.ask(lambda identifier: (identifier.gallery_size, identifier.links()))
        fields = ("source", "target", "overlap", "crossings", "seconds")
        return {"remembered": remembered, "links": [{name: getattr(link, name) for name in fields} for link in links]}

    def _events(self, page: EventsPage) -> object:
        return [Raw(body) for _, body in queries.events_after(self._database, page.after, page.limit)]

    def _matches(self, page: MatchesPage) -> object:
        return queries.latest_pairings(self._database, page.before, page.limit)

    def _people(self, page: PeoplePage) -> object:
        return queries.latest_journeys(self._database, (page.before, page.before_person), page.limit, VISITS_IN_LISTS)

    def _journey(self, page: JourneyPage) -> object:
        return queries.journey(self._database, page.person, page.limit, page.before)

    def _thumbnail(self, given: OfTrack) -> Response:
        return Response(queries.thumbnail(self._database, given.track), media_type="image/jpeg")

    def _export(self, given: Export) -> Response:
        with self._working:
            table = TABLES[given.table](Visits(self._database, *parse_range(given.since, given.before)))
        headers = {"Content-Disposition": f'attachment; filename="{given.table}.{given.format}"'}
        return StreamingResponse(FORMATS[given.format](table), headers=headers, media_type=_MEDIA_TYPES[given.format])

    async def _take_photo(self, request: Request) -> Response:
        from reidstream.console.photo import MOST_BYTES, choose, parse_box  # Only a search needs Pillow.

        given = parameters(request, Search)
        scope = Scope(given.camera, *parse_range(given.since, given.before))
        box = None if given.box is None else parse_box(given.box)

        def search() -> object:
            with self._working:
                choice = choose(photo, box)
                hits = self._searcher.search(choice.crop, scope, given.limit)
            return {"box": choice.box, "people": choice.people, "hits": hits}

        async with self._uploading:
            photo = await read_body(request, MOST_BYTES)
            return await in_thread(search)

    def _same(self, given: Same) -> object:
        def unite(identifier: "Identifier") -> list[Event]:
            one, other = (queries.journey(self._database, person, 1, LATEST) for person in structs.astuple(given))
            if one.person == other.person:
                raise InputError(f"both ids are person {one.person} already")
            subject = queries.subject(self._database, one.visits[0].track)
            return identifier.unite(subject, other.person, self._controls.now())

        return self._correct(unite)

    def _not_same(self, given: OfTrack) -> object:
        def detach(identifier: "Identifier") -> list[Event]:
            subject = queries.subject(self._database, given.track)
            if queries.journey(self._database, subject.person, 1, LATEST).total == 1:
                raise InputError(f"track {given.track} is the only visit of person {subject.person}")
            return identifier.detach(subject, self._controls.now())

        return self._correct(detach)

    def _forget(self, order: Forget) -> object:
        return forget(order, self._history, self._controls)

    def _correct(self, correction: "Callable[[Identifier], list[Event]]") -> list[Event]:
        """The events that it caused."""
        events: list[Event] = []

        def job(identifier: "Identifier") -> list[Event]:
            events.extend(correction(identifier))
            return events

        self._controls.correct(job)
        return events
