"""Loads a method's own networks, once in each process."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from torch import nn

from vodbench import meter
from vodbench.files import local_copy
from vodbench.hardware import Device, device_in_use
from vodbench.network.runtime import choose_backend
from vodbench.network.wrapper import Network
from vodbench.paths import AnyPath

M = TypeVar("M", bound=nn.Module)
Loader = Callable[[Path], nn.Module]


def own_module(load: Callable[[Path], M], file: AnyPath) -> M:
    """For a file that holds several networks. Each must still run through a `Network`."""
    with meter.untimed():
        file = local_copy(file)
        return cast(M, _module(load, file, file.stat().st_mtime_ns, device_in_use()))


@lru_cache(maxsize=32)
def _module(load: Loader, file: Path, _version: int, _device: Device) -> nn.Module:
    return load(file)


def own_network(load: Loader, file: AnyPath, stage: str, fixed_shapes: bool = True) -> Network:
    """On the device in use, and compiled if its inputs keep their shapes. Loading is charged to no one."""
    with meter.untimed():
        file = local_copy(file)
        return _network(load, file, file.stat().st_mtime_ns, stage, device_in_use(), fixed_shapes)


@lru_cache(maxsize=32)
def _network(load: Loader, file: Path, _version: int, stage: str, device: Device, fixed_shapes: bool) -> Network:
    return Network(load(file), stage, device, backend=choose_backend("auto", "fp32", device.gpu, fixed_shapes))
