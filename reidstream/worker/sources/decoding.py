"""What recordings and streams share: a decoder on one thread, and the limit on a frame's size."""

import av
from av.container import InputContainer
from av.stream import Disposition

from reidstream.wire.sightings import LONGEST_SIDE

TOO_LARGE = f"its frames are larger than {LONGEST_SIDE} pixels a side"
# Refuses a giant frame before memory is spent on it. The slack is for the padding that FFmpeg counts in.
PIXEL_LIMIT = {"max_pixels": str((LONGEST_SIDE + 64) ** 2)}


def video_of(container: InputContainer) -> av.VideoStream | None:
    """The first video that can be decoded, with its decoder set up. An album's cover is none."""
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & Disposition.attached_pic:
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {**PIXEL_LIMIT}
            return stream
    return None


def fits(picture: av.VideoFrame) -> bool:
    return max(picture.width, picture.height) <= LONGEST_SIDE
