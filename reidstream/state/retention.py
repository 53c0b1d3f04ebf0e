"""How old is too old, on a clock that may be stepped."""

STEP_SECONDS = 60  # Event time that leaps ahead of real time by more than this, all at once, was not lived through.


class Horizon:
    """The event time before which nothing is kept. A leap of the clock ages nothing that came before it."""

    def __init__(self, keep_seconds: float) -> None:
        self._keep = keep_seconds
        self._last: tuple[float, float] | None = None
        self._steps: list[tuple[float, float]] = []  # When each landed and its size, newest first.

    def at(self, now: float, monotonic: float) -> float:
        if self._last:
            leap = (now - self._last[0]) - (monotonic - self._last[1])
            if leap > STEP_SECONDS:
                self._steps.insert(0, (now, leap))
        self._last = now, monotonic
        horizon = now - self._keep
        for index, (landed, size) in enumerate(self._steps):
            if horizon >= landed:  # This step, and those before it, are older than anything that is kept.
                del self._steps[index:]
                break
            horizon -= size
        return horizon
