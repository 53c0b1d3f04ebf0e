"""The model file: an uncompressed zip of a JSON header, raw little-endian arrays and the embedder.

The header gives every array's shape and the zip a checksum for every member, so nothing in a file is run or trusted.
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from reidstream.appearance import EMBEDDING, FEATURES
from reidstream.appearance.catalogue import VECTORS
from reidstream.arrays import Floats
from reidstream.errors import InputError
from reidstream.metric.atomic import write_atomically
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.part import Part, side_by_side
from reidstream.metric.projection import Kernel, KernelName, Projection

VERSION = 1
MAX_BYTES = 256 * 2**20
MAX_DIMENSIONS = 512  # Of one feature's code.

_HEADER, _EMBEDDER = "model.json", "embedder.onnx"
_SINGLE, _DOUBLE = np.dtype("<f4"), np.dtype("<f8")
_COVARIANCES = ("same", "different", "same_sum")
_Count = Annotated[int, msgspec.Meta(ge=1)]


class _Versioned(msgspec.Struct):
    version: int


class _KernelEntry(msgspec.Struct, forbid_unknown_fields=True):
    name: KernelName
    anchors: _Count
    sigma: Annotated[float, msgspec.Meta(ge=1e-6, le=1e30)]


class _PartEntry(msgspec.Struct, forbid_unknown_fields=True):
    feature: str
    width: _Count
    dimensions: Annotated[int, msgspec.Meta(ge=1, le=MAX_DIMENSIONS)]
    kernel: _KernelEntry | None
    commonness: float
    weight: float


class _Header(_Versioned, forbid_unknown_fields=True):
    parts: Annotated[list[_PartEntry], msgspec.Meta(min_length=1, max_length=len(FEATURES))]
    offset: Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]


def write(path: Path, parts: Sequence[Part], offset: float, embedder: bytes | None) -> None:
    header = _Header(VERSION, [_entry(part) for part in parts], float(offset))
    members = {_HEADER: msgspec.json.format(msgspec.json.encode(header))}
    for part in parts:
        members |= {f"{part.feature}/{name}": array.tobytes() for name, array in _arrays(part).items()}
    if embedder is not None:
        members[_EMBEDDER] = embedder
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # Its fixed date makes equal models equal files.
    if buffer.tell() > MAX_BYTES:
        raise InputError(f"cannot write {path}: a model file holds at most {MAX_BYTES >> 20} MiB")
    write_atomically(path, buffer.getvalue())


def _entry(part: Part) -> _PartEntry:
    kernel = part.projection.kernel
    return _PartEntry(
        feature=part.feature,
        width=part.columns.stop - part.columns.start,
        dimensions=part.codes.stop - part.codes.start,
        kernel=_KernelEntry(kernel.name, len(kernel.anchors), float(kernel.sigma)) if kernel else None,
        commonness=float(part.gaussians.commonness),
        weight=float(part.weight),
    )


def _arrays(part: Part) -> dict[str, Floats]:
    projection = part.projection
    arrays = {"mean": projection.mean.astype(_SINGLE), "basis": projection.basis.astype(_SINGLE)}
    if projection.kernel:
        arrays["anchors"] = projection.kernel.anchors.astype(_SINGLE)
    return arrays | {name: getattr(part.gaussians, name).astype(_DOUBLE) for name in _COVARIANCES}


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turns whatever a bad file causes, overflow included, into one InputError that names it."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except OSError as error:
        raise InputError(f"cannot read the model file {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, msgspec.DecodeError, ValueError, ArithmeticError, RuntimeError, EOFError) as error:
        raise InputError(f"the model file {path} is damaged or not a model: {error}") from error


def read(path: Path, for_vectors: bool) -> tuple[list[Part], float, bytes | None]:
    """The parts, the offset and the embedder. Call it inside `refusing_damage`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    if not path.is_file():
        raise OSError("it is not a regular file")
    with zipfile.ZipFile(path) as archive:
        text = _member(archive, _HEADER)
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            raise InputError(f"the model file {path} has version {version}, and this release reads version {VERSION}")
        header = msgspec.json.decode(text, type=_Header)
        if len({entry.feature for entry in header.parts}) < len(header.parts):
            raise ValueError("it lists a feature twice")
        if not for_vectors and any(entry.feature == VECTORS for entry in header.parts):
            raise InputError(f"the model file {path} was fitted to vectors, so it cannot describe crops")
        columns = side_by_side(entry.width for entry in header.parts)
        codes = side_by_side(entry.dimensions for entry in header.parts)
        parts = [_part(archive, *place) for place in zip(header.parts, columns, codes, strict=True)]
        needs_embedder = any(part.feature == EMBEDDING for part in parts)
        return parts, header.offset, _member(archive, _EMBEDDER) if needs_embedder else None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise ValueError(f"it has no {name}")
    info = archive.getinfo(name)
    if info.compress_type != zipfile.ZIP_STORED or info.compress_size > MAX_BYTES:  # Either could outgrow the limit.
        raise ValueError(f"its {name} is compressed or too large")
    return archive.read(info)


def _part(archive: zipfile.ZipFile, entry: _PartEntry, columns: slice, codes: slice) -> Part:
    known = entry.feature in FEATURES and FEATURES[entry.feature].width in (None, entry.width)
    if not known and entry.feature != VECTORS:
        raise ValueError(f"there is no feature {entry.feature!r} of {entry.width} numbers")

    def array(name: str, dtype: np.dtype[np.floating], *shape: int) -> Floats:
        values = np.frombuffer(_member(archive, f"{entry.feature}/{name}"), dtype)
        if not np.isfinite(values).all():
            raise ValueError(f"its {entry.feature}/{name} is not finite")
        return values.reshape(shape)

    kernel, inputs = None, entry.width
    if entry.kernel:
        inputs = entry.kernel.anchors
        kernel = Kernel(entry.kernel.name, array("anchors", _SINGLE, inputs, entry.width), entry.kernel.sigma)
    projection = Projection(array("mean", _SINGLE, inputs), array("basis", _SINGLE, inputs, entry.dimensions), kernel)
    same, different, same_sum = (array(name, _DOUBLE, entry.dimensions, entry.dimensions) for name in _COVARIANCES)
    gaussians = Gaussians(same, different, same_sum, entry.commonness)
    return Part(entry.feature, columns, codes, projection, gaussians, entry.weight)
