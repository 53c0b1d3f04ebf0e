"""Seeded splits into training people, probes and a gallery, and the file that records them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import msgspec
import numpy as np

from reidstream.arrays import Ints
from reidstream.errors import InputError
from reidstream.metric.atomic import write_atomically
from reidstream.training.dataset import Dataset

Protocol = Literal["single-shot", "multi-shot", "retrieval"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
TRIALS = 10
_ETHZ_TRAINING_IMAGES = 6  # Of each person, as in the RBML paper.
_MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a data set."""

    protocol: Protocol
    train: Ints
    probes: Ints
    gallery: Ints


def draw(
    dataset: Dataset,
    train_people: int | None = None,
    trials: int | None = None,
    protocol: Protocol | None = None,
    seed: int = 0,
) -> list[Split]:
    """By default, half the people train and the rest test; with 0 all test. A published split keeps its sides.

    The people depend only on the seed and the trial, so that protocols and methods can be compared.
    """
    protocol = protocol or ("retrieval" if dataset.published else "single-shot")
    labels, train_rows, test_rows = dataset.labels, dataset.rows_for("train"), dataset.rows_for("gallery")
    candidates = labels[train_rows].matched()
    most = len(candidates) if dataset.published else len(candidates) - 2
    count = train_people if train_people is not None else most if dataset.published else len(candidates) // 2
    if count > most or count == 1 or (count == 0 and train_people is None):
        raise InputError(
            f"too few people: {dataset.path} has {len(candidates)} who appear in two cameras, "
            f"and this needs {max(count, 0 if train_people == 0 else 2)} for training and 2 for testing"
        )
    splits = []
    for trial in range(trials or TRIALS):
        rng = np.random.default_rng([seed, trial])
        chosen = rng.permutation(candidates)[:count]
        train = train_rows[labels[train_rows].rows_of(chosen)]
        if dataset.layout == "ethz" and count:
            train = np.concatenate([rng.permutation(own)[:_ETHZ_TRAINING_IMAGES] for own in _by_person(dataset, train)])
        test = test_rows[~np.isin(labels.people[test_rows], chosen)]
        splits.append(Split(protocol, np.sort(train), *_sides(dataset, test, protocol, rng)))
        if trial == 1 and not trials and _alike(*splits):  # Nothing is left to chance.
            return splits[:1]
    return splits


def _alike(a: Split, b: Split) -> bool:
    return all(map(np.array_equal, (a.train, a.probes, a.gallery), (b.train, b.probes, b.gallery)))


def _by_person(dataset: Dataset, rows: Ints) -> list[Ints]:
    return np.split(rows, np.flatnonzero(np.diff(dataset.labels.people[rows])) + 1)


def _sides(dataset: Dataset, test: Ints, protocol: Protocol, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The probes and the gallery."""
    if protocol == "retrieval":
        matched = test[dataset.labels[test].rows_of(dataset.labels[test].matched())]
        return dataset.rows_for("probe") if dataset.published else matched, test
    probes, gallery = [], []
    for rows in _by_person(dataset, test):
        cameras = dataset.labels.cameras[rows]
        if len(dataset.cameras) > 1:
            shown = cameras == (cameras.max() if len(dataset.cameras) == 2 else rng.choice(np.unique(cameras)))
        else:
            shown = rng.permutation(len(rows)) < (1 if protocol == "single-shot" else (len(rows) + 1) // 2)
        probes.append(rows[~shown])
        gallery.append(rng.choice(rows[shown], 1) if protocol == "single-shot" else rows[shown])
    return np.concatenate(probes), np.concatenate(gallery)


class _Trial(msgspec.Struct):
    protocol: Protocol
    train: list[str]
    probes: list[str]
    gallery: list[str]


class _File(msgspec.Struct):
    version: Literal[1]
    trials: list[_Trial]


def save(path: Path, dataset: Dataset, splits: Sequence[Split]) -> None:
    def names(rows: Ints) -> list[str]:
        return [dataset.entries[row].name for row in rows]

    trials = [_Trial(split.protocol, names(split.train), names(split.probes), names(split.gallery)) for split in splits]
    write_atomically(path, json.dumps(msgspec.to_builtins(_File(1, trials)), indent=1).encode())


def load(path: Path, dataset: Dataset) -> list[Split]:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {_MAX_FILE_BYTES >> 20} MiB")
        trials = msgspec.convert(json.loads(path.read_bytes()), _File).trials
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"cannot read the splits in {path}: {error}") from error
    row_of = {entry.name: row for row, entry in enumerate(dataset.entries)}

    def rows(names: list[str]) -> Ints:
        if unknown := [name for name in names if name not in row_of]:
            raise InputError(f"{path} names {unknown[0]}, which is not in {dataset.path}")
        return np.array([row_of[name] for name in names], int)

    splits = [Split(trial.protocol, rows(trial.train), rows(trial.probes), rows(trial.gallery)) for trial in trials]
    people = dataset.labels.people
    if not splits or not all(split.probes.size and split.gallery.size for split in splits):
        raise InputError(f"{path} needs trials that each have probes and a gallery")
    if any(np.isin(people[split.train], people[np.r_[split.probes, split.gallery]]).any() for split in splits):
        raise InputError(f"{path} tests on people whom it also trains on")
    return splits
