"""A key frame's boxes as they move on, with how far each is in doubt."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import around, centres, clip, iou_matrix, sides
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.following import Leaders
from vodbench.methods.tracking.links import best_pairs
from vodbench.methods.tracking.median_flow import box_moves

_SAME_OBJECT_IOU = 0.4
_FIRST_DOUBT = 0.3  # of a detection with a score of 0
_DRIFT = 0.1  # the doubt that a box gains by moving its own length, or by a glance that does not find it
_UNKNOWN_FIT = 0.8


class DoubtedTracks:
    """Doubt is a guess at a box's error, in its own sides. Fit is the network's opinion of it, from 0 to 1."""

    def __init__(self, leaders: Leaders, key: Frame, before: "DoubtedTracks | None") -> None:
        self._leaders, self.seen_in = leaders, key
        self._centre, self._size = centres(leaders.xyxy), sides(leaders.xyxy)
        self._worth = leaders.scores.clip(0, 1)
        self._doubt, self._fit = _FIRST_DOUBT * (1 - self._worth), np.ones(len(self._worth))
        self._velocity = np.zeros_like(self._centre)  # pixels a frame
        # How far off the last glance found the velocities, in box sides a frame.
        self.surprise: float = 0.0 if before is None else before.surprise
        if before is not None:
            overlap = iou_matrix(before.visible_xyxy, leaders.xyxy)
            old, new = best_pairs(overlap * (overlap >= _SAME_OBJECT_IOU))
            self._velocity[new] = before._velocity[old]

    @property
    def visible_xyxy(self) -> Floats:
        """In `seen_in`, best first."""
        return clip(around(self._centre, self._size), self.seen_in.width, self.seen_in.height)

    @property
    def need(self) -> Floats:
        """What a correction is likely to gain."""
        return self._doubt * self._worth * self._fit

    def follow_to(self, frame: Frame, longest_side: int) -> None:
        if len(self._centre):
            gap = frame.index - self.seen_in.index
            moves = box_moves(self.seen_in, frame, self._centre, self._size, longest_side)
            misses = (np.abs(moves.shift / gap - self._velocity) / self._size).sum(axis=1)
            self.surprise = float(self._worth @ misses) / (self._worth.sum() + 1e-9)
            self._velocity[moves.seen] = moves.shift[moves.seen] / gap  # the others coast
            shift = gap * self._velocity
            self._doubt += ((moves.scatter + _DRIFT * np.abs(shift)) / self._size).sum(axis=1)
            self._doubt += np.abs(moves.growth - 1) + _DRIFT * ~moves.seen
            self._centre += shift
            self._size *= moves.growth[:, None]
        self.seen_in = frame

    def stop(self) -> None:
        self._velocity[:] = 0

    def put(self, row: int, xyxy: Floats, fit: float) -> None:
        self._centre[row], self._size[row], self._doubt[row] = centres(xyxy), sides(xyxy), 0
        self._fit[row] = min(fit / _UNKNOWN_FIT, 1)

    def boxes_in(self, frame: Frame) -> Detections:
        centre = self._centre + (frame.index - self.seen_in.index) * self._velocity
        return self._leaders.boxes_in(frame, centre, self._size, self._fit)
