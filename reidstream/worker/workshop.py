"""Builds pipelines. One built before a fork spares each worker the time and memory of loading the networks."""

from collections.abc import Sequence

from reidstream.settings.networks import DetectorSettings
from reidstream.wire.messages import Wanted
from reidstream.worker.pipeline import Pipeline


class Workshop:
    def __init__(self, detector: DetectorSettings, expected: Wanted) -> None:
        """Raises InputError for an unusable detector or embedder."""
        self._detector, self.expected = detector, expected
        self._unused: Pipeline | None = self._build(expected, ())

    def pipeline(self, wanted: Wanted, ignore: Sequence[tuple[float, float, float, float]]) -> Pipeline:
        unused, self._unused = self._unused, None
        return unused if unused and not ignore and wanted == self.expected else self._build(wanted, ignore)

    def _build(self, wanted: Wanted, ignore: Sequence[tuple[float, float, float, float]]) -> Pipeline:
        return Pipeline(
            wanted.features, wanted.embedder, detector=self._detector, ignore=ignore, thumbnails=wanted.thumbnails
        )
