"""Gives a file's frames their numbers and times, whatever its timestamps do and whichever frames go undecoded."""

from bisect import bisect_left, bisect_right, insort

from reidstream.worker.pipeline import STEP_SECONDS

LONGEST_GAP_SECONDS = 3600  # A recorder that waits for motion leaves true gaps. A longer one is a broken timestamp.
SLACK_SECONDS = 1e-4  # More than the rounding of a Unix time. It always errs toward decoding.


class Timeline:
    """Seconds from the first frame. Where a timestamp is missing or has jumped, the frame follows at the usual pace."""

    def __init__(self, tick_seconds: float, frame_seconds: float) -> None:
        self._tick_seconds, self._frame_seconds = tick_seconds, frame_seconds
        self._anchor: tuple[int, float] | None = None  # A timestamp and its time.
        self._expected: list[float] = []  # The times, in order, of frames that were read and have not come out.
        self.number, self.time = 0, -frame_seconds  # Of the last frame placed.

    @property
    def end(self) -> tuple[int, float]:
        """The number and time of the last frame read."""
        return self.number + len(self._expected), max([0, self.time, *self._expected])

    def expect(self, stamp: int | None, next_look: float) -> bool:
        """Take note of a packet. False when the pipeline is sure to ignore its frame.

        Packets come out of order, and ahead of the frames, so `next_look` may be one look out of date.
        """
        if (time := self._regular(stamp)) is None:
            return True
        rivals = bisect_left(self._expected, time) - bisect_left(self._expected, next_look + SLACK_SECONDS)
        insort(self._expected, time)
        return time + SLACK_SECONDS >= next_look + (STEP_SECONDS if rivals > 0 else 0)

    def lose(self, stamp: int | None) -> None:
        """A packet could not be decoded. Its frame keeps its number."""
        if self._regular(stamp) not in self._expected:
            self.number += 1

    def place(self, stamp: int | None) -> None:
        """A frame has come out of the decoder, so those expected before it never will."""
        if (time := self._regular(stamp)) is not None:
            self.number += bisect_left(self._expected, time) + 1
            self.time = time
            del self._expected[: bisect_right(self._expected, time)]
            return
        number, time = self.end if self._expected else (self.number, self.time)
        self.number, self.time = number + 1, time + self._frame_seconds
        self._expected.clear()
        if stamp is not None:
            self._anchor = (stamp, self.time)

    def _regular(self, stamp: int | None) -> float | None:
        if stamp is None or self._anchor is None:
            return None
        time = self._anchor[1] + (stamp - self._anchor[0]) * self._tick_seconds
        return time if 0 < time - self.time <= LONGEST_GAP_SECONDS else None
