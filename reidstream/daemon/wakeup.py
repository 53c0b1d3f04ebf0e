"""Lets signals and other threads interrupt a loop that waits on descriptors."""

import os
import signal
from contextlib import suppress


class Wakeup:
    """Make it on the main thread. The given signals then do nothing but arrive here."""

    def __init__(self, *signals: int) -> None:
        self.descriptor, self._bell = os.pipe()
        os.set_blocking(self.descriptor, False)
        os.set_blocking(self._bell, False)
        self._caught: list[int] = []
        signal.set_wakeup_fd(self._bell, warn_on_full_buffer=False)
        for number in signals:
            signal.signal(number, lambda caught, _: self._caught.append(caught))

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._bell, b"\0")

    def take_signals(self) -> list[int]:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 4096)
        return [self._caught.pop(0) for _ in range(len(self._caught))]
