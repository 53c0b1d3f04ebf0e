"""ONNX Runtime, set up for many small processes on a machine that must stay silent."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Read once, at import; the API's switch comes too late for the first telemetry event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from reidstream.errors import InputError
from reidstream.log import log
from reidstream.networks.engine import Input, Outputs, Tensor

_SUFFIX = "ExecutionProvider"
_CPU = "CPU" + _SUFFIX
_REMOTE = "Azure" + _SUFFIX  # It calls a service over the network.
_DTYPES = {"float": "float32", "double": "float64"}

_provider = _CPU


def check_provider(name: str) -> str:
    """The full name of an installed execution provider, such as "CUDA"."""
    installed = [provider for provider in onnxruntime.get_available_providers() if provider != _REMOTE]
    for provider in installed:
        if provider.lower() in (name.lower(), (name + _SUFFIX).lower()):
            return str(provider)
    names = ", ".join(provider.removesuffix(_SUFFIX) for provider in installed)
    raise InputError(f"this build of ONNX Runtime has no provider {name!r}; it has {names}")


def use_provider(name: str) -> None:
    """Move this process's networks there at their next run. It must not fork after that: a GPU would not follow."""
    global _provider
    _provider = check_provider(name)


class OnnxEngine:
    """Runs on one thread that never spins."""

    def __init__(self, onnx: bytes | Path) -> None:
        """Only a network given by its path may keep its weights in other files."""
        self._onnx, self._provider = onnx, _CPU
        self._session = self._open(_CPU)
        self.inputs = [_input(node) for node in self._session.get_inputs()]
        self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._outputs = [node.name for node in self._session.get_outputs()]

    def run(self, tensor: Tensor) -> Outputs:
        if self._provider != _provider:
            self._move()
        return dict(zip(self._outputs, self._session.run(self._outputs, {self.inputs[0].name: tensor}), strict=True))

    def _move(self) -> None:
        self._provider = _provider
        try:
            self._session = self._open(_provider)
        except Exception as error:  # Its exceptions share no narrower base.
            log.warning("%s: %s", _provider, error)
        if _provider not in self._session.get_providers():  # Some leave without an exception.
            log.warning("%s cannot start, so a network runs on the CPU; check the driver and its libraries", _provider)

    def _open(self, provider: str) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if isinstance(self._onnx, bytes):  # It would look for them in the working folder.
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        options.log_severity_level = 4
        # Its own fallback prints to stdout, where the events go.
        return onnxruntime.InferenceSession(self._onnx, options, [provider], enable_fallback=0)


def _input(node: Any) -> Input:
    shape = tuple(length if isinstance(length, int) and length > 0 else None for length in node.shape)
    element = node.type.removeprefix("tensor(").removesuffix(")")
    return Input(node.name, shape, _DTYPES.get(element, element))
