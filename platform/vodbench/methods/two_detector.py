from collections.abc import Iterator
from dataclasses import dataclass

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, is_key


@dataclass(frozen=True)
class TwoDetector:
    """Runs a heavy detector on key frames and a light one on the others: SALISA's "D1+D0" baseline."""

    detector: Detector
    light_detector: Detector
    interval: Interval

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        for frame in frames:
            if is_key(frame, self.interval):
                yield self.detector.detect(frame)
            else:
                yield self.light_detector.detect(frame).made_by("light")
