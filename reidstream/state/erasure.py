"""Deleting from the history, by person or by age."""

from sqlite3 import Connection
from typing import NamedTuple

from reidstream.state.looks import erase_looks
from reidstream.state.visits import refresh_people

BATCH = 200  # Rows of each table that go in one transaction, so that matching is never held up for long.


class Erased(NamedTuple):
    tracks: list[int]
    events: int


def erase_person(connection: Connection, person: int) -> Erased:
    """Their visits, every event about those, and every event that names an id of theirs."""
    ids = [(person,), *connection.execute("DELETE FROM aliases WHERE person = ? RETURNING alias", (person,))]
    tracks = [track for (track,) in connection.execute("SELECT track FROM visits WHERE person = ?", (person,))]
    before = connection.total_changes
    # The event that took a track from them is filed under its new owner.
    connection.executemany(
        "DELETE FROM events WHERE track IN (SELECT track FROM events WHERE person = ?1)"
        " AND json_extract(body, '$.from') = ?1",
        ids,
    )
    connection.executemany("DELETE FROM events WHERE person = ?", ids)
    connection.executemany("DELETE FROM events WHERE track = ?", [(track,) for track in tracks])
    events = connection.total_changes - before
    _erase_visits(connection, tracks)
    return Erased(tracks, events)


def erase_batch_before(connection: Connection, time: float, *, spare_those_in_view: bool) -> Erased:
    """The oldest events before `time`, and visits that began before it. Repeat until it erases nothing."""
    events = connection.execute(
        "DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE time < ? ORDER BY time LIMIT ?)", (time, BATCH)
    ).rowcount
    rows = connection.execute(
        "SELECT track FROM visits WHERE since < ? AND (ended OR NOT ?) ORDER BY since LIMIT ?",
        (time, spare_those_in_view, BATCH),
    )
    tracks = [track for (track,) in rows]
    _erase_visits(connection, tracks)
    if events < BATCH:
        connection.execute("DELETE FROM aliases WHERE time < ?", (time,))
    return Erased(tracks, events)


def _erase_visits(connection: Connection, tracks: list[int]) -> None:
    erase_looks(connection, tracks)
    people = {
        connection.execute("DELETE FROM visits WHERE track = ? RETURNING person", (track,)).fetchone()[0]
        for track in tracks
    }
    refresh_people(connection, people)
