"""What recordings and streams share: a decoder that does as little as it may, and the limit on a frame's size."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, HWDevice
from av.container import InputContainer
from av.stream import Disposition

from reidstream.log import log
from reidstream.wire.sightings import LONGEST_SIDE

TOO_LARGE = f"its frames are larger than {LONGEST_SIDE} pixels a side"
# Refuses a giant frame before memory is spent on it. The slack is for the padding that FFmpeg counts in.
PIXEL_LIMIT = {"max_pixels": str((LONGEST_SIDE + 64) ** 2)}


class Decoder:
    def __init__(self, video: av.VideoStream) -> None:
        self._context = video.codec_context
        self._context.thread_count = 1
        self._context.options = {**PIXEL_LIMIT}
        self.independent = self._context.codec.intra_only  # No frame builds on another.

    @property
    def reorders(self) -> bool:
        return self._context.has_b_frames

    def decode(self, packet: "av.Packet[av.VideoStream] | None", *, needed: bool) -> list[av.VideoFrame]:
        """A frame that is not needed is decoded only if others build on it. None drains the decoder."""
        if self.independent and not needed:
            return []
        self._context.skip_frame = "DEFAULT" if needed else "NONREF"
        return self._context.decode(packet)


def video_of(container: InputContainer) -> av.VideoStream | None:
    """The first video that can be decoded. An album's cover is none."""
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & Disposition.attached_pic:
            return stream
    return None


def fits(picture: av.VideoFrame | av.VideoCodecContext) -> bool:
    return max(picture.width, picture.height) <= LONGEST_SIDE


@cache
def accelerator(decoder: str) -> HWAccel | None:
    """None stands for software. A process that has opened a device must not fork."""
    if decoder == "software":
        return None
    try:
        HWDevice(decoder)
    except av.FFmpegError as error:
        log.warning("cannot open the %s device (%s), so decoding is done in software", decoder, error.strerror)
        return None
    return HWAccel(decoder, allow_software_fallback=True)
