"""How a network is run."""

from typing import Literal

from vodbench.errors import BadInput

Precision = Literal["fp32", "fp16", "bf16"]
Backend = Literal["auto", "torch", "onnxruntime", "cuda_graph"]


def choose_backend(backend: Backend, precision: Precision, gpu: bool, compile_pays: bool) -> str:
    if precision == "fp16" and not gpu:
        raise BadInput("precision fp16 needs a GPU")
    on_a_cpu = "onnxruntime" if precision == "fp32" else "torch"
    usable = "cuda_graph" if gpu else on_a_cpu
    if backend == "auto":
        return usable if compile_pays else "torch"
    if backend not in (usable, "torch"):
        raise BadInput(f"backend {backend} does not run {precision} on a {'GPU' if gpu else 'CPU'}")
    return backend
