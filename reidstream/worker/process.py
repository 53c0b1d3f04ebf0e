"""The worker's loop: one camera's frames in, reports out."""

import gc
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
from reidstream.worker.sources.streams import LATE_SECONDS, Stream, Trouble
from reidstream.worker.workshop import Workshop

PREVIEW_SIDE = 640
PREVIEW_GAP_SECONDS = 0.18
SERVE_GAP_SECONDS = 0.05
IDLE_SECONDS = 0.5


class Worker:
    def __init__(
        self, camera: Camera, place: Url | Path, workshop: Workshop, destination: Destination, alive: Callable[[], None]
    ) -> None:
        self._camera, self._place, self._workshop, self._alive = camera, place, workshop, alive
        self._counts = Counts()
        self._uplink = Uplink(destination, camera.name, self._counts, alive)
        self._files_start = self._uplink.wait_for_greeting().files_start
        self._start_pipeline()
        self._health = PictureHealth(camera.blank_seconds, camera.frozen_seconds)
        self._fault: Fault | None = None
        self._time = -float("inf")
        self._reported_at = self._previewed_at = self._served_at = 0.0

    def run(self) -> None:
        """Returns when a recording has ended and the matcher has all of it."""
        if self._camera.live:
            self._watch(Stream(self._camera, self._place, self._counts))
        else:
            self._play(open_recording(self._camera, self._counts))

    def _watch(self, stream: Stream) -> None:
        while True:
            frame = stream.next(IDLE_SECONDS)
            if not stream.stuck:
                self._alive()
            if frame:
                frame.time += self._uplink.clock.offset
                self._see(frame)
            elif trouble := stream.trouble:
                self._report_trouble(trouble)
            self._serve()

    def _report_trouble(self, trouble: Trouble) -> None:
        if trouble.fault != self._fault:
            log.warning("%s (%s): %s", self._camera.name, self._place, trouble.advice)
        elif time.monotonic() - self._reported_at < 1:
            return
        self._health = PictureHealth(self._camera.blank_seconds, self._camera.frozen_seconds)
        self._end_tracks(trouble.fault, max(self._time, time.monotonic() + self._uplink.clock.offset))

    def _play(self, recording: Recording) -> None:
        began = time.monotonic() + self._camera.offset_seconds
        seconds = 0.0
        for frame in recording.frames():
            self._alive()
            seconds = frame.time
            if self._files_start is not None:
                frame.time += self._files_start + self._camera.offset_seconds
                self._see(frame)
                self._uplink.wait_for_room()
            elif self._wait_for(began + seconds):
                frame.time += began + self._uplink.clock.offset
                self._see(frame)
            self._serve()
        if recording.cut_short:
            log.warning("%s is truncated after %.1f s: %s", recording.path, seconds, recording.cut_short)
        if self._counts.bad_packets:
            log.warning("%s: skipped %d damaged frames", recording.path, self._counts.bad_packets)
        self._end_tracks("truncated" if recording.cut_short else "ended", max(self._time, self._files_start or 0))
        self._uplink.wait_for_delivery()

    def _wait_for(self, due: float) -> bool:
        """Beside streams a recording plays in real time. False for a frame whose time has passed."""
        if time.monotonic() - due > LATE_SECONDS and time.monotonic() - self._reported_at < 1:
            self._counts.dropped_frames += 1
            return False
        while (early := due - time.monotonic()) > 0:
            self._alive()
            self._uplink.serve(early)
        return True

    def _see(self, frame: Frame) -> None:
        if self._run != self._uplink.run:
            self._start_pipeline()
        first = self._time == -float("inf")
        self._time = frame.time = max(frame.time, self._time)
        self._counts.frames += 1
        sightings = self._pipeline.feed(frame)
        self._health.see(frame)
        fault = self._health.fault
        if fault and fault != self._fault:
            log.warning("%s: %s", self._camera.name, ADVICE[fault])
        if sightings or first or fault != self._fault:
            self._fault, self._reported_at = fault, time.monotonic()
            self._uplink.report(frame.time, fault, sightings)
        if self._uplink.previews_wanted and time.monotonic() - self._previewed_at >= PREVIEW_GAP_SECONDS:
            self._previewed_at = time.monotonic()
            self._uplink.preview(_preview(frame))

    def _end_tracks(self, fault: Fault, when: float) -> None:
        sightings = self._pipeline.flush() if self._run == self._uplink.run else None
        self._time, self._fault, self._reported_at = when, fault, time.monotonic()
        self._uplink.report(when, fault, sightings)

    def _serve(self) -> None:
        """A file's frames come by the thousand a second, and most need no word with the matcher."""
        if time.monotonic() - self._served_at >= SERVE_GAP_SECONDS:
            self._served_at = time.monotonic()
            self._uplink.serve()

    def _start_pipeline(self) -> None:
        wanted = self._uplink.wait_for_greeting().wanted
        self._run = self._uplink.run
        self._pipeline = self._workshop.pipeline(wanted, self._camera.ignore)
        gc.freeze()


def _preview(frame: Frame) -> bytes:
    shrink = max(1, max(frame.size) / PREVIEW_SIDE)
    width, height = (max(1, round(side / shrink)) for side in frame.size)
    return cv2.imencode(".jpg", frame.scaled(width, height), (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()
