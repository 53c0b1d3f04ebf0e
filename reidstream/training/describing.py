"""Computing a data set's features on every core, or reading them from a cache."""

import hashlib
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np

from reidstream.appearance import EMBEDDING, Describer
from reidstream.arrays import Floats, Ints
from reidstream.errors import InputError
from reidstream.metric.atomic import write_atomically
from reidstream.training.dataset import Dataset
from reidstream.training.files import content
from reidstream.training.progress import bar
from reidstream.training.samples import Samples

MAX_BYTES = 8 * 2**30  # Of features in memory.
_BATCH = 32
_MOST_THREADS = 8  # Beyond this they only wait for the interpreter's lock.


def describe(
    dataset: Dataset,
    features: Sequence[str],
    embedder: bytes | None = None,
    cache: Path | None = None,
    rows: Ints | None = None,
) -> Samples:
    """Samples for all of the data set's rows, or for those given."""
    rows = np.arange(len(dataset)) if rows is None else rows
    places = _cache_files(dataset, rows, features, embedder, cache) if cache else {}
    found = {name: values for name, place in places.items() if (values := _cached(place, len(rows))) is not None}
    if missing := [name for name in features if name not in found]:
        found |= _computed(dataset, rows, missing, embedder).features
    for name in places.keys() & missing:
        np.save(buffer := io.BytesIO(), found[name])
        write_atomically(places[name], buffer.getvalue())
    return Samples(found, dataset.labels[rows], embedder)


def _computed(dataset: Dataset, rows: Ints, features: Sequence[str], embedder: bytes | None) -> Samples:
    describer = Describer(features, embedder)
    if 4 * len(rows) * describer.width > MAX_BYTES:
        raise InputError(f"the features of {len(rows):,} images need more than {MAX_BYTES >> 30} GiB; use fewer images")
    descriptors = np.empty((len(rows), describer.width), np.float32)

    def fill(start: int) -> None:
        for index in range(start, min(start + _BATCH, len(rows))):
            descriptors[index] = describer.describe([dataset.image(rows[index])])[0]

    starts = range(0, len(rows), _BATCH)
    with bar("Describing", len(starts)) as step, ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        for _ in pool.map(fill, starts):
            step()
    return Samples.of(descriptors, dict(zip(features, describer.widths, strict=True)), dataset.labels[rows], embedder)


def _cache_files(
    dataset: Dataset, rows: Ints, features: Sequence[str], embedder: bytes | None, cache: Path
) -> dict[str, Path]:
    """Named by the images' contents, so that no edit, renaming or upgrade can bring back stale features."""
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {cache} as a cache: {error.strerror}") from error
    images = hashlib.sha256(version("reidstream").encode())
    for row in rows:
        images.update(hashlib.sha256(content(dataset.files, dataset.entries[row].name)).digest())
    embedded = hashlib.sha256(images.digest() + (embedder or b""))
    return {
        name: cache / f"{name}-{(embedded if name == EMBEDDING else images).hexdigest()[:32]}.npy" for name in features
    }


def _cached(file: Path, count: int) -> Floats | None:
    try:
        values: Floats = np.load(file)
    except (OSError, ValueError, EOFError):  # Absent or damaged: it is computed again.
        return None
    return values if values.ndim == 2 and len(values) == count and np.isfinite(values).all() else None
