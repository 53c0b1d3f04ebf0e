"""`forget` from outside the daemon: through it when it runs, and in its place when it does not."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from reidstream.events import Event
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Matching
from reidstream.state.database import Database, StateError, existing_file
from reidstream.state.folder import Folder, InUseError
from reidstream.state.forgetting import Forget, Forgotten, forget
from reidstream.state.history import History
from reidstream.state.orders import Order
from reidstream.state.queries import all_records
from reidstream.state.sketches import load_sketcher

T = TypeVar("T")
DAEMON_ANSWERS_SECONDS = 1800  # Long enough to erase a full history in batches.

# Only what was ordered may be erased, whatever limits the daemon is run with.
_NO_LIMITS = Matching(remember_seconds=7 * 86_400, most_people=1_000_000)


def forget_in(folder: Path, order: Forget) -> Forgotten:
    existing_file(folder)
    with suppress(InUseError):
        return _forget_here(folder, order)
    placed = Order(folder, order)
    placed.place()
    try:
        deadline = time.monotonic() + DAEMON_ANSWERS_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.1)
            if done := placed.answer():
                return done
            with suppress(InUseError):  # The daemon may stop before it has answered.
                return _forget_here(folder, order)
    finally:
        placed.withdraw()
    raise StateError(f"the daemon that holds {folder} does not answer; stop it, and forget again")


def _forget_here(folder: Path, order: Forget) -> Forgotten:
    with (
        closing(Folder(folder)),
        closing(Database(existing_file(folder), writable=True)) as database,
        closing(History(database, keep_seconds=math.inf, most_bytes=math.inf, thumbnails=False)) as history,
    ):
        return forget(order, history, _StandIn(history))


class _StandIn:
    """The matcher, brought back from its records for as long as one order takes."""

    def __init__(self, history: History) -> None:
        self._history = history
        with history.database.reading() as connection:
            (number,) = connection.execute("SELECT model FROM progress").fetchone()
            model = load_sketcher(connection, number).model if number else Model.load(METRIC)
        self._identifier = Identifier(model, _NO_LIMITS, all_records(history.database))

    def ask(self, job: Callable[[Identifier], T]) -> T:
        return job(self._identifier)

    def correct(self, job: Callable[[Identifier], list[Event]]) -> None:
        self._history.record(job(self._identifier), [], self._identifier.take_changes())
