"""A key frame's boxes as they move on, with how far each is in doubt."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import around, centres, clip, iou_matrix, sides
from vodbench.frame import Frame
from vodbench.methods.following import Leaders
from vodbench.methods.tracking.flowing import FlowingBoxes
from vodbench.methods.tracking.links import best_pairs
from vodbench.methods.tracking.median_flow import Moves

_SAME_OBJECT_IOU = 0.4
_FIRST_DOUBT = 0.3  # of a detection with a score of 0
_DRIFT = 0.1  # the doubt that a box gains by moving its own length, or by a glance that does not find it
_UNKNOWN_FIT = 0.8


class DoubtedTracks(FlowingBoxes):
    """Doubt is a guess at a box's error, in its own sides. Fit is the network's opinion of it, from 0 to 1."""

    def __init__(self, leaders: Leaders, key: Frame, before: "DoubtedTracks | None") -> None:
        super().__init__(leaders, key)
        self._worth = leaders.scores.clip(0, 1)
        self._doubt, self.fit = _FIRST_DOUBT * (1 - self._worth), np.ones(len(self._worth))
        # How far off the last glance found the velocities, in box sides a frame.
        self.surprise: float = 0.0 if before is None else before.surprise
        if before is not None:
            overlap = iou_matrix(before.visible_xyxy, leaders.xyxy)
            old, new = best_pairs(overlap * (overlap >= _SAME_OBJECT_IOU))
            self.velocity[new] = before.velocity[old]

    @property
    def visible_xyxy(self) -> Floats:
        """In `seen_in`, best first."""
        return clip(around(self.centre, self.size), self.seen_in.width, self.seen_in.height)

    @property
    def need(self) -> Floats:
        """What a correction is likely to gain."""
        return self._doubt * self._worth * self.fit

    def _move(self, moves: Moves, gap: int) -> None:
        misses = (np.abs(moves.shift / gap - self.velocity) / self.size).sum(axis=1)
        self.surprise = float(self._worth @ misses) / (self._worth.sum() + 1e-9)
        size_before = self.size.copy()
        super()._move(moves, gap)
        self._doubt += ((moves.scatter + _DRIFT * np.abs(gap * self.velocity)) / size_before).sum(axis=1)
        self._doubt += np.abs(moves.growth - 1) + _DRIFT * ~moves.seen

    def stop(self) -> None:
        self.velocity[:] = 0

    def put(self, row: int, xyxy: Floats, fit: float) -> None:
        self.centre[row], self.size[row], self._doubt[row] = centres(xyxy), sides(xyxy), 0
        self.fit[row] = min(fit / _UNKNOWN_FIT, 1)
