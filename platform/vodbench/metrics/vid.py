"""ImageNet-VID's official mAP, and FGFA's split of it by the objects' speed."""

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import iou_of_rows, sides
from vodbench.metrics.matching import UNMATCHED, match
from vodbench.metrics.motion import SPEEDS, motion_iou
from vodbench.metrics.pooling import Pool
from vodbench.metrics.scores import Scores, all_point_ap, mean_of_known

_EXTRA = 1.0  # a side is max - min + 1


def score(pool: Pool) -> Scores:
    width, height = (sides(pool.labels.xyxy) + _EXTRA).T
    thresholds = np.minimum(0.5, width * height / ((width + 10) * (height + 10)))  # lenient on small objects
    rankings = pool.rankings()
    matches = match(pool, rankings, thresholds, _EXTRA)

    def class_aps(counted: Mask, false_weights: Floats | float) -> list[float | None]:
        hits = np.append(counted, False)[matches]  # UNMATCHED reads the appended value
        false_alarms = (matches == UNMATCHED) * false_weights
        counts = np.bincount(pool.labels.labels[counted], minlength=len(pool.classes))
        return [all_point_ap(hits[rows], false_alarms[rows], n) for rows, n in zip(rankings, counts, strict=True)]

    per_class = class_aps(np.ones(len(pool.labels), bool), 1.0)
    motion = motion_iou(pool)
    subsets = {}
    for speed, (low, high) in SPEEDS.items():
        in_range = (low <= motion) & (motion <= high)
        subsets[speed] = mean_of_known(class_aps(in_range, _false_weights(pool, in_range, low == 0)))
    return Scores(mean_of_known(per_class), dict(zip(pool.classes, per_class, strict=True)), subsets)


def _false_weights(pool: Pool, in_range: Mask, holds_zero: bool) -> Floats:
    """How much each detection would count against a speed range if it matched nothing."""
    starts = pool.labels.starts(pool.frame_count)
    # FGFA lists a motion of 0 for each frame without objects, so those frames count as fast.
    empty_frames = np.count_nonzero(np.diff(starts) == 0)
    share = (np.count_nonzero(in_range) + holds_zero * empty_frames) / (len(in_range) + empty_frames)
    weights = np.full(len(pool.detections), share)
    _weigh(pool.detections.frames, pool.detections.xyxy, starts, pool.labels.xyxy, in_range, weights)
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
