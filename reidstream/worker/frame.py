"""A decoded frame, converted only when and as far as someone asks."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from reidstream.arrays import Image
from reidstream.worker.pictures import resized

# Setting a converter up costs more than using it, and a worker has one size of frame.
_CONVERTER = VideoReformatter()
_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}


@dataclass(slots=True)
class Frame:
    number: int  # From 1, counting every frame of the source.
    time: float  # Unix seconds on the matcher's clock. It never runs backwards.
    picture: av.VideoFrame

    @property
    def _quarter_turns(self) -> int:
        """Anticlockwise turns that stand a phone's video upright."""
        return round(self.picture.rotation / 90) % 4

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        width, height = self.picture.width, self.picture.height
        return (height, width) if self._quarter_turns % 2 else (width, height)

    def scaled(self, width: int, height: int) -> Image:
        """The upright picture in BGR."""
        pixels = _CONVERTER.reformat(self.picture, format="bgr24", threads=1).to_ndarray()
        return self._upright(np.asarray(pixels, np.uint8), width, height)

    def grey(self, width: int, height: int) -> Image:
        """The upright picture's brightness, which video holds ready."""
        picture = self.picture if self.picture.format.name in _LUMA_FIRST else self.picture.reformat(format="gray")
        plane = picture.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        return self._upright(rows[: plane.height, : plane.width], width, height)

    def _upright(self, pixels: Image, width: int, height: int) -> Image:
        if turns := self._quarter_turns:
            pixels = np.ascontiguousarray(np.rot90(pixels, turns))
        return pixels if pixels.shape[:2] == (height, width) else resized(pixels, width, height)
