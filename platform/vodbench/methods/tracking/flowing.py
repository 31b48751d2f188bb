"""A key frame's boxes, carried on by optical flow."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import centres, sides
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.following import Leaders
from vodbench.methods.tracking.median_flow import Moves, box_moves


class FlowingBoxes:
    """`centre`, `size` and `velocity` are the leaders', each (N, 2), in the frame `seen_in`."""

    def __init__(self, leaders: Leaders, key: Frame) -> None:
        self._leaders, self.seen_in = leaders, key
        self.centre, self.size = centres(leaders.xyxy), sides(leaders.xyxy)
        self.velocity = np.zeros_like(self.centre)  # pixels a frame

    def follow_to(self, frame: Frame, longest_side: int) -> None:
        if len(self.centre):
            moves = box_moves(self.seen_in, frame, self.centre, self.size, longest_side)
            self._move(moves, gap=frame.index - self.seen_in.index)
        self.seen_in = frame

    def boxes_in(self, frame: Frame, trust: Floats | None = None) -> Detections:
        """After `seen_in`, they coast."""
        centre = self.centre + (frame.index - self.seen_in.index) * self.velocity
        return self._leaders.boxes_in(frame, centre, self.size, trust)

    def _move(self, moves: Moves, gap: int) -> None:
        self.velocity[moves.seen] = moves.shift[moves.seen] / gap  # the others coast
        self.centre += gap * self.velocity
        self.size *= moves.growth[:, None]
