"""How boxes move between two frames, from the optical flow of a grid of points in each (MedianFlow)."""

from typing import NamedTuple

import numba
import numpy as np

from vodbench.arrays import Floats, Mask
from vodbench.frame import Frame
from vodbench.optical_flow import sparse_flow
from vodbench.scaling import grey, size_within

# Where the points lie, in box sides from the centre. Nearer the edge, they would be on the background.
_GRID = np.stack(np.meshgrid(np.linspace(-0.28, 0.28, 4), np.linspace(-0.33, 0.33, 4)), axis=-1).reshape(-1, 2)
_RIGID_SCATTER = 0.02  # the disagreement among a box's pairs of points at which only half its growth is believed
_LEAST_POINTS = 3


class Moves(NamedTuple):
    seen: Mask  # (N,); the other boxes have no shift, growth or scatter
    shift: Floats  # (N, 2), pixels
    growth: Floats  # (N,), a factor
    scatter: Floats  # (N, 2), pixels by which a typical point disagrees with the shift


def box_moves(before: Frame, after: Frame, centre: Floats, size: Floats, longest_side: int) -> Moves:
    """Frames are shrunk to `longest_side`."""
    shrunk = size_within(after.width, after.height, longest_side)
    to_grey = np.divide(shrunk, (after.width, after.height))
    offsets = _GRID * size[:, None]  # (boxes, points, 2)
    points = ((centre[:, None] + offsets) * to_grey).reshape(-1, 2)
    moves, found = sparse_flow(grey(before, shrunk), grey(after, shrunk), points)
    return Moves(*_medians(offsets, moves.reshape(offsets.shape) / to_grey, found.reshape(offsets.shape[:2])))


@numba.njit(cache=True)
def _medians(offsets: Floats, moves: Floats, found: Mask) -> tuple[Mask, Floats, Floats, Floats]:
    seen = found.sum(axis=1) >= _LEAST_POINTS
    shift, growth, scatter = np.zeros((len(seen), 2)), np.ones(len(seen)), np.zeros((len(seen), 2))
    for box in np.flatnonzero(seen):
        places, steps = offsets[box][found[box]], moves[box][found[box]]
        growth[box] = _growth(places, places + steps)
        for axis in range(2):
            # Taking the growth out first keeps the points on one side from pulling the centre their way.
            shift[box, axis], scatter[box, axis] = _typical(steps[:, axis] - (growth[box] - 1) * places[:, axis])
    return seen, shift, growth, scatter


@numba.njit(cache=True)
def _growth(before: Floats, after: Floats) -> float:
    """The median change in the distance between two points. Swinging legs change those too, but not all alike."""
    ratios, pair = np.empty(len(before) * (len(before) - 1) // 2), 0
    for a in range(len(before)):
        for b in range(a):
            old = (before[a, 0] - before[b, 0]) ** 2 + (before[a, 1] - before[b, 1]) ** 2
            new = (after[a, 0] - after[b, 0]) ** 2 + (after[a, 1] - after[b, 1]) ** 2
            ratios[pair], pair = np.log(max(new / old, 0.01)) / 2, pair + 1
    change, scatter = _typical(ratios)
    return np.exp(change / (1 + (scatter / _RIGID_SCATTER) ** 2))


@numba.njit(cache=True)
def _typical(values: Floats) -> tuple[float, float]:
    median = np.median(values)
    return median, np.median(np.abs(values - median))
