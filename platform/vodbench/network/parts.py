"""Loads a method's own networks, once in each process."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from torch import nn

from vodbench import meter
from vodbench.hardware import Device, device_in_use
from vodbench.network.runtime import choose_backend
from vodbench.network.wrapper import Network

Loader = Callable[[Path], nn.Module]


def own_network(load: Loader, file: Path, stage: str, fixed_shapes: bool = True) -> Network:
    """On the device in use, and compiled if its inputs keep their shapes. Loading is charged to no one."""
    with meter.untimed():
        return _network(load, file, file.stat().st_mtime_ns, stage, device_in_use(), fixed_shapes)


@lru_cache(maxsize=32)
def _network(load: Loader, file: Path, _version: int, stage: str, device: Device, fixed_shapes: bool) -> Network:
    return Network(load(file), stage, device, backend=choose_backend("auto", "fp32", device.gpu, fixed_shapes))
