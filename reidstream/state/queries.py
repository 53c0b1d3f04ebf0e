"""Questions about the history. Each is answered from an index, however long the history is."""

from sqlite3 import Connection

import msgspec
from msgspec import Raw, Struct

from reidstream.errors import InputError
from reidstream.events import AboutPerson, Appear, Box, Leave
from reidstream.state.database import Database

_VISITS = (
    "SELECT track, person, camera, since, until, ended, typeof(thumbnail) = 'blob'"
    " FROM visits LEFT JOIN looks USING (track)"
)


class UnknownError(InputError):
    """The history has no such person or track."""


class Visit(Struct):
    track: int
    person: int
    camera: str
    since: float
    until: float
    in_view: bool
    thumbnail: bool


class Journey(Struct):
    person: int
    total: int  # Of visits in the history.
    visits: list[Visit]  # The latest of them, oldest first.


class Pairing(Struct):
    """A match or a merge, and the two visits that it joined, as they are now."""

    event: Raw
    visit: Visit | None
    counterpart: Visit | None


def all_records(database: Database) -> dict[str, bytes]:
    with database.reading() as connection:
        return dict(connection.execute("SELECT key, value FROM records"))


def events_after(database: Database, seq: int, limit: int) -> list[tuple[int, bytes]]:
    """Each event's number and JSON."""
    with database.reading() as connection:
        return connection.execute(
            "SELECT seq, CAST(body AS BLOB) FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (seq, limit)
        ).fetchall()


def latest_pairings(database: Database, before_seq: int, limit: int) -> list[Pairing]:
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT body, track, counterpart FROM events INDEXED BY matches"
            " WHERE counterpart IS NOT NULL AND seq < ? ORDER BY seq DESC LIMIT ?",
            (before_seq, limit),
        ).fetchall()
        return [Pairing(Raw(body), find_visit(connection, a), find_visit(connection, b)) for body, a, b in rows]


def latest_journeys(database: Database, before: tuple[float, int], limit: int, visits_each: int) -> list[Journey]:
    """People, by when their latest visit began and then by id, from just before that pair downward."""
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT person FROM people WHERE (latest, person) < (?, ?) ORDER BY latest DESC, person DESC LIMIT ?",
            (*before, limit),
        ).fetchall()
        journeys = [find_journey(connection, person, visits_each) for (person,) in rows]
    return [journey for journey in journeys if journey.visits]


def journey(database: Database, person: int, limit: int, before: float) -> Journey:
    with database.reading() as connection:
        found = find_journey(connection, current_id(connection, person), limit, before)
    if not found.total:
        raise UnknownError(f"there is no person {person} in the history")
    return found


def thumbnail(database: Database, track: int) -> bytes:
    with database.reading() as connection:
        row = connection.execute("SELECT thumbnail FROM looks WHERE track = ?", (track,)).fetchone()
    if not (row and row[0]):
        raise UnknownError(f"there is no thumbnail of track {track}")
    return bytes(row[0])


def subject(database: Database, track: int) -> AboutPerson:
    """An event that describes the track as it is now, for a correction to be about."""
    with database.reading() as connection:
        row = connection.execute(
            "SELECT person, camera, since, until, ended, box FROM visits WHERE track = ?", (track,)
        ).fetchone()
    if row is None:
        raise UnknownError(f"there is no track {track} in the history")
    person, camera, since, until, ended, box = row
    box = msgspec.json.decode(box, type=Box)
    if ended:
        return Leave(time=until, person=person, camera=camera, track=track, box=box, since=since, until=until)
    return Appear(time=until, person=person, camera=camera, track=track, box=box, since=since)


def current_id(connection: Connection, person: int) -> int:
    row = connection.execute("SELECT person FROM aliases WHERE alias = ?", (person,)).fetchone()
    return row[0] if row else person


def find_visit(connection: Connection, track: int) -> Visit | None:
    row = connection.execute(f"{_VISITS} WHERE track = ?", (track,)).fetchone()
    return _visit(*row) if row else None


def find_journey(connection: Connection, person: int, limit: int, before: float = float("inf")) -> Journey:
    rows = connection.execute(
        f"{_VISITS} WHERE person = ? AND since < ? ORDER BY since DESC LIMIT ?", (person, before, limit)
    ).fetchall()
    (total,) = connection.execute("SELECT count(*) FROM visits WHERE person = ?", (person,)).fetchone()
    return Journey(person, total, [_visit(*row) for row in reversed(rows)])


def _visit(track: int, person: int, camera: str, since: float, until: float, ended: int, pictured: int) -> Visit:
    return Visit(track, person, camera, since, until, in_view=not ended, thumbnail=bool(pictured))
