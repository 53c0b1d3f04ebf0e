"""How other threads reach the identifier."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from reidstream.events import Event

if TYPE_CHECKING:
    from reidstream.matcher.identifier import Identifier

T = TypeVar("T")


class MatcherThread(Protocol):
    """The one thread that may touch the identifier and write the history. Both calls raise what their job raises."""

    def ask(self, job: "Callable[[Identifier], T]") -> T:
        """Run a job there."""

    def correct(self, job: "Callable[[Identifier], list[Event]]") -> None:
        """Run a job there, and publish its events and changes before returning."""
