"""Key frames for methods that look ahead: uniform, or adaptive as in the Scale-Time Lattice."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from vodbench.boxes import area, iou_matrix
from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import spans

Keys = Literal["uniform", "adaptive"]

DEFAULT_EASINESS = 24.0
_CONFIDENT = 0.5
_LONGEST_SIDE = 960  # easiness is in pixels, so every video is measured at one size


def keyed_spans(
    frames: Iterator[Frame], detector: Detector, interval: int, keys: Keys, least_easiness: float
) -> Iterator[list[Frame]]:
    """As `spans`. With adaptive keys, the middle of a span that is not easy enough becomes a key frame too."""
    left = Detections.empty()
    for span in spans(frames, interval):
        key, half = span[-1], len(span) // 2
        right = detector.detect(key)
        scale = _LONGEST_SIDE / max(key.width, key.height)
        if keys == "adaptive" and half and easiness(left, right) * scale < least_easiness:
            yield span[:half]
            yield span[half:]
        else:
            yield span
        left = right


def easiness(left: Detections, right: Detections) -> float:
    """The mean of size times IoU over the confident boxes that match: large and slow is easy."""
    a, b = (boxes[boxes.scores >= _CONFIDENT] for boxes in (left, right))
    if not len(a) and not len(b):
        return np.inf
    overlap = iou_matrix(a.xyxy, b.xyxy) * (a.labels[:, None] == b.labels)
    rows, columns = linear_sum_assignment(overlap * (a.scores[:, None] + b.scores), maximize=True)
    size = (np.sqrt(area(a.xyxy[rows])) + np.sqrt(area(b.xyxy[columns]))) / 2
    return float((size * overlap[rows, columns]).mean()) if len(rows) else 0.0
