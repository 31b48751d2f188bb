from collections.abc import Iterator
from dataclasses import dataclass

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, is_key


@dataclass(frozen=True)
class Copy:
    """Holds a key frame's boxes until the next one."""

    detector: Detector
    interval: Interval

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        held = Detections.empty()
        for frame in frames:
            if is_key(frame, self.interval):
                held = self.detector.detect(frame)
                yield held
            else:
                yield held.made_by("copied")
