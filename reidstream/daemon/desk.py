"""Where the console's threads meet the matcher's: the `Controls` that the outputs are given."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from reidstream.console.controls import CameraStatus
from reidstream.daemon.cameras import CameraState
from reidstream.events import Event
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.outputs.publisher import OutputError

WATCH_SECONDS = 2
T = TypeVar("T")


class Desk:
    def __init__(
        self,
        model: Model,
        cameras: dict[str, CameraState],
        *,
        now: Callable[[], float],
        healthy: Callable[[], bool],
        publish: Callable[[list[Event]], None],
        ring: Callable[[], None],
    ) -> None:
        self.model = model
        self._cameras, self._now, self._healthy, self._publish, self._ring = cameras, now, healthy, publish, ring
        self._jobs: queue.SimpleQueue[tuple[Callable[[Identifier], Any], Future[Any]]] = queue.SimpleQueue()
        self._closing = threading.Lock()
        self._closed = False
        self.newly_watched: queue.SimpleQueue[CameraState] = queue.SimpleQueue()

    def now(self) -> float:
        return self._now()

    def healthy(self) -> bool:
        return self._healthy()

    def cameras(self) -> list[CameraStatus]:
        return [camera.status() for camera in list(self._cameras.values())]

    def preview(self, camera: str) -> bytes | None:
        if (state := self._cameras.get(camera)) is None:
            return None
        unwatched = state.watched_until < time.monotonic()
        state.watched_until = time.monotonic() + WATCH_SECONDS
        if unwatched:
            self.newly_watched.put(state)
            self._ring()
        return state.preview

    def ask(self, job: Callable[[Identifier], T]) -> T:
        answer: Future[T] = Future()
        with self._closing:
            if self._closed:
                answer.cancel()
            self._jobs.put((job, answer))
        self._ring()
        return answer.result()

    def correct(self, job: Callable[[Identifier], list[Event]]) -> None:
        self.ask(lambda identifier: self._publish(job(identifier)))

    def work(self, identifier: Identifier) -> None:
        """On the matcher's thread. Jobs that come meanwhile wait a turn, so that they cannot starve the cameras."""
        for _ in range(self._jobs.qsize()):
            job, answer = self._jobs.get()
            try:
                answer.set_result(job(identifier))
            except Exception as error:
                answer.set_exception(error)
                if isinstance(error, OutputError):
                    raise

    def close(self) -> None:
        with self._closing:
            self._closed = True
        while not self._jobs.empty():
            self._jobs.get()[1].cancel()
