"""Stores events, and keeps the tables of visits and people as replaying those events would leave them."""

from collections.abc import Iterable
from sqlite3 import Connection

import msgspec

from reidstream.events import AboutPerson, Camera, Event, Leave, Match, Merge, Reassign

_INSERT_EVENT = "INSERT INTO events (seq, time, body, person, track, counterpart) VALUES (?, ?, ?, ?, ?, ?)"
_PERSON_OF_TRACK = "SELECT person FROM visits WHERE track = ?"


def store_event(connection: Connection, event: Event) -> None:
    stamped = (event.seq, event.time, msgspec.json.encode(event).decode())
    if isinstance(event, Camera):
        connection.execute(_INSERT_EVENT, (*stamped, None, None, None))
        return
    connection.execute(_INSERT_EVENT, (*stamped, event.person, event.track, _counterpart(connection, event)))
    changed = {event.person}
    if isinstance(event, Merge):
        _merge(connection, event)
        changed.add(event.into)
    elif isinstance(event, Reassign):
        connection.execute("UPDATE visits SET person = ? WHERE track = ?", (event.person, event.track))
        changed.add(event.previous)
    else:
        changed.update(person for (person,) in connection.execute(_PERSON_OF_TRACK, (event.track,)))
        _store_visit(connection, event)
    refresh_people(connection, changed)


def refresh_people(connection: Connection, people: Iterable[int]) -> None:
    for person in people:
        (latest,) = connection.execute("SELECT max(since) FROM visits WHERE person = ?", (person,)).fetchone()
        if latest is None:
            connection.execute("DELETE FROM people WHERE person = ?", (person,))
        else:
            connection.execute("REPLACE INTO people VALUES (?, ?)", (person, latest))


def _store_visit(connection: Connection, event: AboutPerson) -> None:
    until, ended = (event.until, True) if isinstance(event, Leave) else (event.time, False)
    connection.execute(
        "REPLACE INTO visits (track, person, camera, since, until, ended, box) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (event.track, event.person, event.camera, event.since, until, ended, msgspec.json.encode(event.box).decode()),
    )


def _merge(connection: Connection, event: Merge) -> None:
    connection.execute("UPDATE visits SET person = ? WHERE person = ?", (event.into, event.person))
    connection.execute("UPDATE aliases SET person = ? WHERE person = ?", (event.into, event.person))
    connection.execute("REPLACE INTO aliases VALUES (?, ?, ?)", (event.person, event.into, event.time))


def _counterpart(connection: Connection, event: AboutPerson) -> int | None:
    """The track to show beside this one as the reason for its id."""
    if isinstance(event, Match):
        return event.last_track
    if not isinstance(event, Merge):
        return None
    latest = connection.execute(
        "SELECT track FROM visits WHERE person = ? ORDER BY since DESC LIMIT 1", (event.into,)
    ).fetchone()
    return latest[0] if latest else None
