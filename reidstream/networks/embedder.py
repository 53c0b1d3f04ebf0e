"""A network that turns a crop into a vector, and the bytes in which model files and the wire carry it.

Those are plain ONNX for a network that takes BGR from 0 to 255. Any other has a header that says what it takes,
so that its preprocessing cannot be parted from it.
"""

from pathlib import Path
from typing import get_args

import cv2
import msgspec
import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.errors import InputError
from reidstream.networks.network import IrFiles, Network, find_network, trial_picture, written
from reidstream.settings.networks import Pixels

USUAL_SIZE = (128, 256)  # For a network that takes any.
LEAST_WIDTH, MOST_WIDTH = 8, 8192
OUR_INPUT = "pixels"  # The input's name in this project's own networks.
_HEADER = b"reidstream embedder 1\n"


class _Packed(msgspec.Struct, forbid_unknown_fields=True):
    pixels: Pixels
    graph: bytes
    weights: bytes | None  # Only OpenVINO's format has them apart.


class Embedder:
    def __init__(self, packed: bytes) -> None:
        try:
            self._pixels, source = _unpacked(packed)
            self._network = Network(source)
            self.size = self._network.size or USUAL_SIZE  # Width and height.
            _check(self._network, self._pixels)
        except InputError as error:
            raise InputError(f"cannot use the embedder: {error}") from error

    def __call__(self, crop: Image) -> Floats:
        """A float32 vector of length 1, for a crop of any size."""
        if crop.shape[1::-1] != self.size:
            smoothing = cv2.INTER_AREA if len(crop) > 2 * self.size[1] else cv2.INTER_LINEAR
            crop = np.asarray(cv2.resize(crop, self.size, interpolation=smoothing))
        vector = next(iter(self._network(crop, self._pixels).values())).ravel().astype(np.float32)
        return vector / max(float(np.linalg.norm(vector)), 1e-12)


def pack(path: Path, pixels: Pixels | None = None) -> bytes:
    """What `Embedder` takes, from an ONNX file or an OpenVINO .xml."""
    try:
        found = find_network(path)
        source = found.read_bytes() if isinstance(found, Path) else found
        network = Network(source)
        if pixels is None and not isinstance(source, IrFiles) and network.input_name != OUR_INPUT:
            # A wrong guess would still give vectors, only worse ones.
            raise InputError(f"say which pixels it takes, with --embedder-pixels: {', '.join(get_args(Pixels))}")
        pixels = pixels or "bgr"
        _check(network, pixels)
    except InputError as error:
        raise InputError(f"cannot use the embedder {path}: {error}") from error
    if isinstance(source, IrFiles):
        return _HEADER + msgspec.msgpack.encode(_Packed(pixels, *source))
    return source if pixels == "bgr" else _HEADER + msgspec.msgpack.encode(_Packed(pixels, source, None))


def _unpacked(packed: bytes) -> tuple[Pixels, bytes | IrFiles]:
    if not packed.startswith(_HEADER):
        return "bgr", packed
    try:
        parts = msgspec.msgpack.decode(packed.removeprefix(_HEADER), type=_Packed)
    except msgspec.DecodeError as error:
        raise InputError(f"it is damaged: {error}") from error
    return parts.pixels, parts.graph if parts.weights is None else IrFiles(parts.graph, parts.weights)


def _check(network: Network, pixels: Pixels) -> None:
    output = np.asarray(next(iter(network(trial_picture(*network.size or USUAL_SIZE), pixels).values())))
    if output.squeeze().ndim != 1 or not LEAST_WIDTH <= output.size <= MOST_WIDTH or output.dtype.kind != "f":
        wanted = f"one vector of {LEAST_WIDTH} to {MOST_WIDTH} floats"
        raise InputError(f"its first output is {written(output.shape)} of {output.dtype}, not {wanted}")
    if not np.isfinite(output).all():
        raise InputError(f"its output is not finite; does it take {pixels} pixels?")
