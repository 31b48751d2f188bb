"""The machine that work runs on."""

import ctypes
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

from vodbench.errors import BadInput, counted, unknown

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # mallopt's


@dataclass(frozen=True)
class Device:
    """Where one video is processed."""

    gpu: bool = False
    threads: int = 1

    @property
    def torch_name(self) -> str:
        return "cuda" if self.gpu else "cpu"

    @contextmanager
    def in_use(self, tf32: bool = False) -> Iterator[None]:
        """Sets torch and OpenCV up so that thread counts and precisions mean what they say."""
        import cv2
        import torch

        _keep_freed_memory()
        before = torch.get_num_threads(), torch.backends.cudnn.allow_tf32, cv2.getNumThreads()
        torch.set_num_threads(self.threads)
        cv2.setNumThreads(self.threads)
        torch.backends.cudnn.allow_tf32 = tf32  # by default, fp32 has only 10 bits on recent GPUs
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)
            torch.set_num_threads(before[0])
            torch.backends.cudnn.allow_tf32 = before[1]
            cv2.setNumThreads(before[2])

    def synchroniser(self) -> Callable[[], None] | None:
        """What waits until the device has finished its work."""
        if not self.gpu:
            return None
        import torch

        return torch.cuda.synchronize

    def describe(self) -> str:
        cpu = f"{_cpu_name()}, {counted(self.threads, 'thread')}"
        if not self.gpu:
            return cpu
        import torch

        return f"{torch.cuda.get_device_name()} with {cpu}"


def blas_threads(count: int) -> AbstractContextManager[object]:
    """Limits the thread pools of numpy's and other native libraries."""
    return _thread_pools(len(sys.modules)).limit(limits=count)


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()


@cache
def _keep_freed_memory() -> None:
    """glibc hands each large array back to the kernel, and the page faults of the next can double a network's time."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_MMAP_MAX, 0), (_TRIM_THRESHOLD, 256 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


_in_use: ContextVar[Device | None] = ContextVar("device", default=None)


def device_in_use() -> Device:
    """Where a method's own networks run. Outside `Device.in_use`, that is the CPU."""
    return _in_use.get() or Device()


@dataclass(frozen=True)
class Placement:
    """Where the user wants work to run."""

    workers: int | None  # 0 is this process; None leaves the number to the cluster
    address: str | None
    gpu: bool | None  # None is wherever there is one

    @classmethod
    def checked(cls, workers: int | None, address: str | None, device: str) -> "Placement":
        choices = {"auto": None, "cpu": False, "gpu": True}
        if device not in choices:
            raise BadInput(unknown("device", device, choices))
        if workers is not None and workers < 0:
            raise BadInput(f"workers must be 0 or more, not {workers}")
        if workers == 0 and address:
            raise BadInput("with 0 workers nothing runs on Ray, so it takes no address")
        return cls(workers, address, choices[device])

    def trains_here(self) -> bool:
        """Ray adds nothing to a training with one worker on this machine."""
        import torch

        if self.workers == 0:
            return True
        workers = self.workers or (torch.cuda.device_count() if self.gpu is not False else 1)
        return workers <= 1 and not (self.address or os.environ.get("RAY_ADDRESS"))

    def local_workers(self, gpu: bool, threads: int) -> int:
        """How many videos would be in progress at once on this machine."""
        if self.workers is not None:
            return max(1, self.workers)
        if not gpu:
            return max(1, core_count() // threads)
        import torch

        return torch.cuda.device_count()

    def local_gpu(self) -> bool:
        """Whether work in this process runs on a GPU."""
        if self.gpu and not has_gpu():
            raise BadInput("a GPU was asked for, but torch finds no CUDA device")
        return self.gpu is not False and has_gpu()


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


@cache
def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def core_count() -> int:
    """The cores that this process may use, under Slurm's affinity or a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return cores if quota == "max" else max(1, min(cores, int(quota) // int(period)))
