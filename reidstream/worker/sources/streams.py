"""Network and USB cameras: read on a thread, stamped on arrival, reconnected for ever."""

import queue
import threading
import time
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from reidstream.settings.cameras import Camera
from reidstream.settings.urls import Url
from reidstream.wire.messages import Counts
from reidstream.worker.frame import Frame
from reidstream.worker.sources import troubles
from reidstream.worker.sources.decoding import PIXEL_LIMIT, Decoder, accelerator, fits, video_of
from reidstream.worker.sources.pace import Pace
from reidstream.worker.sources.troubles import Trouble

NO_PICTURE_SECONDS = 12  # Longer than cameras leave between keyframes.
FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 3
LOGIN_RETRY_SECONDS = 30  # Cameras lock an account that fails often.
LATE_SECONDS = 0.1  # A frame that was wanted and has waited this long for the processor counts as dropped.
PATIENCE_SECONDS = 0.5  # The longest that `next` waits for a frame.
LONGEST_CHASE_SECONDS = 3  # When decoding never catches up with the newest frame, an older one has to do.
HOPELESS_SECONDS = 2  # From this age even decoding stops, until the next keyframe.
MOST_WAITING_PACKETS = 256


class _Arrival(NamedTuple):
    time: float
    number: int
    packet: "av.Packet[av.VideoStream]"
    decoder: Decoder


class Stream:
    """Frame times are on this host's monotonic clock: cameras' own timestamps jump."""

    def __init__(self, camera: Camera, place: Url | Path, counts: Counts) -> None:
        self._camera, self._place, self._counts = camera, place, counts
        self.trouble: Trouble | None = None  # Stands until the next good picture.
        self._news: queue.SimpleQueue[_Arrival | Trouble] = queue.SimpleQueue()
        self._decoded, self._pace = 0, Pace()
        self._pictured_at = self._given_at = self._reader_seen_at = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._read_for_ever, name="reader", daemon=True).start()

    @property
    def stuck(self) -> bool:
        """The reader has outstayed all its timeouts, and only a new process can help."""
        return time.monotonic() - self._reader_seen_at > LOGIN_RETRY_SECONDS + 3 * self._camera.timeout_seconds

    def next(self, not_before: float) -> Frame | None:
        """The newest frame, once it is no older than `not_before`. None after a short wait or on news of trouble."""
        self._pace.end_look()
        # Packets decoded in a row cost less than each after a wake-up of its own, with cold caches.
        time.sleep(min(max(max(not_before, self._pace.next_look) - time.monotonic(), 0), PATIENCE_SECONDS))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                news = self._news.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                break
            if isinstance(news, Trouble):
                self.trouble = news
                return None
            if frame := self._take(news, not_before):
                return frame
            if time.monotonic() >= deadline:
                break
        if not self.trouble and self._starved(self._pictured_at):
            self.trouble = troubles.STARVED
        return None

    def close(self) -> None:
        self._closed.set()

    def _starved(self, since: float) -> bool:
        return time.monotonic() - since > max(NO_PICTURE_SECONDS, self._camera.timeout_seconds)

    def _take(self, arrival: _Arrival, not_before: float) -> Frame | None:
        age = time.monotonic() - arrival.time
        unbroken = arrival.number == self._decoded + 1 and age < HOPELESS_SECONDS
        if not (unbroken or arrival.packet.is_keyframe):
            self._counts.dropped_frames += 1
            return None
        self._decoded = arrival.number
        due, rested = arrival.time >= not_before, arrival.time >= self._pace.next_look
        wanted = due and rested and (self._news.empty() or time.monotonic() - self._given_at > LONGEST_CHASE_SECONDS)
        self._counts.dropped_frames += due and not wanted and (not rested or age > LATE_SECONDS)
        try:
            # Where frames come out late, leaving some out would make the delay, and so their times, uneven.
            pictures = arrival.decoder.decode(arrival.packet, needed=wanted or arrival.decoder.reorders)
        except av.FFmpegError:
            self._counts.bad_packets += 1
            return None
        if not pictures:
            return None
        if not fits(pictures[-1]):
            self.trouble = troubles.OVERSIZED
            return None
        self._pictured_at = time.monotonic()
        if not wanted:
            return None
        self.trouble, self._given_at = None, self._pictured_at
        self._pace.begin_look(arrival.time)
        return Frame(arrival.number, arrival.time, pictures[-1])

    def _read_for_ever(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            began = self._reader_seen_at = time.monotonic()
            try:
                with self._open() as container:
                    trouble = self._read(container)
            except av.FFmpegError as error:
                trouble = troubles.explain(error, self._camera, self._place, time.monotonic() - self._reader_seen_at)
            self._news.put(trouble)
            pause = FIRST_RETRY_SECONDS if self._pictured_at > began else min(2 * pause, LONGEST_RETRY_SECONDS)
            self._reader_seen_at = time.monotonic()
            rest = max(began + pause - self._reader_seen_at, FIRST_RETRY_SECONDS)  # A timeout is a pause too.
            if self._closed.wait(LOGIN_RETRY_SECONDS if trouble.fault == "login refused" else rest):
                return
            self._counts.reconnections += 1

    def _open(self) -> InputContainer:
        camera, place = self._camera, self._place
        # The decoder learns all it needs from the stream, so probing would only delay the first frame.
        options = {"analyzeduration": "1", "fpsprobesize": "0"}
        if isinstance(place, Url):
            options |= _network_options(camera, place)
        name, kind = (place.reveal(), None) if isinstance(place, Url) else (str(place), "v4l2")
        hardware = accelerator(camera.decoder)
        return av.open(name, "r", kind, PIXEL_LIMIT, options, timeout=camera.timeout_seconds, hwaccel=hardware)

    def _read(self, container: InputContainer) -> Trouble:
        video = video_of(container)
        if video is None:
            return troubles.NO_VIDEO
        if not fits(video.codec_context):
            return troubles.OVERSIZED
        decoder, opened = Decoder(video), time.monotonic()
        for packet in container.demux(video):
            self._reader_seen_at = time.monotonic()
            if self._closed.is_set() or self._starved(max(opened, self._pictured_at)):
                return self.trouble if self.trouble is troubles.OVERSIZED else troubles.STARVED
            if not packet.size:
                continue
            self._counts.frames += 1
            if self._news.qsize() < MOST_WAITING_PACKETS:
                self._news.put(_Arrival(self._reader_seen_at, self._counts.frames, packet, decoder))
            else:
                self._counts.dropped_frames += 1
        return troubles.CLOSED


def _network_options(camera: Camera, url: Url) -> dict[str, str]:
    options = {}
    if url.encrypted:
        options = {"tls_verify": str(int(camera.verify))} | ({"ca_file": camera.ca_file} if camera.ca_file else {})
    if url.scheme.startswith("rtsp"):
        return options | {"rtsp_transport": camera.transport, "allowed_media_types": "video"}
    # A playlist or a redirection could name any address.
    return options | {"format_whitelist": "mpjpeg,mjpeg,jpeg_pipe,mpegts", "max_redirects": "0"}
