"""Puts several recordings' reports into one order that depends on their times alone, never on who was quicker."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator

from reidstream.wire.messages import Report


class Merge:
    def __init__(self, cameras: Iterable[str]) -> None:
        self._queues: dict[str, deque[Report]] = {camera: deque() for camera in cameras}
        self._open = set(self._queues)
        self._awaited = set(self._queues)  # Open with an empty queue: their next report might be the earliest.
        self._heads: list[tuple[float, str]] = []

    @property
    def finished(self) -> bool:
        return not self._open and not self._heads

    def add(self, camera: str, report: Report) -> None:
        if camera not in self._open:
            return
        if not self._queues[camera]:
            heapq.heappush(self._heads, (report.time, camera))
        self._queues[camera].append(report)
        self._awaited.discard(camera)
        if report.last:
            self._open.discard(camera)

    def abandon(self, camera: str) -> None:
        """Its worker has died. What it sent beyond the others' time is dropped."""
        self._open.discard(camera)
        self._awaited.discard(camera)
        self._queues[camera].clear()
        self._heads = sorted(head for head in self._heads if head[1] != camera)

    def take(self) -> Iterator[tuple[str, Report]]:
        while self._heads and not self._awaited:
            _, camera = heapq.heappop(self._heads)
            queue = self._queues[camera]
            report = queue.popleft()
            if queue:
                heapq.heappush(self._heads, (queue[0].time, camera))
            elif camera in self._open:
                self._awaited.add(camera)
            yield camera, report
