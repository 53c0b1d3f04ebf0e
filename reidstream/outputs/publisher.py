"""The matcher's one way out: number the events, store them, emit them.

Each library is imported only by a run that uses it.
"""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from reidstream.console.controls import CameraStatus, Controls
from reidstream.errors import InputError
from reidstream.events import Event
from reidstream.outputs.cursor import Cursor
from reidstream.outputs.follower import Follower, Sink
from reidstream.outputs.journal import Journal, OutputError, Queue
from reidstream.outputs.stdout import Stdout
from reidstream.settings import Settings
from reidstream.wire.sightings import Sample

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

__all__ = ["OutputError", "Publisher", "check_outputs"]

log = logging.getLogger(__name__)

FINISH_SECONDS = 10  # What the outputs get, at the end, to deliver what is left.


class Publisher:
    """`publish` and `close` belong to the matcher's thread. Only a run that listens needs a registry."""

    def __init__(
        self,
        settings: Settings,
        controls: Controls,
        registry: "CollectorRegistry | None",
        *,
        wait_for_stdout: bool,
        after_seq: int = 0,
    ) -> None:
        """Without a state folder, events are numbered on from `after_seq`."""
        self.records: Mapping[str, bytes] = {}  # The matcher's, as the last run left them.
        self.newest_time: float | None = None
        self.wants_thumbnails = False
        self.waiting = False  # True while stdout's reader holds up `publish`: that is no stall.
        self._wait_for_stdout = wait_for_stdout
        self._folder = Path(settings.state.folder) if settings.state.folder else None
        self._stdout_mourned = False
        self._journal: Journal = Queue(after_seq)
        self._followers: list[Follower] = []
        with ExitStack() as stack:
            if self._folder or settings.console.listen:
                self._open_history(settings, controls, registry, stack)
            stack.callback(self._close_followers)
            for sink in _sinks(settings, controls.cameras):
                sink.open()
                file = self._folder / "cursors" / sink.cursor_name if self._folder and sink.cursor_name else None
                self._followers.append(Follower(sink, self._journal, Cursor(file, self._journal.newest_seq)))
            self._stack = stack.pop_all()
        self._stdout, *others = self._followers
        for follower in others if wait_for_stdout else self._followers:
            follower.start()

    def publish(self, events: list[Event], samples: list[tuple[str, Sample]], changes: dict[str, bytes | None]) -> None:
        self.records = {}  # They are out of date, and may hold someone who is later forgotten.
        self._journal.record(events, [sample for _, sample in samples], changes if self._folder else {})
        if events:
            for follower in self._followers:
                follower.wake()
        if self._wait_for_stdout:
            self.waiting = True
            self._stdout.catch_up()
            self.waiting = False
        self._check_stdout()
        self._journal.tidy(min(follower.delivered for follower in self._followers))

    def close(self) -> None:
        self._stack.close()
        self._check_stdout()

    def _open_history(
        self, settings: Settings, controls: Controls, registry: "CollectorRegistry | None", stack: ExitStack
    ) -> None:
        from reidstream.outputs.archive import Archive

        self._journal = archive = stack.enter_context(
            closing(Archive(settings.state, controls, self._journal.newest_seq))
        )
        self.records, self.newest_time = archive.records(), archive.history.newest_time
        self.wants_thumbnails = settings.state.thumbnails
        if settings.console.listen and registry:
            from reidstream.console.server import Server
            from reidstream.outputs.metrics import OutputMetrics

            registry.register(OutputMetrics(self._followers, archive.history))
            stack.enter_context(closing(Server(settings.console, archive.history, controls, registry)))

    def _check_stdout(self) -> None:
        """Streams with a state folder lose nothing by going on. Any other run stops."""
        if not self._stdout.broken or self._stdout_mourned:
            return
        self._stdout_mourned = True
        if not self._folder:
            raise OutputError(f"{self._stdout.broken}. Stopping, because events would be lost")
        message = f"{self._stdout.broken}. The next run on this state will print the events that it missed"
        if self._wait_for_stdout:
            raise OutputError(message)
        log.error("%s.", message)

    def _close_followers(self) -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        for follower in self._followers:
            follower.finish_by(deadline)
        for follower in self._followers:
            follower.close()


def check_outputs(settings: Settings) -> None:
    """Refuse the settings that a publisher would refuse, without opening or contacting anything."""
    _sinks(settings, list)
    if settings.console.listen:
        from reidstream.console.access import Access

        Access(settings.console)


def _sinks(settings: Settings, cameras: Callable[[], list[CameraStatus]]) -> list[Sink]:
    sinks: list[Sink] = [Stdout()]
    if settings.mqtt:
        from reidstream.outputs.mqtt import MqttSink

        sinks.append(MqttSink(settings.mqtt, cameras))
    for number, webhook in enumerate(settings.webhooks, 1):
        from reidstream.outputs.webhook import WebhookSink

        sink = WebhookSink(webhook, number)
        if any(sink.cursor_name == other.cursor_name for other in sinks):
            raise InputError(f"{sink.name} has the same url as an earlier one")
        sinks.append(sink)
    if settings.pub:
        from reidstream.outputs.pub import PubSink

        sinks.append(PubSink(settings.pub))
    return sinks
