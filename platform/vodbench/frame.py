"""A frame of a video, and the work on it that a sweep's configs share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from vodbench import meter
from vodbench.arrays import Image

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Frame:
    index: int  # from 0
    time_s: float
    width: int
    height: int
    decode: Callable[[], Image] = field(repr=False)
    _results: dict[Hashable, tuple[Any, meter.Cost]] = field(default_factory=dict, repr=False)

    @classmethod
    def of_pixels(cls, index: int, pixels: Image, fps: float = 25.0) -> Self:
        return cls(index, index / fps, pixels.shape[1], pixels.shape[0], pixels.view)

    @property
    def pixels(self) -> Image:
        """Decoded on first use, and read-only."""
        return self.shared(meter.DECODE, self._decode)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes a result once for this frame. Every config that asks for it is charged what it cost."""
        if key not in self._results:
            with meter.Stopwatch() as cost:
                result = compute()
            self._results[key] = result, cost
        result, cost = self._results[key]
        meter.use(cost)
        return result

    def _decode(self) -> Image:
        with meter.stage(meter.DECODE):
            pixels = self.decode()
        pixels.setflags(write=False)
        return pixels
