"""The packaged detector, embedder and metric, and the runtime that runs the networks."""

from pathlib import Path

DETECTOR = Path(__file__).with_name("detector.int8.onnx")
EMBEDDER = Path(__file__).with_name("embedder.int8.onnx")
METRIC = Path(__file__).with_name("default.model")
