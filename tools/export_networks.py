"""Turns a network's float weights into an int8 ONNX file like the packaged ones, and says how closely the two agree.

Usage: python -m tools.export_networks detector|embedder WEIGHTS.npz PICTURES OUTPUT.onnx

PICTURES is a folder of what the network will see: whole frames for the detector, crops of people for the embedder.
They set the ranges of the activations. It needs torch and onnx, which the product does not.
A new embedder needs a new metric: train one with `reidstream train --embedder`.
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization

from reidstream.arrays import Floats
from tools import nets

INPUT = "pixels"
CALIBRATION_PICTURES, CHECK_PICTURES = 96, 16
# Each one's class, the width and height at which it is calibrated, and the input's axes that may vary.
NETWORKS = {
    "detector": (nets.Detector, (384, 288), {2: "height", 3: "width"}),
    "embedder": (nets.Embedder, (64, 128), {0: "crops"}),
}


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs: list[Floats]) -> None:
        self._feeds = ({INPUT: pixels} for pixels in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def read_inputs(folder: Path, size: tuple[int, int]) -> list[Floats]:
    files = sorted(file for file in folder.rglob("*") if file.is_file() and cv2.haveImageReader(str(file)))
    if len(files) < 2 * CHECK_PICTURES:
        raise SystemExit(f"{folder} has {len(files)} pictures, and this needs {2 * CHECK_PICTURES}")
    chosen = np.random.default_rng(0).permutation(len(files))[: CALIBRATION_PICTURES + CHECK_PICTURES]
    return [cv2.dnn.blobFromImage(cv2.imread(str(files[index])), size=size) for index in chosen]


def export(network: torch.nn.Module, free_axes: dict[int, str], inputs: list[Floats], output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        floats = Path(scratch, "float.onnx")
        example = (torch.from_numpy(inputs[0]),)
        torch.onnx.export(
            network,
            example,
            floats,
            input_names=[INPUT],
            dynamic_axes={INPUT: free_axes},
            opset_version=17,
            dynamo=False,
        )
        quantization.quantize_static(
            floats,
            output,
            Calibration(inputs),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            # The head's outputs differ too much in range to share one scale.
            nodes_to_exclude=[node.name for node in onnx.load(floats).graph.node if "head" in node.name],
        )


def agreement(network: torch.nn.Module, exported: Path, inputs: list[Floats]) -> float:
    """The lowest correlation between the float and the int8 outputs."""
    session = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    with torch.no_grad():
        pairs = [(network(torch.from_numpy(each)).numpy(), session.run(None, {INPUT: each})[0]) for each in inputs]
    return min(float(np.corrcoef(exact.ravel(), rounded.ravel())[0, 1]) for exact, rounded in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=NETWORKS)
    for name in ("weights", "pictures", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    build, size, free_axes = NETWORKS[arguments.kind]
    network, inputs = nets.with_weights(build(), arguments.weights), read_inputs(arguments.pictures, size)
    export(network, free_axes, inputs[CHECK_PICTURES:], arguments.output)
    worst = agreement(network, arguments.output, inputs[:CHECK_PICTURES])
    print(f"{arguments.output}: correlation with the float network is {worst:.4f} or more on other pictures")


if __name__ == "__main__":
    main()
