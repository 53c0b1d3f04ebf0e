"""OpenVINO, an optional extra, for networks in its own format, such as Open Model Zoo's."""

import sys
import threading
from collections.abc import Mapping
from typing import Any

from reidstream.errors import InputError
from reidstream.networks.engine import Input, Outputs, Tensor

_OPTIONS = {
    "NUM_STREAMS": "0",  # On the caller's thread. Threads of its own would not survive a fork.
    "INFERENCE_NUM_THREADS": "1",
    "ENABLE_CPU_PINNING": "NO",  # Every worker would be pinned to the same core.
    "INFERENCE_PRECISION_HINT": "f32",  # Some processors default to less, and all hosts must agree.
}


def import_openvino() -> Any:
    # Its converter reports to Intel as soon as it is imported. OpenVINO does without when the import fails.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    try:
        import openvino
    except ImportError as error:
        raise InputError("it needs OpenVINO; install reidstream with its extra `openvino`") from error
    return openvino


class OpenVinoEngine:
    def __init__(self, xml: bytes, weights: bytes) -> None:
        core = import_openvino().Core()
        model = core.read_model(xml, weights)
        self.inputs = [
            Input(
                port.node.friendly_name,
                tuple(length.get_length() if length.is_static else None for length in port.partial_shape),
                port.element_type.to_dtype().name,
            )
            for port in model.inputs
        ]
        self.metadata: Mapping[str, str] = {}
        self._outputs = [min(port.names, key=lambda name: (name.isdigit(), len(name), name)) for port in model.outputs]
        self._request = core.compile_model(model, "CPU", _OPTIONS).create_infer_request()
        self._turn = threading.Lock()  # Training and the console call from several threads.

    def run(self, tensor: Tensor) -> Outputs:
        with self._turn:
            return dict(zip(self._outputs, self._request.infer([tensor]).to_tuple(), strict=True))
