"""Annotated videos. They are drawn after the run, from its MOT files, so that each id is the corrected one."""

import os
import signal
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from functools import lru_cache
from math import cos, radians, sin
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from reidstream.arrays import Image
from reidstream.errors import InputError
from reidstream.log import log
from reidstream.outputs.mot import file_stem
from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.frame import Frame
from reidstream.worker.sources.recordings import open_recording

MARK = "Annotated by reidstream"  # In each file's comment. No file without it is ever replaced.
TICK = Fraction(1, 90_000)
ENCODING = {"preset": "superfast", "crf": "24"}
GOLDEN_ANGLE = 137.508  # As in the console: ids that are close get hues that are not.
FONT = cv2.FONT_HERSHEY_SIMPLEX


class _Row(NamedTuple):
    frame: int
    person: int
    left: int
    top: int
    width: int
    height: int


class AnnotatedVideos:
    def __init__(self, folder: Path, cameras: Sequence[Camera], *, exact: bool) -> None:
        """Refuses now, before the run, whatever would keep the videos from being written after it."""
        if not exact:
            raise InputError(
                "--video needs recordings alone, since it draws them once every id is final; "
                "watch streams in the console, with --listen"
            )
        self._cameras = {folder / f"{file_stem(camera.name)}.mp4": camera for camera in cameras}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for path in filter(Path.exists, self._cameras):
                if not _is_ours(path) or any(path.samefile(camera.source) for camera in cameras):
                    raise InputError(f"--video would overwrite {path}; choose another folder")
        except OSError as error:
            raise InputError(f"cannot write videos to {folder}: {error.strerror}") from error

    def write(self, tracks: Path) -> int:
        """`tracks` is the folder of MOT files. Returns the exit code."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        for path, camera in self._cameras.items():
            draft = path.with_name(f".{os.getpid()}.part")
            try:
                with (tracks / f"{file_stem(camera.name)}.txt").open() as lines, closing(_frames(camera)) as frames:
                    _encode(draft, _annotated(frames, (_Row(*map(int, line.split(",")[:6])) for line in lines)))
                draft.replace(path)
            except (OSError, av.FFmpegError) as error:
                log.error("cannot write %s: %s", path, error.strerror)
                return 1
            except KeyboardInterrupt:
                log.error("stopped before %s was written", path)
                return 1
            finally:
                draft.unlink(missing_ok=True)
            log.info("wrote %s", path)
        return 0


@lru_cache(maxsize=1024)
def colour_of(person: int) -> tuple[int, ...]:
    """BGR. All are equally light, so that black digits can be read on each."""
    hue = radians(person * GOLDEN_ANGLE)
    lab = np.array([[(76, 56 * cos(hue), 56 * sin(hue))]], np.float32)
    return tuple(round(255 * share) for share in cv2.cvtColor(lab, cv2.COLOR_Lab2BGR).ravel().tolist())


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with av.open(path.absolute(), format="mp4") as video:
            return video.metadata.get("comment") == MARK
    except av.FFmpegError:
        return False


def _frames(camera: Camera) -> Generator[Frame, None, None]:
    recording = open_recording(camera, Counts())
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task(escape(f"Drawing {camera.name}"))
        for frame in recording.frames():
            progress.update(task, completed=frame.time, total=recording.seconds)
            yield frame


def _annotated(frames: Iterable[Frame], rows: Iterator[_Row]) -> Iterator[tuple[float, Image]]:
    """Times and pictures. The rows come in the order of their frames."""
    row = next(rows, None)
    for frame in frames:
        # A copy, since a decoder may build the next frame on this one's memory.
        image = frame.scaled(*frame.size).copy()
        while row and row.frame <= frame.number:
            if row.frame == frame.number:
                _draw(image, row)
            row = next(rows, None)
        yield frame.time, image


def _draw(image: Image, row: _Row) -> None:
    colour, unit = colour_of(row.person), max(1, min(image.shape[:2]) / 540)
    cv2.rectangle(image, (row.left, row.top), (row.left + row.width, row.top + row.height), colour, round(2 * unit))
    text, scale, weight, margin = str(row.person), 0.55 * unit, round(2 * unit), round(3 * unit)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, weight)
    left = max(0, min(row.left, image.shape[1] - width - 2 * margin))
    bottom = max(row.top, height + 2 * margin)
    cv2.rectangle(image, (left, bottom - height - 2 * margin), (left + width + 2 * margin, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + margin, bottom - margin), FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)


def _encode(path: Path, pictures: Iterable[tuple[float, Image]]) -> None:
    """H.264 in MP4, which browsers and phones play, on the source's own timestamps."""
    with av.open(path.absolute(), "w", "mp4", {"movflags": "faststart"}) as file:
        file.metadata["comment"] = MARK
        video = file.add_stream("libx264", options=ENCODING, time_base=TICK)
        encoder = video.codec_context
        encoder.colorspace = Colorspace.ITU601  # OpenCV's. Players would assume another for large frames.
        stamp = -1
        for time, image in pictures:
            even = cv2.copyMakeBorder(image, 0, len(image) % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
            if stamp < 0:
                encoder.height, encoder.width = even.shape[:2]  # It scales any later frame of another size.
            planes = np.asarray(cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = stamp = max(stamp + 1, round(time / TICK))
            frame.time_base = TICK
            file.mux(video.encode(frame))
        file.mux(video.encode())
