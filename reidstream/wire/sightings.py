"""What a camera saw: the payload of a worker's reports."""

from typing import Annotated

from msgspec import Meta, Struct

MOST_PEOPLE = 200  # In one frame of one camera.
LONGEST_SIDE = 8192  # Of a frame, in pixels.

# The bounds also keep out NaN and infinity.
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Seconds = Annotated[float, Meta(ge=-1e11, le=1e11)]
Share = Annotated[float, Meta(ge=0, le=1)]
Side = Annotated[int, Meta(ge=1, le=LONGEST_SIDE)]
Pixels = Annotated[float, Meta(ge=-LONGEST_SIDE, le=2 * LONGEST_SIDE)]
Corners = tuple[Pixels, Pixels, Pixels, Pixels]  # Left, top, right and bottom, in source pixels.


class Point(Struct, array_like=True, gc=False):
    """Where a tracked person was detected on one frame."""

    track: Count
    frame: Count
    time: Seconds
    box: Corners
    score: Share
    tangled: bool = False  # It overlaps someone else, so the tracker may have confused the two.


class Sample(Struct, array_like=True, gc=False):
    """One described crop of a tracked person."""

    track: Count
    time: Seconds
    descriptor: Annotated[bytes, Meta(max_length=2**17)]  # Little-endian float16, as wide as the model says.
    quality: Share  # Near 1 for a sharp view of the whole body with nobody in front.
    grey: bool  # The picture had no colour, as at night.
    thumbnail: Annotated[bytes, Meta(max_length=2**15)] | None = None  # JPEG.


class Sightings(Struct, array_like=True):
    """All that is new up to `time`. With nothing else in it, it is a time mark."""

    time: Seconds
    size: tuple[Side, Side]  # The frame's width and height.
    points: Annotated[list[Point], Meta(max_length=64 * MOST_PEOPLE)] = []
    samples: Annotated[list[Sample], Meta(max_length=2 * MOST_PEOPLE)] = []
    ended: Annotated[list[Count], Meta(max_length=4 * MOST_PEOPLE)] = []
