"""Network and USB cameras: read on a thread, stamped on arrival, reconnected for ever."""

import errno
import queue
import threading
import time
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from reidstream.settings.cameras import Camera
from reidstream.settings.urls import Url
from reidstream.wire.messages import Counts, Fault
from reidstream.worker.frame import Frame
from reidstream.worker.sources.decoding import TOO_LARGE, fits, video_of

NO_PICTURE_SECONDS = 12  # Longer than cameras leave between keyframes.
FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 3
LOGIN_RETRY_SECONDS = 30  # Cameras lock an account that fails often.
LATE_SECONDS = 0.3  # A frame this old is decoded, since others build on it, but not looked at.
HOPELESS_SECONDS = 2  # From this age even decoding stops, until the next fresh keyframe.
MOST_WAITING_PACKETS = 256


class Trouble(NamedTuple):
    fault: Fault
    advice: str  # In an installer's words.


class _Arrival(NamedTuple):
    time: float
    index: int
    packet: "av.Packet[av.VideoStream]"
    decoder: av.VideoCodecContext


_NO_VIDEO = Trouble("no picture", "it sends no video that can be decoded; set it to H.264, H.265 or MJPEG")
_CLOSED = Trouble("unreachable", "the stream ended; the camera may be restarting")


class Stream:
    """Frame times are on this host's monotonic clock: cameras' own timestamps jump."""

    def __init__(self, camera: Camera, place: Url | Path, counts: Counts) -> None:
        self._camera = camera
        self._place = place
        self._counts = counts
        self.trouble: Trouble | None = None  # Stands until the next good picture.
        self._arrivals: queue.SimpleQueue[_Arrival] = queue.SimpleQueue()
        self._arrived = self._decoded = 0
        self._pictured_at = self._reader_seen_at = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._read_for_ever, name="reader", daemon=True).start()

    @property
    def stuck(self) -> bool:
        """The reader has outstayed all its timeouts, and only a new process can help."""
        return time.monotonic() - self._reader_seen_at > LOGIN_RETRY_SECONDS + 3 * self._camera.timeout_seconds

    def next(self, seconds: float) -> Frame | None:
        """A current frame, if the next packet comes within `seconds` and completes one."""
        try:
            arrival = self._arrivals.get(timeout=seconds)
        except queue.Empty:
            arrival = None
        if not self.trouble and self._starved(self._pictured_at):
            self.trouble = Trouble("no picture", "no usable picture arrives; check the network and the camera's codec")
        picture = self._decode(arrival) if arrival else None
        if arrival is None or picture is None:
            return None
        if not fits(picture):
            self.trouble = Trouble("too large", f"{TOO_LARGE}; use its second stream")
            return None
        self.trouble, self._pictured_at = None, time.monotonic()
        if self._pictured_at - arrival.time > LATE_SECONDS and not self._arrivals.empty():
            self._counts.dropped_frames += 1
            return None
        return Frame(arrival.index, arrival.time, picture)

    def close(self) -> None:
        self._closed.set()

    def _starved(self, since: float) -> bool:
        return time.monotonic() - since > max(NO_PICTURE_SECONDS, self._camera.timeout_seconds)

    def _decode(self, arrival: _Arrival) -> av.VideoFrame | None:
        unbroken = arrival.index == self._decoded + 1 and time.monotonic() - arrival.time < HOPELESS_SECONDS
        if not unbroken and not arrival.packet.is_keyframe:
            self._counts.dropped_frames += 1
            return None
        self._decoded = arrival.index
        try:
            pictures = arrival.decoder.decode(arrival.packet)
        except av.FFmpegError:
            self._counts.bad_packets += 1
            return None
        return pictures[-1] if pictures else None

    def _read_for_ever(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            began = self._reader_seen_at = time.monotonic()
            try:
                with self._open() as container:
                    trouble = self._read(container)
            except av.FFmpegError as error:
                trouble = _explain(error, self._camera, self._place)
            pause = FIRST_RETRY_SECONDS if self._pictured_at > began else min(2 * pause, LONGEST_RETRY_SECONDS)
            self._drop_waiting(0)  # Their pictures would pass for a recovery.
            self.trouble = trouble
            self._reader_seen_at = time.monotonic()
            if self._closed.wait(LOGIN_RETRY_SECONDS if trouble.fault == "login refused" else pause):
                return
            self._counts.reconnections += 1

    def _open(self) -> InputContainer:
        timeout = self._camera.timeout_seconds
        # The decoder learns all it needs from the stream, so probing would only delay the first frame.
        options = {"analyzeduration": "1", "fpsprobesize": "0"}
        if not isinstance(self._place, Url):
            # A blocking read would ignore the timeout.
            return av.open(
                str(self._place), "r", "v4l2", container_options={**options, "fflags": "nonblock"}, timeout=timeout
            )
        if self._place.scheme.startswith("rtsp"):
            options |= {"rtsp_transport": self._camera.transport, "allowed_media_types": "video"}
        else:
            options["format_whitelist"] = "mpjpeg,mjpeg,jpeg_pipe,mpegts"  # A playlist could name any address.
        return av.open(self._place.reveal(), "r", container_options=options, timeout=timeout)

    def _read(self, container: InputContainer) -> Trouble:
        video = video_of(container)
        if video is None:
            return _NO_VIDEO
        opened = time.monotonic()
        for packet in container.demux(video):
            self._reader_seen_at = time.monotonic()
            if self._closed.is_set() or self._starved(max(opened, self._pictured_at)):
                return self.trouble or _NO_VIDEO
            if packet.size:
                self._arrived += 1
                self._drop_waiting(MOST_WAITING_PACKETS)
                self._arrivals.put(_Arrival(self._reader_seen_at, self._arrived, packet, video.codec_context))
        return _CLOSED

    def _drop_waiting(self, keep: int) -> None:
        try:
            while self._arrivals.qsize() > keep:
                self._arrivals.get_nowait()
                self._counts.dropped_frames += 1
        except queue.Empty:
            pass


def _explain(error: av.FFmpegError, camera: Camera, place: Url | Path) -> Trouble:
    """Never quotes the exception, which quotes the URL and so the password."""
    match error:
        case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
            return Trouble("login refused", "the camera refused the user or the password")
        case av.HTTPNotFoundError() | av.HTTPBadRequestError():
            return Trouble("not found", "the camera has no stream at this path; look the path up in its manual")
        case av.ExitError() | TimeoutError():
            advice = f"nothing came for {camera.timeout_seconds:g} s; check the address, the cable and the firewall"
            return Trouble("unreachable", f"{advice}, and that the camera is not at its limit of viewers")
        case ConnectionRefusedError():
            return Trouble("unreachable", "the connection was refused; check the port, and that streaming is on")
        case OSError() if not isinstance(place, Url):
            return Trouble("unreachable", f"{error.strerror}; is it plugged in, free, and open to this user?")
        case OSError(errno=errno.EPROTONOSUPPORT):
            other = "udp" if camera.transport == "tcp" else "tcp"
            return Trouble("unreachable", f'the camera refuses {camera.transport}; set transport = "{other}"')
    return Trouble("unreachable", f"{error.strerror}; check the address and the network")
