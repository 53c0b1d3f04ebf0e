"""The `[matching]` table: how long people are remembered, and what the installer knows of the site."""

from typing import Annotated

from msgspec import Meta, Struct


class Link(Struct, frozen=True, forbid_unknown_fields=True):
    """Two cameras, and the least and most seconds that it takes to walk from either to the other."""

    cameras: tuple[str, str]
    seconds: tuple[Annotated[float, Meta(ge=0, le=86_400)], Annotated[float, Meta(ge=0, le=86_400)]]

    def __post_init__(self) -> None:
        if self.seconds[0] > self.seconds[1]:
            raise ValueError("a link's least seconds exceed its most")


class Matching(Struct, frozen=True, forbid_unknown_fields=True):
    remember_seconds: Annotated[float, Meta(ge=1, le=7 * 86_400)] = 3600
    most_people: Annotated[int, Meta(ge=1, le=1_000_000)] = 10_000
    keep_pairs_seconds: Annotated[float, Meta(ge=0, le=30 * 86_400)] = 86_400  # For `adapt`.
    links: Annotated[tuple[Link, ...], Meta(max_length=10_000)] = ()
