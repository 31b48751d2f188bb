"""Feeds one video to many methods in step, and times each result."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from vodbench import meter
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.base import Method


class Answer(NamedTuple):
    method: int  # index into the methods
    boxes: Detections
    cost: meter.Cost
    newest_frame_read: int


class _Window:
    """The frames that some method has read and another has yet to."""

    def __init__(self, frames: Iterator[Frame]) -> None:
        self._source = frames
        self._frames: dict[int, Frame] = {}
        self._oldest = 0

    def frame(self, position: int) -> Frame:
        if position not in self._frames:
            with meter.untimed():
                self._frames[position] = next(self._source)
        return self._frames[position]

    def drop_before(self, position: int) -> None:
        while self._oldest < position:
            del self._frames[self._oldest]
            self._oldest += 1


class _Reader:
    """One method's view of the video."""

    def __init__(self, window: _Window) -> None:
        self._window = window
        self.read = self.answered = 0

    def __iter__(self) -> "_Reader":
        return self

    def __next__(self) -> Frame:
        frame = self._window.frame(self.read)
        self.read += 1
        return frame


def run_in_step(
    methods: Sequence[Method], frames: Iterator[Frame], length: int, synchronise: Callable[[], None] | None = None
) -> Iterator[Answer]:
    """Always advances the method that has read least, so memory follows the look-ahead and not the length."""
    window = _Window(frames)
    readers = [_Reader(window) for _ in methods]
    streams = [method.run(reader) for method, reader in zip(methods, readers, strict=True)]
    queue = [(0, index) for index in range(len(methods))]
    while queue:
        least_read, index = heapq.heappop(queue)
        window.drop_before(least_read)
        reader, name = readers[index], type(methods[index]).__name__
        with meter.Stopwatch(synchronise) as cost:
            boxes = next(streams[index], None)
        if boxes is None:
            if reader.answered < length:
                raise RuntimeError(f"{name} gave {reader.answered} results for {length} frames")
            continue
        reader.answered += 1
        if reader.answered > reader.read:
            raise RuntimeError(f"{name} gave {reader.answered} results after reading {reader.read} frames")
        cost.settle(payer=index)
        yield Answer(index, boxes, cost, reader.read - 1)
        heapq.heappush(queue, (reader.read, index))
