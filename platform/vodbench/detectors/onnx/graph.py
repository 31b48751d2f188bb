"""An ONNX file in ONNX Runtime, with what it says of itself and what it costs."""

import ast
import json
import tempfile
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from vodbench import meter
from vodbench.digests import digest, file_sha256
from vodbench.errors import BadInput
from vodbench.files import local_copy, read_json
from vodbench.hardware import Device
from vodbench.network.backends import session_options
from vodbench.paths import AnyPath

Feed = dict[str, np.ndarray]

_CUDA = "CUDAExecutionProvider"
_UNCOUNTED = ("Attention", "Einsum", "LSTM", "GRU", "RNN", "Conv", "MatMul", "Gemm")  # in the names of other heavy ops
_SIDE_FILES = ("config.json", "preprocessor_config.json")  # Optimum writes them beside the file


class Graph:
    def __init__(self, path: AnyPath, device: Device) -> None:
        import onnxruntime  # importing vodbench has turned its telemetry off

        self.path, self._file = path, local_copy(path)
        self.on_gpu = device.gpu and _CUDA in onnxruntime.get_available_providers()
        self._session = self._open(session_options(device.threads), [_CUDA] if self.on_gpu else [])
        self.on_gpu = _CUDA in self._session.get_providers()
        self.inputs = {node.name: node for node in self._session.get_inputs()}
        self.outputs = [node.name for node in self._session.get_outputs()]
        self.metadata = {key: _literal(text) for key, text in self._session.get_modelmeta().custom_metadata_map.items()}
        self.side_settings: dict[str, Any] = {}
        for file in (path.with_name(name) for name in _SIDE_FILES if "pred_boxes" in self.outputs):
            self.side_settings |= read_json(file) if file.is_file() else {}
        self._macs: dict[tuple[tuple[int, ...], ...], int | None] = {}

    def sha256(self) -> str:
        """Weights over 2 GB, and those of torch's newer exporter, are in a file beside the graph."""
        beside = [file for mark in "._" if (file := Path(f"{self._file}{mark}data")).is_file()]
        hashes = [file_sha256(file) for file in (self._file, *beside)]
        return digest(hashes, self.side_settings) if beside or self.side_settings else hashes[0]

    def run(self, feed: Feed) -> dict[str, np.ndarray]:
        shapes = tuple(array.shape for array in feed.values())
        if shapes not in self._macs:
            with meter.untimed():
                self.probe(feed)
                self._macs[shapes] = self._count_macs(feed)
        with meter.stage("detector"):
            outputs = self._session.run(None, feed)
        meter.charge(meter.Cost(macs=self._macs[shapes], macs_complete=self._macs[shapes] is not None))
        return dict(zip(self.outputs, outputs, strict=True))

    def probe(self, feed: Feed) -> dict[str, np.ndarray]:
        try:
            return dict(zip(self.outputs, self._session.run(None, feed), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            shapes = {name: array.shape for name, array in feed.items()}
            raise BadInput(f"{self.path}: does not run on the input {shapes}: {str(error)[:300]}") from error

    def _open(self, options: Any, providers: list[str]) -> Any:
        import onnxruntime

        try:
            return onnxruntime.InferenceSession(self._file, options, providers=[*providers, "CPUExecutionProvider"])
        except Exception as error:
            raise BadInput(f"{self.path}: not an ONNX model that can be run: {str(error)[-300:]}") from error

    def _count_macs(self, feed: Feed) -> int | None:
        """From a profile of the graph as written, which has each node's true shapes even if they are dynamic."""
        import onnxruntime

        with tempfile.TemporaryDirectory() as folder:
            options = session_options(1)
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
            options.add_session_config_entry("session.disable_prepacking", "1")  # which would hide weights' shapes
            session = self._open(options, [])
            session.run(None, feed)
            events = json.loads(Path(session.end_profiling()).read_bytes())
        counts = [_macs_of(event["args"]) for event in events if "output_type_shape" in event.get("args", {})]
        return None if None in counts else sum(count or 0 for count in counts)


def _macs_of(node: dict[str, Any]) -> int | None:
    kind = node["op_name"]
    inputs, outputs = (
        [next(iter(entry.values())) for entry in node[f"{side}_type_shape"]] for side in ("input", "output")
    )
    if kind in ("Conv", "ConvInteger"):
        return prod(outputs[0]) * prod(inputs[1][1:])
    if kind == "ConvTranspose":
        return prod(inputs[0]) * prod(inputs[1][1:])
    if kind in ("MatMul", "MatMulInteger"):
        return prod(outputs[0]) * inputs[0][-1]
    if kind == "Gemm":
        return prod(inputs[0]) * outputs[0][1]
    return None if any(part in kind for part in _UNCOUNTED) else 0


def _literal(text: str) -> Any:
    """Ultralytics stores Python's own spelling of each value. Nothing is run to read it."""
    for parse in (ast.literal_eval, json.loads):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return parse(text)
    return text
