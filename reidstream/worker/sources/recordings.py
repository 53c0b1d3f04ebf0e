"""Video files and folders of frames, on their own timestamps."""

import math
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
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
from reidstream.worker.sources.decoding import PIXEL_LIMIT, TOO_LARGE, Decoder, accelerator, fits, video_of
from reidstream.worker.sources.timeline import SLACK_SECONDS, Timeline

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_NOT_VIDEO = re.compile(r"tty|x?bin|adf|idf|image2|.*_pipe")  # FFmpeg would play text and still pictures.
_STAMPED = ("mov,", "matroska,")  # Formats that store each frame's own time, and do not leave it to be guessed.

Frames = Generator[Frame, None, None]
NextLook = Callable[[], float]


class Recording(ABC):
    """Frame times count from 0."""

    def __init__(self, camera: Camera, counts: Counts) -> None:
        self.path, self._camera, self._counts = Path(camera.source), camera, counts
        self.seconds: float | None = None  # As it claims; known once reading has begun.
        self.reached = 0.0  # The last frame's time; known once reading has ended,
        self.cut_short: str | None = None  # as is why it ended early.

    def frames(self, next_look: NextLook = lambda: -math.inf) -> Frames:
        """Frames before the time that `next_look` gives are left out, and where possible not even decoded.

        The last decoded frame comes in any case, to show who stayed to the end.
        """
        with closing(self._laps(next_look) if self._camera.loop else self._frames(next_look)) as frames:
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

    def _laps(self, next_look: NextLook) -> Frames:
        """Each lap takes exactly the claimed length, so that recordings of one length stay in step."""
        start, number, any_frame = 0.0, 0, False
        while True:
            for frame in self._frames(lambda: next_look() - start):  # noqa: B023
                any_frame = True
                yield Frame(number + frame.number, start + frame.time, frame.picture)
            if not any_frame:
                return
            start += self.seconds if self.seconds and not self.cut_short else self.reached + 1 / self._camera.fps
            number = self._counts.frames

    @abstractmethod
    def _frames(self, next_look: NextLook) -> Frames: ...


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
        return _Folder(camera, counts)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is neither a file nor a folder")
    if not status.st_size:
        raise InputError(f"{path} is empty")
    return _File(camera, counts)


class _Folder(Recording):
    def _frames(self, next_look: NextLook) -> Frames:
        try:
            files = [f for f in self.path.iterdir() if f.suffix.lower() in PICTURE_SUFFIXES and f.name[0] != "."]
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error
        if not files:
            raise InputError(f"{self.path} holds no pictures; a folder of frames needs {', '.join(PICTURE_SUFFIXES)}")
        self.seconds = len(files) / self._camera.fps
        for index, file in enumerate(sorted(files, key=_by_number)):
            self._counts.frames += 1
            self.reached = index / self._camera.fps
            wanted = self.reached + SLACK_SECONDS >= next_look() or index + 1 == len(files)
            if wanted and (picture := self._read(file)):
                yield Frame(index + 1, self.reached, picture)

    def _read(self, file: Path) -> av.VideoFrame | None:
        try:
            pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
        except (OSError, cv2.error):
            pixels = None
        if pixels is None:
            self._counts.bad_packets += 1
            return None
        return av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "bgr24")


def _by_number(file: Path) -> tuple[list[str], str]:
    """Puts 2.jpg before 10.jpg."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split("([0-9]+)", file.name)], file.name


class _File(Recording):
    def _frames(self, next_look: NextLook) -> Frames:
        with self._open() as container:
            video = video_of(container)
            if video is None or _NOT_VIDEO.fullmatch(container.format.name):
                raise InputError(f"{self.path} is not a video")
            if not fits(video.codec_context):
                raise InputError(f"{self.path} is not a usable video: {TOO_LARGE}")
            # A length guessed from the bit rate proves nothing.
            if container.duration and container.duration_estimation_method != "bitrate":
                self.seconds = container.duration / av.time_base
            timeline = Timeline(float(video.time_base or 0), 1 / float(video.guessed_rate or self._camera.fps))
            decoder = Decoder(video)
            foreseeable = decoder.independent or container.format.name.startswith(_STAMPED)
            look, left_out = next_look(), None
            for packet in self._packets(container, video):
                stamp = packet.pts if foreseeable and packet is not None and not packet.is_discard else None
                try:
                    pictures = decoder.decode(packet, needed=timeline.expect(stamp, look))
                except av.FFmpegError:
                    self._counts.bad_packets += 1
                    timeline.lose(stamp)
                    continue
                for picture in pictures:
                    timeline.place(picture.best_effort_timestamp)
                    left_out = frame = Frame(timeline.number, timeline.time, picture)
                    if timeline.time + SLACK_SECONDS >= look:
                        self.reached, left_out = timeline.time, None
                        yield frame
                        look = next_look()
            if left_out:
                yield left_out
            self.reached = timeline.end[1]

    def _open(self) -> InputContainer:
        bare_jpegs = self.path.suffix.lower() in (".mjpeg", ".mjpg")
        options = {"protocol_whitelist": "file"}  # Keeps a playlist posing as a video from reaching the network.
        if bare_jpegs:
            options["framerate"] = str(self._camera.fps)
        try:
            return av.open(
                self.path.absolute(),
                "r",
                "mjpeg" if bare_jpegs else None,
                PIXEL_LIMIT,
                options,
                hwaccel=accelerator(self._camera.decoder),
            )
        except av.FFmpegError as error:
            if isinstance(error, PermissionError):
                raise InputError(f"cannot read {self.path}: {error.strerror}") from error
            with self.path.open("rb") as file:
                if file.read(8)[4:] == b"ftyp":
                    raise InputError(
                        f"{self.path} is truncated or damaged: an MP4 file cannot be read without its index, "
                        "which is written when the recording ends"
                    ) from error
            raise InputError(f"{self.path} is not a video, or is too damaged to open") from error

    def _packets(
        self, container: InputContainer, video: av.VideoStream
    ) -> "Iterator[av.Packet[av.VideoStream] | None]":
        """The video's packets, then None to drain the decoder. The sound counts toward the claimed length too."""
        ticks = {stream.index: float(stream.time_base or 0) for stream in (video, *container.streams.audio)}
        reached, torn, ours = 0.0, False, video.index
        try:
            for packet in container.demux(*ticks):
                if not packet.size:
                    continue
                torn = packet.is_corrupt
                if (stamp := packet.pts or packet.dts) is not None:
                    reached = max(reached, (stamp + (packet.duration or 0)) * ticks[packet.stream_index])
                if packet.stream_index == ours:
                    self._counts.frames += 1
                    yield packet  # type: ignore[misc]
        except av.FFmpegError as error:
            self.cut_short = f"reading failed ({error.strerror})"
        if self.seconds and 0 < reached < self.seconds - 1:
            self.cut_short = f"it should last {self.seconds:.1f} s"
        elif torn:
            self.cut_short = "it ends in the middle of a frame"
        yield None
