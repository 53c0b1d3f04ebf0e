"""For a run on files: a progress bar on a terminal, and the closing summary."""

import sys
import time

from reidstream.events import AboutPerson, Event, Match, Merge
from reidstream.log import log

REDRAW_SECONDS = 0.2


class Progress:
    def __init__(self, start: float, seconds: float | None) -> None:
        self._start, self._seconds = start, 0.0
        self._began, self._drawn_at = time.monotonic(), 0.0
        self._people: set[int] = set()
        self._merged: set[int] = set()
        self._matches = self._across = 0
        self._bar = _Bar(seconds) if sys.stderr and sys.stderr.isatty() else None

    def count(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, AboutPerson):
                (self._merged if isinstance(event, Merge) else self._people).add(event.person)
            if isinstance(event, Match):
                self._matches += 1
                self._across += event.camera != event.last_camera

    def reach(self, when: float) -> None:
        self._seconds = when - self._start
        if self._bar and time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._bar.draw(self._seconds, self._tally)

    def make_way(self) -> None:
        """Events may go to the same terminal."""
        if sys.stdout and sys.stdout.isatty():
            self.erase()

    def erase(self) -> None:
        if self._bar:
            self._bar.erase()

    def summarise(self, *, finished: bool) -> None:
        took = time.monotonic() - self._began
        log.info(
            "%s%s (%d across cameras); %.1f s of video in %.1f s, %.1f times real time",
            *("" if finished else "stopped early: ", self._tally, self._across),
            *(self._seconds, took, self._seconds / took),
        )

    @property
    def _tally(self) -> str:
        people = len(self._people - self._merged)
        return f"{people} {'person' if people == 1 else 'people'}, {self._matches} match{'es' * (self._matches != 1)}"


class _Bar:
    def __init__(self, seconds: float | None) -> None:
        from rich import console, progress  # Only a terminal pays for the import.

        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.description}"),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=seconds)

    def draw(self, seconds: float, tally: str) -> None:
        self._bar.start()
        self._bar.update(self._task, completed=seconds, description=tally, refresh=True)

    def erase(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
