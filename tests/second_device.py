"""Keeps CUDA's rules about where tensors are, while computing on the CPU. It says nothing of kernels or speed."""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from vodbench.network import parts
from vodbench.network.backends import BACKENDS

CUDA = torch.device("cuda")
MAY_MIX = {"__setitem__", "copy_", "__set__", "_has_compatible_shallow_copy_type"}
WAITS = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "tensor", "new_tensor"}


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class SecondDevice(TorchFunctionMode):
    capturing = False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if function == torch.Tensor.device.__get__:
            return CUDA if is_there(args[0]) else function(*args)
        if name in ("_parse_to", "device"):
            return function(*args, **kwargs)
        given = args[:1] if name == "__deepcopy__" else tree_leaves((args, kwargs))  # not all that it has copied
        tensors = [value for value in given if torch.is_tensor(value)]
        places = [is_cuda(v) for v in given if isinstance(v, torch.device) or (type(v) is str and v in ("cpu", "cuda"))]
        there = places[0] if places else any(map(is_there, tensors))
        operands = tensors[:1] if name == "__getitem__" else tensors  # indices may be on the CPU
        if name in ("to", "cpu", "type_as"):
            there = name != "cpu" and (places[0] if places else is_there(tensors[-1]))
        elif name in MAY_MIX:
            there = is_there(args[0])
        elif there and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU was taken as an array")
        elif there and not places and not all(is_there(tensor) for tensor in operands if tensor.ndim):
            raise RuntimeError(f"{name} got tensors on both devices")
        crosses = bool(tensors) and name in ("to", "cpu", "type_as") and there != is_there(args[0])
        if self.capturing and (crosses or (there and name in WAITS)):
            raise RuntimeError(f"{name} waits for the GPU, which a CUDA graph cannot hold")
        if any(map(is_cuda, given)):
            args, kwargs = tree_map(lambda value: "cpu" if is_cuda(value) else value, (args, kwargs))
        result = function(*args, **kwargs)
        result = result.clone() if crosses else result
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            tensor.untyped_storage().on_gpu = there
        return result

    def graph(self, module, example):
        with patch.object(self, "capturing", True):
            module(*example)
        return module


@contextmanager
def second_device():
    cuda = {"synchronize": lambda: None, "get_device_name": lambda: "a pretended GPU"}
    with (
        SecondDevice() as mode,
        patch.multiple(torch.cuda, **cuda),
        patch.dict(BACKENDS, cuda_graph=mode.graph),
        patch("vodbench.hardware.has_gpu", lambda: True),
        patch("vodbench.engine.worker.has_gpu", lambda: True),
    ):
        yield
    parts._module.cache_clear(), parts._network.cache_clear()  # or a real GPU would get these
