"""Ways to run a module on inputs of one shape. Each takes the module and an example, and returns a function."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Tensors = tuple[Tensor, ...]
Compiled = Callable[..., Tensors]


def eager(module: nn.Module, example: Tensors) -> Compiled:
    return module


def session_options(threads: int) -> Any:
    import onnxruntime  # importing vodbench has turned its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Idle threads would spin, and slow down whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def onnx_runtime(module: nn.Module, example: Tensors) -> Compiled:
    import onnxruntime  # importing vodbench has turned its telemetry off

    graph = io.BytesIO()
    names = [f"input{index}" for index in range(len(example))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing fixes the shapes, which is the aim
        # The TorchScript exporter takes a second where the dynamo one takes many.
        torch.onnx.export(module, example, graph, input_names=names, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    options = session_options(torch.get_num_threads())
    session = onnxruntime.InferenceSession(graph.getvalue(), options, providers=["CPUExecutionProvider"])
    used = [(node.name, names.index(node.name)) for node in session.get_inputs()]

    def run(*inputs: Tensor) -> Tensors:
        outputs = session.run(None, {name: inputs[index].contiguous().numpy() for name, index in used})
        return tuple(map(torch.from_numpy, outputs))

    return run


class CudaGraph:
    """At batch 1 a GPU mostly waits for Python to launch kernels. A graph launches them all at once."""

    def __init__(self, module: nn.Module, example: Tensors) -> None:
        self._module = module  # the graph has only the weights' addresses, and does not keep them alive
        self._inputs = tuple(tensor.clone() for tensor in example)
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            module(*self._inputs)  # lets cuDNN pick its kernels, which it cannot do during capture
        torch.cuda.current_stream().wait_stream(stream)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._outputs = module(*self._inputs)

    def __call__(self, *inputs: Tensor) -> Tensors:
        for buffer, tensor in zip(self._inputs, inputs, strict=True):
            buffer.copy_(tensor)
        self._graph.replay()
        return tuple(output.clone() for output in self._outputs)  # the next replay overwrites them


BACKENDS: dict[str, Callable[[nn.Module, Tensors], Compiled]] = {
    "torch": eager,
    "onnxruntime": onnx_runtime,
    "cuda_graph": CudaGraph,
}
