"""The event stream: everything that the daemon tells its users."""

from typing import Literal

from msgspec import Struct, field

Box = tuple[int, int, int, int]  # Left, top, width and height, in source pixels.


class Stamped(Struct, kw_only=True, tag_field="type", tag=str.lower):
    seq: int = 0  # Set when the event is published.
    time: float


class AboutPerson(Stamped, kw_only=True):
    person: int
    camera: str
    track: int
    box: Box
    since: float


class Why(Struct):
    """What each kind of evidence added to the log-odds of "same person"."""

    appearance: float
    time: float
    place: float


class Appear(AboutPerson, kw_only=True):
    """Someone new."""


class Match(AboutPerson, kw_only=True):
    """Someone known, with where and when they were last seen."""

    last_camera: str
    last_track: int
    last_seen: float
    confidence: float
    why: Why


class Leave(AboutPerson, kw_only=True):
    """The track has ended. Its person was last seen there at `until`."""

    until: float


class Merge(AboutPerson, kw_only=True):
    """A correction: `person` was `into` all along, and is never used again. An operator's has no `why`."""

    into: int
    confidence: float
    why: Why | None = None


class Reassign(AboutPerson, kw_only=True):
    """A correction: the whole of this track belongs to `person`, not to `from`."""

    previous: int = field(name="from")


class Camera(Stamped, kw_only=True):
    """A camera has started or stopped delivering usable pictures."""

    camera: str
    state: Literal["up", "down"]
    reason: str | None = None


Event = Appear | Match | Leave | Merge | Reassign | Camera
