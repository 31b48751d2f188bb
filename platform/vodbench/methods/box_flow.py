from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from vodbench.boxes import centres, sides
from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, is_key
from vodbench.methods.following import Leaders
from vodbench.methods.tracking.median_flow import box_moves

_LONGEST_SIDE = 960  # larger frames are shrunk to it


@dataclass(frozen=True)
class BoxFlow(ReadsPixels):
    """Moves and scales the key frame's boxes, frame by frame, by the median optical flow inside each."""

    detector: Detector
    interval: Interval
    min_score: float = 0.2  # of a box that is tracked
    max_tracks: PositiveInt = 100

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        boxes = None
        for frame in frames:
            if is_key(frame, self.interval):
                found = self.detector.detect(frame)
                boxes = _FlowingBoxes(Leaders(found, self.min_score, self.max_tracks), frame)
                yield found
            else:
                yield (boxes.advance(frame) if boxes else Detections.empty()).made_by("flow")


class _FlowingBoxes:
    def __init__(self, leaders: Leaders, key: Frame) -> None:
        self._leaders, self._previous = leaders, key
        self._centre, self._size = centres(leaders.xyxy), sides(leaders.xyxy)
        self._velocity = np.zeros_like(self._centre)

    def advance(self, frame: Frame) -> Detections:
        if len(self._centre):
            moves = box_moves(self._previous, frame, self._centre, self._size, _LONGEST_SIDE)
            self._velocity[moves.seen] = moves.shift[moves.seen]  # the others coast
            self._size *= moves.growth[:, None]
            self._centre += self._velocity
        self._previous = frame
        return self._leaders.boxes_in(frame, self._centre, self._size)
