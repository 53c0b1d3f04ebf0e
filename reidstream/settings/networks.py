"""The `[detector]` table, and the names for the ways in which a network wants its pixels."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reidstream.settings.outputs import Text

Pixels = Literal["bgr", "rgb", "rgb-unit", "rgb-signed", "bgr-signed", "imagenet"]
Side = Annotated[int, Meta(ge=32, le=4096)]


class DetectorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """With no file, it is the packaged detector. What else is left out follows from the network's layout."""

    file: Text | None = None
    pixels: Pixels | None = None
    person_class: Annotated[int, Meta(ge=0, le=100_000)] | None = None
    size: tuple[Side, Side] | None = None  # Width and height, for a network that takes any.

    def __post_init__(self) -> None:
        if not self.file and (self.pixels or self.person_class is not None or self.size):
            raise ValueError("`file` is missing; the other keys describe a detector of your own")
