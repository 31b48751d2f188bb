from collections.abc import Iterator
from dataclasses import dataclass

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame


@dataclass(frozen=True)
class PerFrame:
    """Runs the detector on every frame."""

    detector: Detector

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        for frame in frames:
            yield self.detector.detect(frame)
