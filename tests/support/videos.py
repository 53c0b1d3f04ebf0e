"""Short videos: cuts of the shared scenes for tests that need people, and drawn ones for those that don't."""

from fractions import Fraction

import av
import numpy as np

from tests.support.needs import shared


def cut(camera, folder, start, seconds):
    """Part of a camera such as "terrace/c0", copied without encoding. It begins at a keyframe: one every 2 s."""
    source = shared(f"data/scenes/{camera}.mp4")
    path = folder / source.name
    with av.open(source) as whole, av.open(path, "w", options={"movflags": "faststart"}) as part:
        video = whole.streams.video[0]
        copy = part.add_stream_from_template(video)
        first = None
        for packet in whole.demux(video):
            if not packet.size or packet.pts * video.time_base >= start + seconds:
                break
            if first is None and packet.is_keyframe and packet.pts * video.time_base >= start:
                first = packet.pts
            if first is not None:
                packet.pts, packet.dts, packet.stream = packet.pts - first, packet.dts - first, copy
                part.mux(packet)
    return path


def to_and_fro(camera, folder, start, seconds):
    """A cut followed by itself backwards, so that nobody leaps across the picture when it loops."""
    with av.open(path := cut(camera, folder, start, seconds)) as file:
        pictures = [frame.to_ndarray(format="bgr24") for frame in file.decode(video=0)]
    return encode(path, pictures + pictures[::-1], preset="ultrafast", g="25")


def numbered(number, width=160, height=96):
    """An empty scene with some detail, whose top row of blocks spells out `number` in binary."""
    pixels = np.linspace(40, 200, width, dtype=np.uint8)[None, :, None].repeat(height, 0).repeat(3, 2)
    for bit in range(10):
        pixels[:16, 16 * bit : 16 * (bit + 1)] = 255 * (number >> bit & 1)
    return pixels


def number_in(pixels):
    return sum(int(pixels[8, 16 * bit + 8, 0] > 127) << bit for bit in range(10))


def encode(path, pictures, fps=25, codec="libx264", stamps=None, rotation=0, **options):
    """`stamps` are the frames' times, in frames. `options` are the encoder's."""
    pictures = list(pictures)
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as file:
        quiet = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        video = file.add_stream(codec, fps, options={"g": "12", "bf": "0", **quiet, **options})
        encoder = video.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            video.set_display_rotation(rotation)
        for stamp, pixels in zip(stamps or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts, frame.time_base = stamp, Fraction(1, fps)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def drawn(path, frames=50, size=(160, 96), **options):
    """A video of `numbered` frames, from 1."""
    return encode(path, (numbered(number, *size) for number in range(1, frames + 1)), **options)
