"""Sketches: about a hundred bytes that say how a visit looked, packed so that a search can read them all."""

import tempfile
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from reidstream.arrays import Floats
from reidstream.metric import Model
from reidstream.state.database import padding

DIMENSIONS = 96
COLOUR_WEIGHT = 0.2  # A photo comes with a colour cast that nobody has measured.
PER_BLOCK = 105  # Three pages.
SKETCH = np.dtype([("track", "<i8"), ("since", "<f8"), ("scale", "<f4"), ("point", "i1", DIMENSIONS)])
Sketches = NDArray[np.void]


class Sketcher:
    """Maps descriptors to points that lie in the same direction for the same person.

    It keeps to the first model that it met for its kind of descriptor, so a new metric leaves old sketches valid.
    """

    def __init__(self, number: int, model: Model, axes: Floats) -> None:
        self.number = number
        self.model = model
        self._axes = axes

    def place(self, descriptors: Floats) -> Floats:
        return self.model.encode(descriptors) @ self._axes

    def sketch(self, descriptors: Floats, tracks: list[int], starts: list[float]) -> Sketches:
        points = self.place(descriptors)
        sketches = np.zeros(len(points), SKETCH)
        sketches["track"], sketches["since"] = tracks, starts
        sketches["scale"] = np.maximum(np.abs(points).max(axis=1), 1e-12) / 127
        sketches["point"] = np.rint(points / sketches["scale"][:, None])
        return sketches


def adopt_model(connection: Connection, model: Model) -> Sketcher:
    """The sketcher for this model's descriptors, which is made and stored if they are of a new kind."""
    found = connection.execute("SELECT id FROM models WHERE fingerprint = ?", (model.fingerprint,)).fetchone()
    sketcher = load_sketcher(connection, found[0]) if found else _store_sketcher(connection, model)
    connection.execute("UPDATE progress SET model = ?", (sketcher.number,))
    connection.execute(
        "DELETE FROM models WHERE id != ? AND NOT EXISTS (SELECT * FROM blocks WHERE model = models.id)",
        (sketcher.number,),
    )
    return sketcher


def load_sketcher(connection: Connection, number: int) -> Sketcher:
    stored, axes = connection.execute("SELECT file, axes FROM models WHERE id = ?", (number,)).fetchone()
    with tempfile.NamedTemporaryFile() as file:
        file.write(stored)
        file.flush()
        return Sketcher(number, Model.load(file.name), np.frombuffer(axes, "<f4").reshape(-1, DIMENSIONS))


def add_sketches(connection: Connection, sketcher: Sketcher, camera: str, sketches: Sketches) -> int:
    """Put them in the camera's newest block, or in a new one when that is full. Returns the block."""
    block, stored = connection.execute(
        "SELECT id, sketches FROM blocks WHERE model = ? AND camera = ? ORDER BY id DESC LIMIT 1",
        (sketcher.number, camera),
    ).fetchone() or (None, b"")
    if len(stored) >= PER_BLOCK * SKETCH.itemsize:
        block, stored = None, b""
    packed = stored + sketches.tobytes()
    number: int = connection.execute(
        "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?) RETURNING id",
        (block, sketcher.number, camera, padding(len(packed)), packed),
    ).fetchone()[0]
    return number


def remove_sketches(connection: Connection, block: int, tracks: list[int]) -> None:
    (stored,) = connection.execute("SELECT sketches FROM blocks WHERE id = ?", (block,)).fetchone()
    sketches = np.frombuffer(stored, SKETCH)
    if packed := sketches[~np.isin(sketches["track"], tracks)].tobytes():
        connection.execute(
            "UPDATE blocks SET padding = ?, sketches = ? WHERE id = ?", (padding(len(packed)), packed, block)
        )
    else:
        connection.execute("DELETE FROM blocks WHERE id = ?", (block,))


def _store_sketcher(connection: Connection, model: Model) -> Sketcher:
    axes = _most_telling_axes(model)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        (number,) = connection.execute(
            "INSERT INTO models (fingerprint, axes, file) VALUES (?, ?, ?) RETURNING id",
            (model.fingerprint, axes.tobytes(), path.read_bytes()),
        ).fetchone()
    return Sketcher(number, model, axes)


def _most_telling_axes(model: Model) -> Floats:
    """The directions that weigh most in the score, given how widely people differ along each."""
    cross, spread = model.cross.astype(np.float64), np.zeros(model.cross.shape)
    for part in model.parts:
        cross[part.codes, part.codes] *= COLOUR_WEIGHT if part.colour else 1
        spread[part.codes, part.codes] = part.gaussians.different
    weights, axes = np.linalg.eigh(cross)
    root = axes * np.sqrt(np.maximum(weights, 0))
    _, principal = np.linalg.eigh(root.T @ spread @ root)
    kept = (root @ principal)[:, ::-1][:, :DIMENSIONS]
    return np.pad(kept, ((0, 0), (0, DIMENSIONS - kept.shape[1]))).astype("<f4")
