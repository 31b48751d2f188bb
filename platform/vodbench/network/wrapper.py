"""Runs a module on a device, at a precision, through a backend, and charges each call its MACs."""

import copy
import logging
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vodbench import meter
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.backends import BACKENDS, Compiled, Tensors
from vodbench.network.macs import count_macs
from vodbench.network.runtime import Precision

_log = logging.getLogger(__name__)

_HALVES = {"fp16": torch.float16, "bf16": torch.bfloat16}
# The largest RMS difference from the plain module's output, as a share of that output's spread.
_TOLERANCES = {"fp32": 1e-3, "fp16": 0.05, "bf16": 0.2}
_SHAPES_KEPT = 8  # each compiled shape holds a copy of the weights

Rewrite = Callable[[nn.Module, str], nn.Module]  # (a copy of the module, backend) to a faster equal


@dataclass(frozen=True)
class _Prepared:
    run: Compiled
    cost: meter.Cost


class Network:
    """`module` takes and returns tensors, the latter as a tuple. Floating-point ones are fp32 at both ends."""

    def __init__(
        self,
        module: nn.Module,
        stage: str,
        device: Device,
        precision: Precision = "fp32",
        backend: str = "torch",
        rewrite: Rewrite | None = None,
    ) -> None:
        self.module = module.eval().requires_grad_(False).to(device.torch_name)
        self.stage, self.device, self.precision, self.backend = stage, device, precision, backend
        self._rewrite = rewrite
        self._shapes: dict[tuple[torch.Size, ...], _Prepared] = {}

    @torch.no_grad()
    def __call__(self, *inputs: Tensor) -> Tensors:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._shapes:
            with meter.untimed():
                if len(self._shapes) >= _SHAPES_KEPT and not self._is_plain:
                    del self._shapes[next(iter(self._shapes))]
                self._shapes[shapes] = self._prepare(inputs)
        prepared = self._shapes[shapes]
        with meter.stage(self.stage):
            outputs = prepared.run(*inputs)
        meter.charge(prepared.cost)
        return outputs

    @property
    def _is_plain(self) -> bool:
        return self.backend == "torch" and self.precision == "fp32" and self._rewrite is None

    def _prepare(self, example: Tensors) -> _Prepared:
        expected, macs = count_macs(lambda: self.module(*example))
        cost = meter.Cost(macs=macs)
        if self._is_plain:
            return _Prepared(self.module, cost)
        module = copy.deepcopy(self.module)
        if self._rewrite is not None:
            module = self._rewrite(module, self.backend)
        if self.precision != "fp32":
            module = _HalfPrecision(module, _HALVES[self.precision])
        try:
            run = BACKENDS[self.backend](module.eval(), example)
            error = max(_relative_error(*pair) for pair in zip(run(*example), expected, strict=True))
        except Exception as failure:  # exporters and runtimes share no narrower class
            cause = f"the network does not run in {self.precision} on {self.backend} ({str(failure)[:200]})"
        else:
            if error <= _TOLERANCES[self.precision]:
                run(*example)  # the second call is the first at full speed
                return _Prepared(run, cost)
            cause = f"in {self.precision} on {self.backend}, the network's outputs are off by {error:.2%}"
        if self.precision != "fp32":
            raise BadInput(f"{cause}; choose a higher precision")
        _log.warning("%s, so it runs on plain torch instead", cause)
        self.backend, self._rewrite = "torch", None
        self._shapes.clear()
        return _Prepared(self.module, cost)


class _HalfPrecision(nn.Module):
    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.dtype = module.to(dtype), dtype

    def forward(self, *inputs: Tensor) -> Tensors:
        outputs = self.module(*(tensor.to(self.dtype) if tensor.is_floating_point() else tensor for tensor in inputs))
        return tuple(output.float() for output in outputs)


def _relative_error(actual: Tensor, expected: Tensor) -> float:
    """Logits sit on a large bias, which would hide an error, so mostly their spread counts."""
    spread = expected.std(correction=0) + 0.05 * expected.abs().mean() + 1e-6
    error = (actual - expected).square().mean().sqrt() / spread
    return float(error.nan_to_num(nan=torch.inf))
