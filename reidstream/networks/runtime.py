"""ONNX Runtime, set up for many small processes on a machine that must stay silent."""

import os

# Read once, at import; the API's switch comes too late for the first telemetry event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from reidstream.arrays import Floats
from reidstream.errors import InputError


class Network:
    """A network with one input and one output, run on one thread that never spins."""

    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its exceptions share no narrower base.
            raise InputError(f"not a usable ONNX network: {error}") from error
        self._input = self._session.get_inputs()[0].name

    def __call__(self, pixels: Floats) -> Floats:
        output: Floats = self._session.run(None, {self._input: pixels})[0]
        return output
