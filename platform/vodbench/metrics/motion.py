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


def false_weights(pool: Pool, in_range: Mask, holds_zero: bool) -> Floats:
    """How much each detection would count against a speed range if it matched nothing."""
    # FGFA lists a motion of 0 for each frame without objects, so those frames count as fast.
    empty_frames = np.count_nonzero(np.diff(pool.label_starts) == 0)
    share = (np.count_nonzero(in_range) + holds_zero * empty_frames) / (len(in_range) + empty_frames)
    weights = np.full(len(pool.detections), share)
    _weigh(pool.detections.frames, pool.detections.xyxy, pool.label_starts, pool.labels.xyxy, in_range, weights)
    return weights


@numba.njit(cache=True)
def _weigh(frames: Ints, found: Floats, starts: Ints, truth: Floats, in_range: Mask, weights: Floats) -> None:
    """A detection belongs to the range of the label it overlaps most, whatever that label's class."""
    for i in range(len(frames)):
        first, stop = starts[frames[i]], starts[frames[i] + 1]
        best_inside, best_outside, outside_count = -1.0, -1.0, 0
        for j in range(first, stop):
            overlap = iou_of_rows(found, i, truth, j, _EXTRA)
            if in_range[j]:
                best_inside = max(best_inside, overlap)
            else:
                best_outside = max(best_outside, overlap)
                outside_count += 1
        if best_inside != best_outside:
            weights[i] = best_inside > best_outside
        elif stop > first:
            weights[i] = outside_count / (stop - first)  # FGFA's choice, though the inside share would be apt
