"""The daemon's chores that need the matcher's thread: `forget` orders, and the retention of its records."""

import math
import threading
from concurrent.futures import CancelledError
from pathlib import Path

from reidstream.log import Throttle
from reidstream.state.forgetting import forget, forget_records_before
from reidstream.state.history import History
from reidstream.state.matcher_thread import MatcherThread
from reidstream.state.orders import Inbox

POLL_SECONDS = 0.25
EXPIRE_EVERY_SECONDS = 60  # Of event time.


class Keeper:
    def __init__(self, folder: Path, history: History, matcher: MatcherThread) -> None:
        self._inbox = Inbox(folder)
        self._history = history
        self._matcher = matcher
        self._expired_before = -math.inf
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="keeper", daemon=True).start()

    def close(self) -> None:
        """It does not wait: the thread may itself be waiting for a matcher that has stopped."""
        self._closed.set()

    def _run(self) -> None:
        throttle = Throttle()
        while not self._closed.wait(POLL_SECONDS):
            try:
                self._inbox.serve(lambda order: forget(order, self._history, self._matcher))
                if (horizon := self._history.horizon) > self._expired_before + EXPIRE_EVERY_SECONDS:
                    forget_records_before(horizon, self._matcher)
                    self._expired_before = horizon
            except CancelledError:  # The matcher has stopped. `forget` sees that, and finishes the order itself.
                return
            except Exception as error:  # The chore is tried again, and must not end the thread.
                throttle.warn("erasing", "Erasing from the state was put off: %r", error)
