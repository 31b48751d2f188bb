from collections.abc import Iterator
from dataclasses import dataclass

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, is_key
from vodbench.methods.tracking.tracker import Tracker


@dataclass(frozen=True)
class Kalman:
    """Tracks the key frames' boxes, and moves each on at its own velocity until the next key frame."""

    detector: Detector
    interval: Interval

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        tracker = Tracker()
        for frame in frames:
            if is_key(frame, self.interval):
                tracker.update(frame, self.detector.detect(frame))
                yield tracker.tracks.boxes
            else:
                yield tracker.tracks.predict(frame).made_by("predicted")
