"""The worker's loop: one camera's frames in, reports out."""

import gc
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from reidstream.log import log
from reidstream.settings.cameras import Camera
from reidstream.settings.urls import Url
from reidstream.wire.messages import Counts, Fault
from reidstream.wire.sockets import Destination
from reidstream.wire.uplink import Uplink
from reidstream.worker.frame import Frame
from reidstream.worker.picture_health import ADVICE, PictureHealth
from reidstream.worker.sources.recordings import Recording, open_recording
from reidstream.worker.sources.streams import LATE_SECONDS, Stream
from reidstream.worker.sources.troubles import Trouble
from reidstream.worker.workshop import Workshop

PREVIEW_SIDE = 640
PREVIEW_GAP_SECONDS = 0.13
NICENESS = 10  # Workers can look less often when the processor is short. The matcher has to keep up with them all.


class Worker:
    def __init__(
        self, camera: Camera, place: Url | Path, workshop: Workshop, destination: Destination, alive: Callable[[], None]
    ) -> None:
        self._camera, self._place, self._workshop, self._alive = camera, place, workshop, alive
        self._counts = Counts()
        self._uplink = Uplink(destination, camera.name, workshop.expected, self._counts, alive)
        self._files_start = self._uplink.wait_for_greeting().files_start
        self._fault: Fault | None = None
        self._reported_at = self._previewed_at = 0.0
        self._begin_run()

    def run(self) -> None:
        """Returns when a recording has ended and the matcher has all of it."""
        if self._camera.live:
            os.nice(NICENESS)
            self._watch(Stream(self._camera, self._place, self._counts))
        else:
            self._play(open_recording(self._camera, self._counts))

    def _begin_run(self) -> None:
        self._run, self._time = self._uplink.run, -math.inf
        self._pipeline = self._workshop.pipeline(self._uplink.wait_for_greeting().wanted, self._camera.ignore)
        self._health = PictureHealth(self._camera.blank_seconds, self._camera.frozen_seconds)
        gc.freeze()

    def _watch(self, stream: Stream) -> None:
        while True:
            due = self._pipeline.next_look - self._uplink.clock.offset
            if self._uplink.previews_wanted:
                due = min(due, self._previewed_at + PREVIEW_GAP_SECONDS)
            frame = stream.next(due)
            if not stream.stuck:
                self._alive()
            if frame:
                self._see(frame, self._uplink.clock.offset)
            elif trouble := stream.trouble:
                self._report_trouble(trouble)
            self._serve()

    def _report_trouble(self, trouble: Trouble) -> None:
        if trouble.fault != self._fault:
            log.warning("%s (%s): %s", self._camera.name, self._place, trouble.advice)
        elif time.monotonic() - self._reported_at < 1:
            return
        self._health.reset()
        self._end_tracks(trouble.fault, time.monotonic() + self._uplink.clock.offset)

    def _play(self, recording: Recording) -> None:
        began = time.monotonic() + self._camera.offset_seconds

        def start() -> float:
            if self._files_start is None:
                return began + self._uplink.clock.offset
            return self._files_start + self._camera.offset_seconds

        for frame in recording.frames(lambda: self._pipeline.next_look - start()):
            self._alive()
            if self._files_start is not None:
                self._see(frame, start())
                self._uplink.wait_for_room()
            elif self._wait_for(began + frame.time):
                self._see(frame, start())
            self._serve()
        if recording.cut_short:
            log.warning("%s is truncated after %.1f s: %s", recording.path, recording.reached, recording.cut_short)
        if self._counts.bad_packets:
            log.warning("%s: skipped %d damaged frames", recording.path, self._counts.bad_packets)
        self._end_tracks("truncated" if recording.cut_short else "ended", start() + recording.reached)
        self._uplink.wait_for_delivery()

    def _wait_for(self, due: float) -> bool:
        """Beside streams a recording plays in real time. False for a frame whose time has passed."""
        if time.monotonic() - due > LATE_SECONDS and time.monotonic() - self._reported_at < 1:
            self._counts.dropped_frames += 1
            return False
        while (early := due - time.monotonic()) > 0:
            self._alive()
            self._serve(early)
        return True

    def _see(self, frame: Frame, start: float) -> None:
        """`start` is when, on the matcher's clock, the source's own time was 0."""
        first = self._time == -math.inf
        self._time = frame.time = max(start + frame.time, self._time)
        sightings = self._pipeline.feed(frame)
        fault = self._health.see(frame)
        if fault and fault != self._fault:
            log.warning("%s: %s", self._camera.name, ADVICE[fault])
        if sightings or first or fault != self._fault:
            self._fault, self._reported_at = fault, time.monotonic()
            self._uplink.report(frame.time, fault, sightings)
        if self._uplink.previews_wanted and time.monotonic() - self._previewed_at >= PREVIEW_GAP_SECONDS:
            self._previewed_at = time.monotonic()
            self._uplink.preview(_preview(frame))

    def _end_tracks(self, fault: Fault, when: float) -> None:
        self._time, self._fault, self._reported_at = max(when, self._time), fault, time.monotonic()
        self._uplink.report(self._time, fault, self._pipeline.flush())

    def _serve(self, seconds: float = 0) -> None:
        self._uplink.serve(seconds)
        if self._run != self._uplink.run:
            self._begin_run()


def _preview(frame: Frame) -> bytes:
    shrink = max(1, max(frame.size) / PREVIEW_SIDE)
    width, height = (max(1, round(side / shrink)) for side in frame.size)
    return cv2.imencode(".jpg", frame.scaled(width, height), (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()
