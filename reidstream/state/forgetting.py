"""Erasing from the history and from the matcher's memory together, whoever asks and whether or not a daemon runs."""

import time
from typing import TYPE_CHECKING

from msgspec import Struct

from reidstream.events import Event
from reidstream.state import queries
from reidstream.state.database import StateError
from reidstream.state.folder import set_aside_copies
from reidstream.state.history import History
from reidstream.state.matcher_thread import MatcherThread

if TYPE_CHECKING:
    from reidstream.matcher.identifier import Identifier

READERS_FINISH_SECONDS = 20


class Forget(Struct, forbid_unknown_fields=True):
    """One person, or everything before a time."""

    person: int | None = None
    before: float | None = None

    def __post_init__(self) -> None:
        if (self.person is None) == (self.before is None):
            raise ValueError("give either `person` or `before`")
        if not 0 <= (self.person or 0) < 2**53 or not abs(self.before or 0) < 1e11:
            raise ValueError("that person or time is out of range")


class Forgotten(Struct):
    visits: int = 0
    events: int = 0
    unsearched: list[str] = []  # Damaged databases that were set aside: nothing can be erased from those.


def forget(order: Forget, history: History, matcher: MatcherThread) -> Forgotten:
    """Safe to repeat: an order that was cut short is finished by giving it again."""
    done = Forgotten()
    if order.person is not None:
        _forget_person(order.person, history, matcher, done)
    elif order.before is not None:
        _forget_before(order.before, history, matcher, done)
    deadline = time.monotonic() + READERS_FINISH_SECONDS
    while not matcher.ask(lambda _: history.database.empty_log()):
        if time.monotonic() > deadline:
            raise StateError("erased, but a program that is reading the database keeps old copies alive: forget again")
        time.sleep(0.2)
    if history.database.path:
        done.unsearched = [str(path) for path in set_aside_copies(history.database.path.parent)]
    if order.person is not None and not (done.visits or done.events):
        raise queries.UnknownError(f"there is no person {order.person} in the history")
    return done


def forget_records_before(before: float, matcher: MatcherThread) -> None:
    def job(identifier: "Identifier") -> list[Event]:
        identifier.forget_before(before)
        return []

    matcher.correct(job)


def _forget_person(person: int, history: History, matcher: MatcherThread, done: Forgotten) -> None:
    def job(identifier: "Identifier") -> list[Event]:
        with history.database.reading() as connection:
            current = queries.current_id(connection, person)
        erased = history.forget_person(current)
        done.visits, done.events = len(erased.tracks), erased.events
        identifier.forget(current)
        return []

    matcher.correct(job)


def _forget_before(before: float, history: History, matcher: MatcherThread, done: Forgotten) -> None:
    forget_records_before(before, matcher)
    # What is recorded from here on stays, or a time in the future would be chased for ever.
    before = min(before, (history.newest_time or 0) + 0.001)
    while any(erased := matcher.ask(lambda _: history.forget_batch_before(before))):
        done.visits += len(erased.tracks)
        done.events += erased.events
