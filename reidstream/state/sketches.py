"""Sketches: 64 bytes a visit, near enough to the metric to pick the few hundred visits worth scoring in full."""

import tempfile
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from reidstream.arrays import Floats
from reidstream.metric import Model
from reidstream.state.database import padding

DIMENSIONS = 64
PER_BLOCK = 256
SKETCH = np.dtype(
    [("track", "<i8"), ("since", "<f8"), ("scale", "<f4"), ("square", "<f4"), ("point", "i1", DIMENSIONS)]
)
Sketches = NDArray[np.void]


class Sketcher:
    """Maps descriptors to points whose distance follows a model's score.

    It keeps to the first model that it met for its kind of descriptor, so a new metric leaves old sketches valid.
    """

    def __init__(self, number: int, model: Model) -> None:
        self.number = number
        self.model = model
        self._axes = _most_telling_axes(model)

    def place(self, codes: Floats) -> Floats:
        """Codes under this sketcher's own model, as points."""
        return codes @ self._axes

    def sketch(self, descriptors: Floats, tracks: list[int], starts: list[float]) -> Sketches:
        points = self.place(self.model.encode(descriptors))
        sketches = np.zeros(len(points), SKETCH)
        sketches["track"], sketches["since"] = tracks, starts
        sketches["scale"] = np.maximum(np.abs(points).max(axis=1), 1e-12) / 127
        sketches["point"] = np.rint(points / sketches["scale"][:, None])
        sketches["square"] = np.square(points).sum(axis=1)
        return sketches


def _most_telling_axes(model: Model) -> Floats:
    """The directions that weigh most in the score, given how widely people differ along each."""
    spread = np.zeros_like(model.cross, np.float64)
    for part in model.parts:
        spread[part.codes, part.codes] = part.gaussians.different
    weights, axes = np.linalg.eigh(model.cross.astype(np.float64))
    root = axes * np.sqrt(np.maximum(weights, 0))
    _, principal = np.linalg.eigh(root.T @ spread @ root)
    kept = (root @ principal)[:, ::-1][:, :DIMENSIONS]
    return np.pad(kept, ((0, 0), (0, DIMENSIONS - kept.shape[1]))).astype(np.float32)


def adopt_model(connection: Connection, model: Model) -> Sketcher:
    """The sketcher for this model's descriptors, which is made and stored if they are of a new kind."""
    sketcher = find_sketcher(connection, model.fingerprint)
    if sketcher is None:
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            (number,) = connection.execute(
                "INSERT INTO models (fingerprint, file) VALUES (?, ?) RETURNING id",
                (model.fingerprint, path.read_bytes()),
            ).fetchone()
        sketcher = Sketcher(number, model)
    connection.execute("UPDATE current_model SET id = ?", (sketcher.number,))
    connection.execute("DELETE FROM models WHERE id != ? AND id NOT IN (SELECT model FROM blocks)", (sketcher.number,))
    return sketcher


def find_sketcher(connection: Connection, fingerprint: str | None) -> Sketcher | None:
    """The stored sketcher with this fingerprint. With no fingerprint, the one that was used last."""
    row = connection.execute(
        "SELECT id, file FROM models WHERE fingerprint = ?1 OR (?1 IS NULL AND id = (SELECT id FROM current_model))",
        (fingerprint,),
    ).fetchone()
    if row is None:
        return None
    with tempfile.NamedTemporaryFile() as file:
        file.write(row[1])
        file.flush()
        return Sketcher(row[0], Model.load(file.name))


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
