"""The matcher's clock, and a worker's knowledge of it."""

import time

SLEW = 0.05  # The most by which event time runs fast or slow while it closes on the system's clock.


class EventClock:
    """Unix time that never steps, so that setting the system's clock neither reorders events nor expires anyone."""

    def __init__(self, not_before: float | None) -> None:
        self._steered = time.monotonic()
        self._offset = max(time.time(), not_before or 0) - self._steered
        self._rate = 0.0

    def now(self) -> float:
        moment = time.monotonic()
        return moment + self._offset + self._rate * min(moment - self._steered, 1)

    def steer(self) -> float:
        """Call about once a second. Returns how far the system's clock is ahead."""
        now, self._rate = self.now(), 0
        self._steered = time.monotonic()
        self._offset = now - self._steered
        behind = time.time() - now
        self._rate = max(-SLEW, min(behind, SLEW))
        return behind


class RemoteClock:
    """Turns this host's monotonic clock into the matcher's time. The host's own idea of the date plays no part."""

    def __init__(self) -> None:
        self.offset = -float("inf")

    def learn(self, sent: float, answered: float, received: float) -> None:
        """The matcher read its clock between our sending and receiving.

        That bounds the offset on both sides. Moving it only as far as the bounds demand means that a slow round trip
        changes nothing, and that the error is at most the quickest one.
        """
        self.offset = min(max(self.offset, answered - received), answered - sent)
