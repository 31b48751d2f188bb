"""Plays a stored result against the video's own clock (Li, Wang and Ramanan, 2020)."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from vodbench.arrays import Floats, Ints
from vodbench.box_table import BoxTable


@dataclass(frozen=True, eq=False)
class Schedule:
    """When one worker would have had each answer, had the frames come live."""

    frames: Ints  # those that were answered
    ready_ms: Floats
    arrivals_ms: Floats  # of all the frames

    @classmethod
    def of(cls, ms: Floats, newest_read: Ints, fps: float, may_skip: bool) -> Self:
        """An answer waits for the last frame that it read. With `may_skip`, a late worker takes the newest frame."""
        arrivals = np.arange(len(ms)) * 1000 / fps
        ready = _ready_times(np.array(ms), np.array(newest_read), arrivals, may_skip)
        frames = np.flatnonzero(ready >= 0)
        return cls(frames, ready[frames], arrivals)

    @property
    def delays_ms(self) -> Floats:
        return self.ready_ms - self.arrivals_ms[self.frames]

    def boxes_at_hand(self, boxes: BoxTable) -> BoxTable:
        """Each frame gets the newest answer that was ready when it arrived, if any was."""
        newest = np.searchsorted(self.ready_ms, self.arrivals_ms, side="right") - 1
        starts, answered = boxes.starts(len(newest)), self.frames[newest]
        counts = np.where(newest >= 0, np.diff(starts)[answered], 0)
        rows = np.arange(counts.sum()) + np.repeat(starts[answered] - (np.cumsum(counts) - counts), counts)
        return BoxTable(np.repeat(np.arange(len(newest)), counts), *boxes[rows].arrays()[1:])


@numba.njit(cache=True)
def _ready_times(ms: Floats, newest_read: Ints, arrivals: Floats, may_skip: bool) -> Floats:
    ready, free_at = np.full(len(ms), -1.0), 0.0
    for frame in range(len(ms)):
        if not (may_skip and frame + 1 < len(ms) and arrivals[frame + 1] <= free_at):
            ready[frame] = free_at = max(free_at, arrivals[newest_read[frame]]) + ms[frame]
    return ready
