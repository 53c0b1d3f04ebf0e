"""What a scene is made of. Metres throughout: x runs along a concourse, y toward its shops, and z up."""

from dataclasses import dataclass
from functools import cached_property
from math import cos, radians, sin, tan
from typing import Literal, NamedTuple

import numpy as np

from reidstream.arrays import Floats

Colour = tuple[int, int, int]  # BGR.
SHOPS_Y = 7.0


@dataclass(frozen=True)
class Outfit:
    top: Colour
    legs: Colour
    name: str = ""
    cut: Literal["sleeves", "tee", "coat", "stripes"] = "sleeves"
    bag: Colour | None = None
    skin: Colour = (140, 172, 226)
    hair: Colour = (34, 40, 58)
    height: float = 1.75


class Stop(NamedTuple):
    time: float
    x: float
    y: float


class Pose(NamedTuple):
    x: float
    y: float
    heading: float  # Radians from the x axis.
    walked: float
    pace: float  # Metres a second.


@dataclass(frozen=True)
class Walker:
    """Goes straight from stop to stop, and exists from the first to the last. Two stops in one place are a wait."""

    outfit: Outfit
    path: tuple[Stop, ...]

    @cached_property
    def _columns(self) -> Floats:
        times, x, y = np.array(self.path, float).T
        return np.array([times, x, y, np.cumsum([0, *np.hypot(np.diff(x), np.diff(y))])])

    def pose(self, time: float) -> Pose | None:
        times, *rest = self._columns
        if not times[0] <= time <= times[-1]:
            return None
        # Looking a little before and after rounds the corners. Someone who stands turns away from the shops.
        x, y, walked = (np.interp([time - 0.3, time, time + 0.3], times, column) for column in rest)
        heading = np.arctan2(y[2] - y[0] - 0.05, x[2] - x[0])
        return Pose(x[1], y[1], heading, walked[1], (walked[2] - walked[0]) / 0.6)


@dataclass(frozen=True)
class View:
    """A camera, which faces the shops when `turn` is 0."""

    name: str
    x: float
    y: float = -4.0
    z: float = 3.3
    turn: float = 0  # Degrees to the right.
    tilt: float = 16  # Degrees down.
    cast: tuple[float, float, float] = (1, 1, 1)  # Gains for blue, green and red.
    grey: bool = False
    counter: float | None = None  # Whoever walks at this y is hidden from the waist down, and nearer people more.
    size: tuple[int, int] = (640, 360)

    @property
    def focal(self) -> float:
        return self.size[0] / 2 / tan(radians(27))

    @cached_property
    def matrix(self) -> Floats:
        """From (x, y, z, 1) to the pixel's column and row, each times the depth, and the depth."""
        turn, tilt = radians(self.turn), radians(self.tilt)
        right = np.array([cos(turn), -sin(turn), 0])
        ahead = np.array([sin(turn) * cos(tilt), cos(turn) * cos(tilt), -sin(tilt)])
        axes = np.array([right, np.cross(ahead, right), ahead])
        lens = np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])
        return np.asarray(lens @ np.column_stack([axes, -axes @ (self.x, self.y, self.z)]))

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The pixels and depths of points, which are in the last axis."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return seen[..., :2] / seen[..., 2:], seen[..., 2]

    def tint(self, colours: Floats) -> Floats:
        """BGR colours, in the last axis, as this camera records them."""
        colours = colours * self.cast
        if self.grey:
            colours = (colours @ (0.114, 0.587, 0.299))[..., None].repeat(3, axis=-1)
        return colours.clip(0, 255)


@dataclass(frozen=True)
class Scene:
    """In the truth, walkers are numbered from 1 in this order. Mannequins are drawn as people, and are not in it."""

    views: tuple[View, ...]
    walkers: tuple[Walker, ...]
    seconds: float
    mannequins: tuple[tuple[Outfit, float, float], ...] = ()  # With x and y.
    fps: int = 15


def stroll(outfit: Outfit, start: float, *places: tuple[float, float], speed: float = 1.4) -> Walker:
    """Someone who sets out at `start`, and walks through these (x, y) without a pause."""
    lengths = np.hypot(*np.diff(places, axis=0).T)
    times = start + np.cumsum([0, *lengths]) / speed
    return Walker(outfit, tuple(Stop(time, *place) for time, place in zip(times.tolist(), places, strict=True)))
