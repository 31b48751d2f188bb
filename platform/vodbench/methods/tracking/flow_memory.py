"""Guesses a new object's velocity from those that were lately seen in the same place."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.methods.tracking.motion import UNKNOWN_SPEED, size_of

_REMEMBERED = 512
_REACH = np.repeat([0.75, 0.3], 2)  # in box sizes: how far the centre and the sides may differ
_DOUBT = 0.07  # the weight of "anything may happen", against 1 for a confident object in just that place


class FlowMemory:
    """Without it, an object stands still until its second key frame, and a fast one is never linked to it."""

    def __init__(self) -> None:
        self._rows = np.empty((0, 9))  # state, velocity in box sizes, score

    def add(self, states: Floats, velocities: Floats, scores: Floats) -> None:
        rows = np.column_stack([states, velocities / size_of(states), scores])
        self._rows = np.concatenate([self._rows, rows])[-_REMEMBERED:]

    def guess(self, states: Floats) -> tuple[Floats, Floats]:
        """Each state's velocity, and that velocity's variance. Where objects go all ways, they average out."""
        places, velocities, scores = self._rows[:, :4] / _REACH, self._rows[:, 4:8], self._rows[:, 8]
        here, size = states / _REACH, size_of(states)
        squared_distances = (here**2).sum(axis=1)[:, None] + (places**2).sum(axis=1) - 2 * here @ places.T
        weights = scores * np.exp(np.maximum(-0.5 * squared_distances / size**2, -30))  # (N, remembered)
        total = weights.sum(axis=1, keepdims=True) + _DOUBT
        mean = weights @ velocities / total
        variance = (weights @ velocities**2 + _DOUBT * UNKNOWN_SPEED**2) / total - mean**2
        return mean * size, variance
