from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import NonNegativeFloat

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval
from vodbench.methods.key_frames import DEFAULT_EASINESS, Keys, keyed_spans
from vodbench.methods.tracking.tracker import Tracker


@dataclass(frozen=True)
class Interpolation:
    """Links the boxes of neighbouring key frames, and blends each pair linearly in the frames between."""

    detector: Detector
    interval: Interval
    keys: Keys = "uniform"
    easiness: NonNegativeFloat = DEFAULT_EASINESS

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        tracker = Tracker()
        for *between, key in keyed_spans(frames, self.detector, self.interval, self.keys, self.easiness):
            bridge = tracker.update(key, self.detector.detect(key))
            for frame in between:
                yield bridge.boxes_in(frame).made_by("interpolated")
            yield bridge.right.boxes
