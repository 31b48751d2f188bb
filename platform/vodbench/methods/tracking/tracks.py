"""A key frame's boxes with their motion, from which other frames' boxes are predicted."""

from dataclasses import dataclass, replace

import numpy as np

from vodbench.arrays import Ints
from vodbench.boxes import clip_to_frame, has_area
from vodbench.detections import Detections, lowered
from vodbench.frame import Frame
from vodbench.methods.tracking.motion import Motion

_DISTRUST = 2.0  # per box size of uncertainty


@dataclass(frozen=True, eq=False)
class Tracks:
    boxes: Detections  # with track ids
    motion: Motion
    time_s: float

    def without(self, rows: Ints) -> "Tracks":
        rest = np.delete(np.arange(len(self.boxes)), rows)
        return Tracks(self.boxes[rest], self.motion[rest], self.time_s)

    def predict(self, frame: Frame, trust: float | None = None) -> Detections:
        """The boxes in an earlier or later frame, less those that have left it.

        `trust` scales their scores. By default it falls as a box's place grows uncertain, which ranks the
        likely misses last.
        """
        expected = self.motion.after(frame.time_s - self.time_s)
        factor = np.exp(-_DISTRUST * np.sqrt(expected.state_variance[:, 0])) if trust is None else trust
        xyxy = clip_to_frame(expected.xyxy, self.boxes.xyxy, frame.width, frame.height)
        return replace(self.boxes, xyxy=xyxy, scores=lowered(self.boxes.scores, factor))[has_area(xyxy)]
