"""Turns trained weights into ONNX files: one in floats, to compare with, and the int8 one that is packaged."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization

from tools.recipe import nets
from tools.recipe.outfits import Outfits
from tools.recipe.views import Views

INPUT = "pixels"
CALIBRATION_PICTURES = 192
WEIGHT_STEPS = 64  # On each side of zero, with `reduce_range`.
FREE_AXES = {"detector": {1: "height", 2: "width"}, "embedder": {}}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, pictures):
        self._feeds = ({INPUT: picture[None].numpy()} for picture in pictures)

    def get_next(self):
        return next(self._feeds, None)


def export(work, kind):
    torch.manual_seed(0)
    network = nets.NETWORKS[kind]()
    network.load_state_dict(torch.load(work / f"{kind}.weights", "cpu"))
    if kind == "detector":
        pictures, _ = Views(work).batch(CALIBRATION_PICTURES, 160, 160, (40, 160))
    else:
        pictures = Outfits(work).batch(CALIBRATION_PICTURES)
    pictures = pictures.round().byte().cpu()
    floats, rounded = work / f"{kind}.float.onnx", work / f"{kind}.int8.onnx"
    names = {"input_names": [INPUT], "dynamic_axes": {INPUT: FREE_AXES[kind]}}
    torch.onnx.export(network.cpu().eval(), (pictures[:1],), floats, opset_version=17, dynamo=False, **names)
    quantise(floats, rounded, pictures)
    if kind == "detector":
        onnx.save(_taking_bytes(onnx.load(rounded)), rounded)
    print(f"wrote {floats} and {rounded}")


def quantise(floats, rounded, pictures):
    model = onnx.load(floats)
    nodes = list(model.graph.node)
    # The detector's outputs differ too much in range to share one scale.
    head = [node for node in nodes if node.name == "/head/Conv"]
    kernels = {node.input[1] for node in nodes if node.op_type in ("Conv", "Gemm") and node not in head}
    for tensor in model.graph.initializer:
        if tensor.name in kernels:
            tensor.CopyFrom(numpy_helper.from_array(diffused(numpy_helper.to_array(tensor)), tensor.name))
    whole_bytes = [{"scale": np.array(1, np.float32), "zero_point": np.array(nets.MID_GREY, np.uint8)}]
    exact = {node.output[0]: whole_bytes for node in nodes if node.op_type == "Sub"}
    quantization.quantize_static(
        model,
        rounded,
        Calibration(pictures),
        calibrate_method=quantization.CalibrationMethod.Percentile,  # So that one freak value does not set a range.
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        # Weights of 7 bits. Without VNNI, x86 adds two products in 16 bits, which 8-bit weights can overflow.
        reduce_range=True,
        op_types_to_quantize=["Conv", "Gemm", "Add", "Relu", "Resize"],
        nodes_to_exclude=[node.name for node in head],
        extra_options={"TensorQuantOverrides": exact},
    )


def diffused(kernels):
    """Rounds each kernel to the quantiser's steps, and carries each weight's error into the next.

    Neighbouring inputs are alike, so the errors mostly cancel.
    """
    rows = kernels.reshape(len(kernels), -1).astype(float)
    step = np.abs(rows).max(axis=1, keepdims=True) / WEIGHT_STEPS
    steps = np.diff(np.rint((rows / step).cumsum(axis=1)), prepend=0)
    return (steps * step).reshape(kernels.shape).astype(np.float32)


def _taking_bytes(model):
    """The detector makes its pixels floats and takes mid-grey from them, only for them to be rounded back to bytes."""
    graph, nodes = model.graph, list(model.graph.node)
    subtraction = next(node for node in nodes if node.op_type == "Sub")
    cast = next(node for node in nodes if node.output[0] == subtraction.input[0])
    rounding = next(node for node in nodes if node.input[:1] == subtraction.output[:1])
    reading = next(node for node in nodes if node.input[:1] == rounding.output[:1])
    reading.input[0] = cast.input[0]
    for node in (cast, subtraction, rounding):
        graph.node.remove(node)
    return model
