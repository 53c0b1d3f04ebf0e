"""Spaces a live camera's looks further apart while the processor is short.

Workers that all look as often as they can queue for the processor, and every event is late. Each sees the same queue,
so resting in proportion to it slows them all alike, until the queue is short again.
"""

import time

REST_PER_WAIT = 6  # So looks come a third of a second apart when each waits about 50 ms for the processor.
LONGEST_REST_SECONDS = 1.0
SMOOTHING = 0.2


class Pace:
    def __init__(self) -> None:
        self.next_look = 0.0  # On the monotonic clock.
        self._wait = 0.0
        self._arrived: float | None = None
        self._worked = time.thread_time()

    def begin_look(self, arrived: float) -> None:
        self._arrived = arrived

    def end_look(self) -> None:
        """Whatever time since the frame arrived this thread did not work, it waited."""
        before, self._worked = self._worked, time.thread_time()
        if self._arrived is not None:
            wait = max(time.monotonic() - self._arrived - (self._worked - before), 0)
            self._wait += SMOOTHING * (min(wait, LONGEST_REST_SECONDS) - self._wait)
            self.next_look = self._arrived + min(REST_PER_WAIT * self._wait, LONGEST_REST_SECONDS)
            self._arrived = None
