"""What the outputs and the console may ask of the matcher's process."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from msgspec import Struct

from reidstream.events import Event

if TYPE_CHECKING:
    from reidstream.matcher.identifier import Identifier
    from reidstream.metric import Model

T = TypeVar("T")


class CameraStatus(Struct, frozen=True):
    name: str
    up: bool
    reason: str | None = None  # Why it is down.
    fps: float = 0
    lag_seconds: float = 0
    size: tuple[int, int] | None = None  # Width and height, once a frame has come.


class Controls(Protocol):
    """Called from other threads than the matcher's. `ask` and `correct` pass on whatever their job raises."""

    @property
    def model(self) -> "Model": ...

    def now(self) -> float:
        """Event time."""

    def healthy(self) -> bool:
        """False only when the matcher has stalled."""

    def cameras(self) -> list[CameraStatus]: ...

    def preview(self, camera: str) -> bytes | None:
        """The newest JPEG. Asking makes the worker send about five a second for the next few seconds."""

    def ask(self, job: "Callable[[Identifier], T]") -> T:
        """Run a job on the matcher's thread."""

    def correct(self, job: "Callable[[Identifier], list[Event]]") -> None:
        """Run a job on the matcher's thread, and publish its events and changes before returning."""
