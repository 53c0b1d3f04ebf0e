"""The matcher's process: reports in, through the identifier, events out."""

import gc
import math
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import zmq
from msgspec import structs

from reidstream.daemon.bookmarks import Bookmarks
from reidstream.daemon.cameras import CameraState
from reidstream.daemon.children import FAILED, Lifeline
from reidstream.daemon.desk import Desk
from reidstream.daemon.handover import Handover
from reidstream.daemon.merge import Merge
from reidstream.daemon.plan import MatcherPlan
from reidstream.daemon.progress import Progress
from reidstream.daemon.switchboard import Switchboard
from reidstream.daemon.wakeup import Wakeup
from reidstream.errors import InputError
from reidstream.events import Event
from reidstream.log import Throttle, log
from reidstream.matcher.identifier import Identifier
from reidstream.outputs.mot import MotWriter
from reidstream.outputs.publisher import OutputError, Publisher
from reidstream.settings.matching import Matching
from reidstream.wire.clock import EventClock
from reidstream.wire.messages import ENDED, RejectedError, Report, read_sightings
from reidstream.wire.sightings import Sample
from reidstream.wire.sockets import Listener

if TYPE_CHECKING:
    from reidstream.daemon.metrics import Metrics

SILENT_SECONDS = 10  # A worker speaks every second.
MOST_SECONDS_AHEAD = 5  # A time in the future would expire the gallery.
CLOCK_WARNING_SECONDS = 60
CLOCK_STEPPED = (
    "event time is %+.0f s from the system's clock and closing slowly; a restart takes a later clock at once"
)
GALLERY_EMPTIED = "the new model describes people in another way, so the gallery was emptied; history is kept"


class WorkerGone(NamedTuple):
    """An order from the supervisor. The other is a new `MatcherPlan`."""

    camera: str
    reason: str


def run_matcher(plan: MatcherPlan, socket_path: str, mot: Path | None, handover: Handover, lifeline: Lifeline) -> int:
    try:
        _Matcher(plan, socket_path, mot, handover, lifeline).run()
    except OutputError as error:
        log.error("%s", error)
        return FAILED
    return 0


def _metrics(cameras: dict[str, CameraState]) -> "Metrics":
    from reidstream.daemon.metrics import Metrics  # Only a run that listens pays for the import.

    return Metrics(cameras)


def _matching(plan: MatcherPlan) -> Matching:
    """`adapt` reads its pairs from the state folder, so without one none is kept."""
    settings = plan.settings
    return settings.matching if settings.state.folder else structs.replace(settings.matching, keep_pairs_seconds=0)


class _Matcher:
    def __init__(
        self, plan: MatcherPlan, socket_path: str, mot: Path | None, handover: Handover, lifeline: Lifeline
    ) -> None:
        self._plan, self._handover, self._lifeline = plan, handover, lifeline
        self._turned_at: float | None = None  # None while starting and stopping, which may rightly take long.
        lifeline.excused = self._excused
        self._wakeup = Wakeup(signal.SIGTERM)
        self._throttle = Throttle()
        self._cameras = {camera.name: CameraState(camera.name) for camera in plan.settings.cameras}
        self._events: list[Event] = []
        self._samples: list[tuple[str, Sample]] = []
        self._time = 0.0  # Of the newest report from a recording.
        self._clock = EventClock(None)
        self._listener = Listener(socket_path)
        self._mot = MotWriter(mot, self._cameras) if mot else None
        self._metrics = _metrics(self._cameras) if plan.settings.console.listen else None
        self._desk = Desk(
            plan.model,
            self._cameras,
            now=self._now,
            healthy=self._healthy,
            publish=self._publish,
            ring=self._wakeup.ring,
        )
        registry = self._metrics.registry if self._metrics else None
        self._publisher = Publisher(
            plan.settings, self._desk, registry, wait_for_stdout=plan.exact, after_seq=handover.seq
        )
        self._identifier = Identifier(plan.model, _matching(plan), self._publisher.records or handover.records)
        if self._identifier.gallery_emptied:
            log.warning(GALLERY_EMPTIED)
        self._bookmarks = Bookmarks(self._publisher.records, (handover.run, handover.report))
        self._clock = EventClock(self._publisher.newest_time)
        self._time = self._files_start()
        self._merge = Merge(self._cameras) if plan.exact else None
        self._progress = Progress(self._time, plan.seconds) if plan.exact else None
        self._board = Switchboard(
            self._listener, self._cameras, self._now, plan.wanted, self._time if plan.exact else None, self._bookmarks
        )
        if self._metrics:
            self._metrics.switchboard = self._board
        if plan.listen:
            self._listener.open_to(plan.listen, plan.keys, self._board.refuse_key)
        gc.freeze()

    def run(self) -> None:
        try:
            self._match()
            self._turned_at = None
            self._publish(self._identifier.finish(self._now()))
        finally:
            self._turned_at = None
            self._desk.close()
            self._listener.close()
            if self._progress:
                self._progress.erase()
            self._publisher.close()
        if self._mot:
            try:
                self._mot.close()
            except OSError as error:
                raise OutputError(f"cannot write the tracks: {error.strerror}") from error
        if self._progress and self._merge:
            self._progress.summarise(finished=self._merge.finished)

    def _match(self) -> None:
        poller = zmq.Poller()
        for source in (self._listener.socket, self._wakeup.descriptor, self._lifeline.orders.fileno()):
            poller.register(source, zmq.POLLIN)
        next_second = 0.0
        while not (self._merge and self._merge.finished):
            self._turned_at = time.monotonic()
            self._lifeline.alive()
            ready = dict(poller.poll(max(0, math.ceil(1000 * (next_second - self._turned_at)))))
            if self._wakeup.descriptor in ready and self._answer_bell():
                return
            if self._lifeline.orders.fileno() in ready:
                self._obey(self._lifeline.orders.recv())
            self._take_reports()
            if time.monotonic() >= next_second:
                next_second = time.monotonic() + 1
                self._every_second()
            elif self._events:
                self._publish([])

    def _answer_bell(self) -> bool:
        """True when it is time to stop."""
        if self._wakeup.take_signals():
            return True
        self._desk.work(self._identifier)
        while not self._desk.newly_watched.empty():
            self._board.ask_for_previews(self._desk.newly_watched.get())
        return False

    def _take_reports(self) -> None:
        for camera, report in self._board.receive():
            if report is None:
                self._events += self._identifier.end_camera(camera.name, self._now())
            elif self._merge:
                self._merge.add(camera.name, report)
            else:
                self._bookmarks.move(camera.name, report)
                self._handover.run, self._handover.report = report.run, report.seq
                self._use(camera, report)
                self._handover.report = 0
                camera.lag_seconds = max(0, self._now() - report.time)
                if self._metrics:
                    self._metrics.lag.observe(camera.lag_seconds)
        if self._merge and self._progress:
            for name, report in self._merge.take():
                self._time = report.time
                self._use(self._cameras[name], report)
            self._progress.reach(self._time)

    def _use(self, camera: CameraState, report: Report) -> None:
        self._board.done_with(camera, report)
        try:
            self._check_time(report.time)
            if not report.fault:
                self._events += camera.set_fault(None, report.time)
            if report.sightings:
                self._observe(camera, report.sightings)
        except RejectedError as error:
            self._board.reject(camera, error)
        when = min(report.time, self._now())
        if report.last:
            self._events += self._identifier.end_camera(camera.name, when)
        if report.fault:
            self._events += camera.set_fault(report.fault, when)

    def _observe(self, camera: CameraState, payload: bytes) -> None:
        sightings = read_sightings(payload)
        times = [point.time for point in sightings.points] + [sample.time for sample in sightings.samples]
        self._check_time(max([sightings.time, *times]))
        try:
            with self._metrics.matching.time() if self._metrics else nullcontext():
                self._events += self._identifier.observe(camera.name, sightings)
        except InputError as error:
            raise RejectedError("descriptor", str(error)) from error
        camera.size = sightings.size
        self._samples += [(camera.name, sample) for sample in sightings.samples]
        if self._mot:
            self._mot.add(camera.name, sightings)

    def _check_time(self, when: float) -> None:
        if when - self._now() > MOST_SECONDS_AHEAD:
            raise RejectedError("untimely", f"{when - self._now():.0f} s in the future")

    def _every_second(self) -> None:
        for camera in self._cameras.values():
            camera.silent_seconds += 1
            if not self._merge and camera.silent_seconds == SILENT_SECONDS and camera.fault not in ENDED:
                log.warning("%s: nothing from its worker for %d s", camera.name, SILENT_SECONDS)
                self._lose(camera, "worker silent")
            camera.people = len(self._identifier.present(camera.name))
            if time.monotonic() < camera.watched_until:
                self._board.ask_for_previews(camera)
            else:
                camera.preview = None
        error = self._clock.steer()
        if not self._merge:
            if abs(error) > CLOCK_WARNING_SECONDS:
                self._throttle.warn("clock", CLOCK_STEPPED, -error)
            self._events += self._identifier.advance(self._now())
        if self._metrics:
            self._metrics.clock_error.set(error)
            self._metrics.gallery.set(self._identifier.gallery_size)
        self._publish([])

    def _obey(self, order: WorkerGone | MatcherPlan) -> None:
        if isinstance(order, MatcherPlan):
            self._reconfigure(order)
        elif camera := self._cameras.get(order.camera):
            self._lose(camera, order.reason)
            if self._merge:
                self._merge.abandon(camera.name)

    def _lose(self, camera: CameraState, reason: str) -> None:
        self._board.hang_up(camera)
        camera.fps = 0
        self._events += self._identifier.end_camera(camera.name, self._now())
        self._events += camera.set_fault(reason, self._now())

    def _reconfigure(self, plan: MatcherPlan) -> None:
        if plan.model.fingerprint != self._plan.model.fingerprint:
            for name in self._cameras:
                self._events += self._identifier.end_camera(name, self._now())
        self._plan, self._desk.model = plan, plan.model
        if not self._identifier.reconfigure(plan.model, _matching(plan)):
            log.warning(GALLERY_EMPTIED)
        if plan.keys:
            self._listener.allow(plan.keys.allowed)
        listed = [camera.name for camera in plan.settings.cameras]
        for name, camera in list(self._cameras.items()):
            if name not in listed and camera.fault and (not camera.route or camera.fault in ENDED):
                self._board.hang_up(self._cameras.pop(name))
        for name in listed:
            self._cameras.setdefault(name, CameraState(name))
        self._board.greet_anew(plan.wanted)  # Which also checks each key again.

    def _publish(self, more: list[Event]) -> None:
        events, self._events = self._events + more, []
        samples, self._samples = self._samples, []
        if self._progress and events:
            self._progress.count(events)
            self._progress.make_way()
        outlived = self._plan.settings.state.folder or not self._plan.exact  # By a later run, or a new matcher.
        changes = self._identifier.take_changes() if outlived else {}
        if changes:  # Otherwise an empty site would write to its disk every second.
            changes |= self._bookmarks.take_changes()
        self._handover.note(len(events), changes)
        self._publisher.publish(events, samples, changes)
        if self._metrics:
            self._metrics.count(events)
        if self._mot:
            self._mot.apply(events)

    def _files_start(self) -> float:
        if start := self._plan.settings.start:
            return start.timestamp()
        newest = self._publisher.newest_time
        return 0 if newest is None else math.floor(newest) + 1

    def _now(self) -> float:
        return self._time if self._plan.exact else self._clock.now()

    def _excused(self) -> bool:
        return self._turned_at is None or self._publisher.waiting

    def _healthy(self) -> bool:
        turned_at = self._turned_at
        stalled = turned_at is not None and time.monotonic() - turned_at > self._plan.settings.stall_seconds / 2
        return not stalled or self._excused()
