"""What a runtime offers for one loaded network."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

Tensor = NDArray[Any]
Outputs = Mapping[str, Tensor]  # By name, in the network's order.


class Input(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # None: any length.
    dtype: str  # NumPy's name for it, where it has one.


class Engine(Protocol):
    inputs: list[Input]
    metadata: Mapping[str, str]

    def run(self, tensor: Tensor) -> Outputs: ...
