"""A decoded frame, converted only when and as far as someone asks."""

from dataclasses import dataclass

import av
import numpy as np

from reidstream.arrays import Image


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
        turns = self._quarter_turns
        if turns % 2:
            width, height = height, width
        pixels = self.picture.to_ndarray(width=width, height=height, format="bgr24", threads=1)
        return np.ascontiguousarray(np.rot90(pixels, turns), np.uint8)
