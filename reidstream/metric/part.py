"""One feature's share of a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from reidstream.appearance import FEATURES
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.projection import Projection


@dataclass(frozen=True, eq=False)
class Part:
    feature: str
    columns: slice  # Into the descriptor.
    codes: slice  # Into the code.
    projection: Projection
    gaussians: Gaussians
    weight: float

    @property
    def colour(self) -> bool:
        """Whether the feature is meaningless on grey video."""
        return self.feature in FEATURES and FEATURES[self.feature].colour


def side_by_side(widths: Iterable[int]) -> list[slice]:
    """Where blocks of these widths lie when they are concatenated."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(widths, initial=0))]
