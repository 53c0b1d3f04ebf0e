"""Runs one of Open Model Zoo's re-identification networks in PyTorch, so that it can teach on a GPU.

It reads OpenVINO's format itself, and knows only the operations that those networks use.
"""

from functools import reduce
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import torch
from torch.nn import functional

_DTYPES = {"f16": np.float16, "f32": np.float32, "i32": np.int32, "i64": np.int64}
_ONLY_FOR_SHAPES = ("ShapeOf", "Concat")  # The file states each result's shape, so these need not run.


class _Layer(NamedTuple):
    kind: str
    options: dict[str, str]
    inputs: list[str]
    shape: list[int]

    def numbers(self, option):
        return [int(number) for number in self.options[option].split(",")]


def _convolution(layer, maps, weights):
    groups = len(weights) if weights.ndim == 5 else 1
    options = (layer.numbers(name) for name in ("strides", "pads_begin", "dilations"))
    return functional.conv2d(maps, weights.flatten(0, -4), None, *options, groups)


def _pooling(pool):
    return lambda layer, maps: pool(maps, *(layer.numbers(name) for name in ("kernel", "strides", "pads_begin")))


def _standardised(layer, maps, axes):
    variance, mean = torch.var_mean(maps.float(), axes, correction=0, keepdim=True)
    scale = (variance + float(layer.options["eps"])).rsqrt()
    return torch.addcmul((-mean * scale).to(maps.dtype), maps, scale.to(maps.dtype))


def _arithmetic(operation):
    return lambda _, *terms: reduce(operation, (term.to(min((t.dtype for t in terms), key=_bits)) for term in terms))


def _bits(dtype):
    return dtype.itemsize


_OPERATIONS = {
    "Add": _arithmetic(torch.add),
    "Subtract": _arithmetic(torch.sub),
    "Multiply": _arithmetic(torch.mul),
    "ReLU": lambda _, maps: maps.relu(),
    "PReLU": lambda _, maps, slope: torch.where(maps > 0, maps, maps * slope),
    "Sigmoid": lambda _, maps: maps.sigmoid(),
    "Convolution": _convolution,
    "GroupConvolution": _convolution,
    "MaxPool": _pooling(functional.max_pool2d),
    "AvgPool": _pooling(functional.avg_pool2d),
    "MVN": _standardised,
    "ReduceMean": lambda layer, maps, axes: maps.mean(axes, keepdim=layer.options["keep_dims"] == "true"),
    "MatMul": lambda layer, a, b: a @ (b.T if layer.options["transpose_b"] == "true" else b),
    "Gather": lambda _, maps, picks, axis: torch.stack([maps.select(axis[0], pick) for pick in picks], axis[0]),
    "Reshape": lambda layer, maps, _: maps.reshape(len(maps), *layer.shape[1:]),
    "Convert": lambda _, maps: maps,
    "Result": lambda _, maps: maps,
}


class Teacher:
    def __init__(self, xml):
        root, blob = ElementTree.parse(xml).getroot(), xml.with_suffix(".bin").read_bytes()
        edges = sorted(root.find("edges"), key=lambda edge: int(edge.get("to-port")))
        self._layers, self._known = {}, {}
        for node in root.find("layers"):  # They are in the order in which they can run.
            name, kind = node.get("id"), node.get("type")
            options = next((data.attrib for data in node.findall("data")), {})
            inputs = [edge.get("from-layer") for edge in edges if edge.get("to-layer") == name]
            layer = _Layer(kind, options, inputs, [int(side.text) for side in node.findall("output/port[1]/dim")])
            if kind == "Parameter":
                self._input, self.size = name, (layer.shape[3], layer.shape[2])
            elif kind == "Const":
                self._known[name] = _constant(layer, blob)
            elif kind in _ONLY_FOR_SHAPES or self._known.get(inputs[0], ...) is None:
                self._known[name] = None
            elif kind in _OPERATIONS:
                self._layers[name] = layer
            else:
                raise SystemExit(f"{xml.name} cannot teach: it uses the operation {kind}")
        self._last_maps = [name for name, layer in self._layers.items() if layer.kind == "ReLU"][-1]
        self._last_use = {source: name for name, layer in self._layers.items() for source in layer.inputs}

    def __call__(self, pixels):
        """From N×3×H×W in BGR, its vectors and its last feature map."""
        values = self._known | {self._input: pixels}
        for name, layer in self._layers.items():
            result = _OPERATIONS[layer.kind](layer, *(values[source] for source in layer.inputs))
            if layer.kind == "Convolution":
                result = result.contiguous(memory_format=torch.channels_last)
            values[name] = result
            for source in set(layer.inputs) - {self._last_maps}:
                if self._last_use[source] == name:
                    del values[source]
        return result, values[self._last_maps]


def _constant(layer, blob):
    start = int(layer.options["offset"])
    values = np.frombuffer(blob[start : start + int(layer.options["size"])], _DTYPES[layer.options["element_type"]])
    return values.tolist() if values.dtype.kind == "i" else torch.tensor(values.astype(np.float32)).view(layer.shape)
