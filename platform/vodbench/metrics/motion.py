"""How fast each labelled object moves, and how detections are shared among speeds, as FGFA defines both."""

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import iou_of_rows
from vodbench.metrics.pooling import Pool

SPEEDS = {"slow": (0.9, 1.0), "medium": (0.7, 0.9), "fast": (0.0, 0.7)}  # motion IoU, both ends included
_REACH = 10  # frames to either side
_EXTRA = 1.0  # a side is max - min + 1


def motion_iou(pool: Pool) -> Floats:
    """Each label's mean IoU with its own track in the frames around it; 1 if the track has no other there."""
    total, count = _sum_overlaps(*pool.track_order, pool.labels.frames, pool.labels.xyxy)
    return np.where(count > 0, total / np.maximum(count, 1), 1.0)


@numba.njit(cache=True)
def _sum_overlaps(rows: Ints, tracks: Ints, frames: Ints, xyxy: Floats) -> tuple[Floats, Floats]:
    total, count = np.zeros(len(frames)), np.zeros(len(frames))
    for k, early in enumerate(rows):
        for later in range(k + 1, min(k + _REACH + 1, len(rows))):
            late = rows[later]
            if tracks[later] == tracks[k] and frames[late] - frames[early] <= _REACH:
                overlap = iou_of_rows(xyxy, early, xyxy, late, _EXTRA)
                for row in (early, late):
                    total[row] += overlap
                    count[row] += 1
    return total, count


def by_speed(pool: Pool) -> dict[str, tuple[Mask, Floats]]:
    """Which labels each speed has, and how much each detection would count against it if it matched nothing."""
    motion, (low, high) = motion_iou(pool), np.array(list(SPEEDS.values())).T[..., None]
    in_range = (low <= motion) & (motion <= high)  # (speeds, labels)
    # FGFA lists a motion of 0 for each frame without objects, so those frames count as fast.
    empty_frames = np.count_nonzero(np.diff(pool.label_starts) == 0)
    shares = (in_range.sum(axis=1, keepdims=True) + (low == 0) * empty_frames) / (len(motion) + empty_frames)
    found, weights = pool.detections, shares.repeat(len(pool.detections), axis=1)
    _weigh(found.frames, found.xyxy, pool.label_starts, pool.labels.xyxy, in_range, weights)
    return dict(zip(SPEEDS, zip(in_range, weights, strict=True), strict=True))


@numba.njit(cache=True)
def _weigh(frames: Ints, found: Floats, starts: Ints, truth: Floats, in_range: Mask, weights: Floats) -> None:
    """A detection belongs to the range of the label it overlaps most, whatever that label's class."""
    best, outside, counted_in = np.empty((len(in_range), 2)), np.empty(len(in_range), np.int64), -1
    for i in range(len(frames)):
        first, stop = starts[frames[i]], starts[frames[i] + 1]
        if first == stop:
            continue
        for speed in range(len(in_range)):
            if counted_in != frames[i]:
                outside[speed] = stop - first - np.count_nonzero(in_range[speed, first:stop])
            # The best overlap outside the range and inside it, which is -1 where there is no such label
            best[speed, 0] = -1.0 if outside[speed] == 0 else 0.0
            best[speed, 1] = -1.0 if outside[speed] == stop - first else 0.0
        counted_in = frames[i]
        for j in range(first, stop):
            overlap = iou_of_rows(found, i, truth, j, _EXTRA)
            if overlap > 0:
                for speed in range(len(in_range)):
                    side = 1 if in_range[speed, j] else 0
                    best[speed, side] = max(best[speed, side], overlap)
        for speed in range(len(in_range)):
            if best[speed, 0] != best[speed, 1]:
                weights[speed, i] = best[speed, 1] > best[speed, 0]
            else:  # FGFA's choice, though the inside share would be apt
                weights[speed, i] = outside[speed] / (stop - first)
