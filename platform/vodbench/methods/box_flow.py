from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from vodbench.arrays import Floats, Mask
from vodbench.boxes import centres, sides
from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, is_key
from vodbench.methods.following import Leaders
from vodbench.optical_flow import sparse_flow
from vodbench.scaling import grey, size_within

_LONGEST_SIDE = 960  # larger frames are shrunk to it
# Where the points lie, in box sides from the centre. Nearer the edge, they would be on the background.
_GRID = np.stack(np.meshgrid(np.linspace(-0.28, 0.28, 4), np.linspace(-0.33, 0.33, 4)), axis=-1).reshape(-1, 2)
_PAIRS = np.triu_indices(len(_GRID), 1)
_RIGID_SCATTER = 0.02  # the disagreement among a box's pairs of points at which only half its growth is believed
_LEAST_POINTS = 3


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
        self._centre, self._scale = centres(leaders.xyxy), np.ones(len(leaders.xyxy))
        self._velocity = np.zeros_like(self._centre)
        self._size = size_within(key.width, key.height, _LONGEST_SIDE)
        self._to_grey = np.divide(self._size, (key.width, key.height))

    def advance(self, frame: Frame) -> Detections:
        if len(self._centre):
            offsets = _GRID * (sides(self._leaders.xyxy) * self._scale[:, None])[:, None]  # (boxes, points, 2)
            points = (self._centre[:, None] + offsets) * self._to_grey
            images = grey(self._previous, self._size), grey(frame, self._size)
            moves, found = sparse_flow(*images, points.reshape(-1, 2))
            moves, found = moves.reshape(points.shape) / self._to_grey, found.reshape(points.shape[:2])

            seen = found.sum(axis=1) >= _LEAST_POINTS  # the others coast
            growth = _growth(offsets[seen], moves[seen], found[seen])
            # Taking the growth out first keeps the points on one side from pulling the centre their way.
            own_moves = moves[seen] - (growth[:, None, None] - 1) * offsets[seen]
            self._velocity[seen] = np.column_stack([_median(own_moves[..., k], found[seen]) for k in (0, 1)])
            self._scale[seen] *= growth
            self._centre += self._velocity
        self._previous = frame
        return self._leaders.boxes_in(frame, self._centre, self._scale)


def _growth(offsets: Floats, moves: Floats, found: Mask) -> Floats:
    """The median change in the distance between two of a box's points, as in MedianFlow.

    Swinging legs change those distances too, but not all alike.
    """
    a, b = _PAIRS
    before, after = (
        np.hypot(*(points[:, a] - points[:, b]).transpose(2, 0, 1)) for points in (offsets, offsets + moves)
    )
    change, valid = np.log(np.maximum(after / before, 0.1)), found[:, a] & found[:, b]
    typical = _median(change, valid)
    scatter = _median(np.abs(change - typical[:, None]), valid)
    return np.exp(typical / (1 + (scatter / _RIGID_SCATTER) ** 2))


def _median(values: Floats, valid: Mask) -> Floats:
    """Along each row, of the valid ones. numpy's nanmedian is many times slower."""
    ordered, count, rows = np.sort(np.where(valid, values, np.inf)), valid.sum(axis=1), np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
