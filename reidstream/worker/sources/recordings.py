"""Video files and folders of frames, on their own timestamps."""

import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from reidstream.errors import InputError
from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.frame import Frame
from reidstream.worker.sources.decoding import TOO_LARGE, fits, video_of

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
LONGEST_GAP_SECONDS = 3600  # A recorder that waits for motion leaves true gaps. A longer one is a broken timestamp.
_NOT_VIDEO = re.compile(r"tty|x?bin|adf|idf|image2|.*_pipe")  # FFmpeg would play text and still pictures.

Frames = Generator[Frame, None, None]


class Recording(ABC):
    """Frame times count from 0."""

    def __init__(self, path: Path, fps: float, counts: Counts) -> None:
        self.path, self._fps, self._counts = path, fps, counts
        self.seconds: float | None = None  # As it claims; known once reading has begun.
        self.cut_short: str | None = None  # Why; known once reading has ended.

    def frames(self) -> Frames:
        with closing(self._frames()) as frames:
            for frame in frames:
                if not fits(frame.picture):
                    self.cut_short = TOO_LARGE
                    return
                yield frame

    def probe(self) -> Frame:
        """The first frame, or an InputError that says why there is none."""
        with closing(self.frames()) as frames:
            for frame in frames:
                return frame
        raise InputError(f"{self.path} is not a usable video: {self.cut_short or 'no frame of it can be decoded'}")

    @abstractmethod
    def _frames(self) -> Frames: ...


def open_recording(camera: Camera, counts: Counts) -> Recording:
    path = Path(camera.source)
    if path.suffix == ".toml":
        raise InputError(f"{path} is not a video; give a settings file with --config")
    try:
        status = path.stat()
    except OSError as error:
        shown = re.sub(":.*@", ":***@", camera.source)  # It may be a URL that lacks its scheme.
        raise InputError(f"cannot read {shown}: {error.strerror}") from None
    if stat.S_ISDIR(status.st_mode):
        return _Folder(path, camera.fps, counts)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is neither a file nor a folder")
    if not status.st_size:
        raise InputError(f"{path} is empty")
    return _File(path, camera.fps, counts)


class _Folder(Recording):
    def _frames(self) -> Frames:
        try:
            files = [f for f in self.path.iterdir() if f.suffix.lower() in PICTURE_SUFFIXES and f.name[0] != "."]
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error
        if not files:
            raise InputError(f"{self.path} holds no pictures; a folder of frames needs {', '.join(PICTURE_SUFFIXES)}")
        self.seconds = len(files) / self._fps
        for index, file in enumerate(sorted(files, key=_by_number)):
            try:
                pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
            except (OSError, cv2.error):
                pixels = None
            if pixels is None:
                self._counts.bad_packets += 1
            else:
                yield Frame(
                    index + 1, index / self._fps, av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "bgr24")
                )


def _by_number(file: Path) -> tuple[list[str], str]:
    """Puts 2.jpg before 10.jpg."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split("([0-9]+)", file.name)], file.name


class _File(Recording):
    def _frames(self) -> Frames:
        with self._open() as container:
            video = video_of(container)
            if video is None or _NOT_VIDEO.fullmatch(container.format.name):
                raise InputError(f"{self.path} is not a video")
            # A length guessed from the bit rate proves nothing.
            if container.duration and container.duration_estimation_method != "bitrate":
                self.seconds = container.duration / av.time_base
            timeline = _Timeline(float(video.time_base or 0), 1 / float(video.guessed_rate or self._fps))
            number = 0
            for packet in self._packets(container, video):
                try:
                    pictures = video.decode(packet)
                except av.FFmpegError:
                    self._counts.bad_packets += 1
                    number += 1
                    continue
                for picture in pictures:
                    number += 1
                    yield Frame(number, timeline.place(picture.best_effort_timestamp), picture)

    def _open(self) -> InputContainer:
        bare_jpegs = self.path.suffix.lower() in (".mjpeg", ".mjpg")
        try:
            # The list of protocols keeps a playlist posing as a video from reaching the network.
            return av.open(
                self.path.absolute(),
                "r",
                "mjpeg" if bare_jpegs else None,
                container_options={"protocol_whitelist": "file"},
            )
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise InputError(f"cannot read {self.path}: {error.strerror}") from error
            raise InputError(f"{self.path} is not a video, or is too damaged to open") from error

    def _packets(
        self, container: InputContainer, video: av.VideoStream
    ) -> "Generator[av.Packet[av.VideoStream] | None]":
        """The video's packets, then None to drain the decoder. The sound counts toward the claimed length too."""
        reached, torn = 0.0, False
        try:
            for packet in container.demux(video, *container.streams.audio):
                if not packet.size:
                    continue
                torn = packet.is_corrupt
                if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == video.index:
                    yield packet  # type: ignore[misc]
        except av.FFmpegError as error:
            self.cut_short = f"reading failed ({error.strerror})"
        if self.seconds and 0 < reached < self.seconds - 1:
            self.cut_short = f"it should last {self.seconds:.1f} s"
        elif torn:
            self.cut_short = "it ends in the middle of a frame"
        yield None


class _Timeline:
    """Seconds from the first frame. Where a timestamp is missing or has jumped, the frame follows at the usual pace."""

    def __init__(self, tick_seconds: float, frame_seconds: float) -> None:
        self._tick_seconds, self._frame_seconds = tick_seconds, frame_seconds
        self._time = -frame_seconds
        self._anchor: tuple[int, float] | None = None  # A timestamp and its time.

    def place(self, stamp: int | None) -> float:
        if stamp is not None and self._anchor:
            stamped = self._anchor[1] + (stamp - self._anchor[0]) * self._tick_seconds
            if 0 < stamped - self._time <= LONGEST_GAP_SECONDS:
                self._time = stamped
                return stamped
        self._time += self._frame_seconds
        if stamp is not None:
            self._anchor = (stamp, self._time)
        return self._time
