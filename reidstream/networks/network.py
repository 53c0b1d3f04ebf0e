"""A network that takes one picture, whichever runtime it needs and however it wants its pixels."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Image
from reidstream.errors import InputError
from reidstream.networks.engine import Engine, Outputs, Tensor
from reidstream.networks.intel import OpenVinoEngine
from reidstream.networks.runtime import OnnxEngine
from reidstream.settings.networks import Pixels

MOST_BYTES = 2**30  # Of one file.
MOST_SIDE = 4096
_DTYPES = ("float32", "float16", "uint8")


class IrFiles(NamedTuple):
    """A network in OpenVINO's format. Any other is ONNX."""

    xml: bytes
    weights: bytes


class _Scaling(NamedTuple):
    rgb: bool
    mean: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()


_SCALINGS: dict[Pixels, _Scaling] = {
    "bgr": _Scaling(False),
    "rgb": _Scaling(True),
    "rgb-unit": _Scaling(True, (0,), (255,)),
    "rgb-signed": _Scaling(True, (127.5,), (127.5,)),
    "bgr-signed": _Scaling(False, (127.5,), (127.5,)),
    "imagenet": _Scaling(True, (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


class Network:
    """Raises InputError when it cannot load or run. Callers add which network it is."""

    def __init__(self, source: bytes | Path | IrFiles) -> None:
        with _refusing("it is not a usable network"):
            self._engine: Engine = OpenVinoEngine(*source) if isinstance(source, IrFiles) else OnnxEngine(source)
        self.metadata = self._engine.metadata
        inputs = self._engine.inputs
        if len(inputs) != 1:
            raise InputError(f"it has {len(inputs)} inputs, and must have one, for the picture")
        self.input_name, shape, self._dtype = inputs[0]
        if len(shape) != 4 or shape[0] not in (1, None) or 3 not in (shape[1], shape[3]):
            raise InputError(f"its input has the shape {written(shape)}, not 1×3×H×W or 1×H×W×3")
        if self._dtype not in _DTYPES:
            raise InputError(f"its input is {self._dtype}, not one of {', '.join(_DTYPES)}")
        self._planar = shape[1] == 3
        height, width = shape[2:] if self._planar else shape[1:3]
        if max(width or 0, height or 0) > MOST_SIDE:
            raise InputError(f"its input, {written(shape)}, has more than {MOST_SIDE} pixels a side")
        self.size = (width, height) if width and height else None  # None: it takes any.

    @property
    def takes_bytes(self) -> bool:
        return self._dtype == "uint8"

    def __call__(self, image: Image, pixels: Pixels) -> Outputs:
        """The image must be of a size that it takes."""
        rgb, mean, spread = _SCALINGS[pixels]
        channels: Tensor = (image[..., ::-1] if rgb else image).transpose(2, 0, 1)
        if mean:
            if self.takes_bytes:
                raise InputError(f"its input is uint8, which cannot hold {pixels} pixels")
            channels = channels.astype(np.float32, order="C")
            channels -= np.array(mean, np.float32)[:, None, None]
            channels /= np.array(spread, np.float32)[:, None, None]
        tensor = np.ascontiguousarray(channels if self._planar else channels.transpose(1, 2, 0), self._dtype)
        with _refusing(f"the network fails on a picture of {image.shape[1]}×{image.shape[0]} pixels"):
            return self._engine.run(tensor[None])


def find_network(path: Path) -> Path | IrFiles:
    """An ONNX file, or an OpenVINO .xml with the .bin beside it."""
    if path.suffix.lower() == ".xml":
        return IrFiles(_checked(path).read_bytes(), _checked(path.with_suffix(".bin")).read_bytes())
    return _checked(path)


def written(shape: tuple[int | None, ...]) -> str:
    return "×".join("?" if length is None else str(length) for length in shape) or "()"


def trial_picture(width: int, height: int) -> Image:
    """Noise, to learn the shapes of a network's outputs, which its file need not state."""
    return np.frombuffer(random.Random(0).randbytes(height * width * 3), np.uint8).reshape(height, width, 3)


def _checked(path: Path) -> Path:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is larger than {MOST_BYTES >> 20} MiB")
        if not path.is_file():
            raise InputError(f"{path.name} is not a file")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path.name} cannot be read ({error.strerror})") from error
    return path


@contextmanager
def _refusing(message: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The runtimes' exceptions share no narrower base.
        raise InputError(f"{message}: {' '.join(str(error).split())[-300:]}") from error
