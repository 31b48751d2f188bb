from collections.abc import Iterator
from dataclasses import dataclass, replace

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, spans
from vodbench.methods.tracking.tracker import Tracker


@dataclass(frozen=True)
class Interpolation:
    """Links the boxes of neighbouring key frames, and blends each pair linearly in the frames between.

    A box with no partner moves on at its own velocity, and fades with the distance from its key frame.
    """

    detector: Detector
    interval: Interval

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        tracker = Tracker()
        for *between, key in spans(frames, self.interval):
            left = tracker.tracks
            left_rows, right_rows = tracker.update(key, self.detector.detect(key))
            right = tracker.tracks
            starts, ends = left.boxes[left_rows], right.boxes[right_rows]
            leaving, entering = left.without(left_rows), right.without(right_rows)
            for frame in between:
                share = (frame.time_s - left.time_s) / (right.time_s - left.time_s)
                parts = [_blend(starts, ends, share), leaving.predict(frame, 1 - share), entering.predict(frame, share)]
                yield Detections.concatenate(parts).made_by("interpolated")
            yield right.boxes


def _blend(starts: Detections, ends: Detections, share: float) -> Detections:
    xyxy = starts.xyxy + share * (ends.xyxy - starts.xyxy)
    return replace(starts, xyxy=xyxy, scores=starts.scores + share * (ends.scores - starts.scores))
