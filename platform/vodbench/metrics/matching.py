"""Greedy matching of detections to labels, as every protocol does it."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import iou_of_rows, sides
from vodbench.metrics.pooling import Pool

UNMATCHED, EXCUSED = -1, -2  # the latter is in a crowd, or past the most that a frame may have

Matches = NDArray[np.int32]  # (IoU thresholds, detections): the row of each one's label


@dataclass(frozen=True)
class Rules:
    ious: tuple[float, ...]
    extra: float = 0.0  # added to each side of a box
    lenient: bool = False  # with small objects, as ImageNet is
    as_coco: bool = False  # 100 boxes for each frame and class, the later label on a tie, and AP at 101 recalls


def match(pool: Pool, rules: Rules, ignored: Mask | None = None) -> Matches:
    """By falling score, each detection takes the free label of its class that it overlaps most.

    It turns to the `ignored` labels and to crowds only if no other reaches the threshold.
    """
    found, labels, crowds = pool.detections, pool.labels, pool.crowds
    caps = np.ones(len(labels))
    if rules.lenient:
        width, height = (sides(labels.xyxy) + rules.extra).T
        caps = width * height / ((width + 10) * (height + 10))
    matches = np.full((len(rules.ious), len(found)), UNMATCHED, np.int32)
    ignored = np.zeros(len(labels), bool) if ignored is None else ignored
    _match(
        pool.ranking_by_frame,
        (found.frames, found.xyxy, found.labels),
        (pool.label_starts, labels.xyxy, labels.labels, caps, ignored),
        (crowds.starts(pool.frame_count), crowds.xyxy, crowds.labels),
        np.array(rules.ious),
        rules.extra,
        rules.as_coco,
        len(pool.classes),
        matches,
    )
    return matches


@numba.njit(cache=True)
def _match(
    order: Ints,
    detections: tuple[Ints, Floats, Ints],
    labels: tuple[Ints, Floats, Ints, Floats, Mask],
    crowds: tuple[Ints, Floats, Ints],
    ious: Floats,
    extra: float,
    as_coco: bool,
    class_count: int,
    matches: Matches,
) -> None:
    (frames, found, classes), (starts, truth, true_classes, caps, ignored) = detections, labels
    taken, overlaps = np.zeros((len(truth), len(ious)), np.bool_), np.empty(len(truth))
    touched = np.empty(len(truth), np.int64)  # the labels that one detection overlaps
    seen, seen_in = np.zeros(class_count, np.int64), np.full(class_count, -1)
    for i in order:
        frame, label = frames[i], classes[i]
        seen[label], seen_in[label] = seen[label] * (seen_in[label] == frame) + 1, frame
        if as_coco and seen[label] > 100:
            matches[:, i] = EXCUSED
            continue
        count, in_crowd = 0, 0.0
        for j in range(crowds[0][frame], crowds[0][frame + 1]):
            if crowds[2][j] == label:
                in_crowd = max(in_crowd, _share_inside(found[i], crowds[1][j]))
        for j in range(starts[frame], starts[frame + 1]):
            overlaps[j] = iou_of_rows(found, i, truth, j, extra) if true_classes[j] == label else 0.0
            if overlaps[j] > 0:
                touched[count], count = j, count + 1
        for t in range(len(ious) if count or in_crowd else 0):
            best, best_merit = (EXCUSED, in_crowd) if in_crowd >= ious[t] else (UNMATCHED, 0.0)
            for j in touched[:count]:
                if overlaps[j] >= min(ious[t], caps[j]) and not taken[j, t]:
                    best_counts = best >= 0 and not ignored[best]
                    closer = overlaps[j] > best_merit or (as_coco and overlaps[j] == best_merit)
                    if (closer and not best_counts) if ignored[j] else (closer or not best_counts):
                        best, best_merit = j, overlaps[j]
            matches[t, i] = best
            if best >= 0:
                taken[best, t] = True


@numba.njit(cache=True)
def _share_inside(box: Floats, region: Floats) -> float:
    width, height = min(box[2], region[2]) - max(box[0], region[0]), min(box[3], region[3]) - max(box[1], region[1])
    return width * height / ((box[2] - box[0]) * (box[3] - box[1])) if width > 0 and height > 0 else 0.0
