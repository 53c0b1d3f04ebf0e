"""The matcher's one way out: number the events, store them, emit them."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec
from prometheus_client import CollectorRegistry

from reidstream.events import Event
from reidstream.outputs.controls import Controls
from reidstream.wire.sightings import Sample

if TYPE_CHECKING:
    from reidstream.settings import Settings


class OutputError(Exception):
    """The run cannot go on without losing events. The message names the cause."""


class Publisher:
    def __init__(
        self, settings: "Settings", controls: Controls, registry: CollectorRegistry, *, wait_for_stdout: bool
    ) -> None:
        self.records: Mapping[str, bytes] = {}
        self.newest_time: float | None = None
        self.wants_thumbnails = False
        self.waiting = False  # True while `publish` or `close` waits for stdout's reader: that is no stall.
        self._seq = 0

    def publish(self, events: list[Event], samples: list[tuple[str, Sample]], changes: dict[str, bytes | None]) -> None:
        for event in events:
            self._seq += 1
            event.seq = self._seq
        if events:
            sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(events))
            sys.stdout.buffer.flush()

    def close(self) -> None:
        sys.stdout.flush()
