"""Reads frames before they are asked for."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from math import gcd
from typing import Generic, TypeVar

T = TypeVar("T")


class Prefetcher(Generic[T]):
    """It learns the stride at which frames are used, so a run that needs only key frames reads only those."""

    def __init__(self, read: Callable[[int], T], length: int, threads: int) -> None:
        self._read, self._length, self._depth = read, length, 2 * threads
        self._pool = ThreadPoolExecutor(threads)  # its threads end when it is collected
        self._ahead: dict[int, Future[T]] = {}
        self._stride = self._newest = 0

    def __call__(self, index: int) -> T:
        if index < self._length - 1:  # methods that look ahead take the last frame, whatever their interval
            self._stride = gcd(self._stride, index)
        ready = self._ahead.pop(index, None)
        if self._stride and index >= self._newest:
            self._newest = index
            for later in range(index + self._stride, self._length, self._stride)[: self._depth]:
                if later not in self._ahead:
                    self._ahead[later] = self._pool.submit(self._read, later)
            while len(self._ahead) > 3 * self._depth:  # passed over, and unlikely to be wanted
                self._ahead.pop(min(self._ahead)).cancel()
        return ready.result() if ready else self._read(index)
