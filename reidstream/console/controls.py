"""What the outputs and the console may ask of the matcher's process."""

from typing import Protocol

from msgspec import Struct

from reidstream.metric import Model
from reidstream.state.matcher_thread import MatcherThread


class CameraStatus(Struct, frozen=True):
    name: str
    up: bool
    reason: str | None = None  # Why it is down.
    fps: float = 0
    lag_seconds: float = 0
    size: tuple[int, int] | None = None  # Width and height, once a frame has come.
    people: int = 0  # In view.


class Controls(MatcherThread, Protocol):
    """Called from any thread."""

    @property
    def model(self) -> Model: ...

    def now(self) -> float:
        """Event time."""

    def healthy(self) -> bool:
        """False only when the matcher has stalled."""

    def cameras(self) -> list[CameraStatus]: ...

    def preview(self, camera: str) -> bytes | None:
        """The newest JPEG. Asking makes the worker send about five a second for the next few seconds."""
