from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import PositiveInt

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, is_key
from vodbench.methods.following import Leaders
from vodbench.methods.tracking.flowing import FlowingBoxes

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
                boxes = FlowingBoxes(Leaders(found, self.min_score, self.max_tracks), frame)
                yield found
            elif boxes is None:
                yield Detections.empty().made_by("flow")
            else:
                boxes.follow_to(frame, _LONGEST_SIDE)
                yield boxes.boxes_in(frame).made_by("flow")
