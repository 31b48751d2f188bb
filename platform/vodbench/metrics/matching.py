"""Greedy matching of detections to labels, as the vid and detrac protocols do it."""

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import iou_of_rows
from vodbench.metrics.pooling import Pool

UNMATCHED = -1


def match(pool: Pool, rankings: list[Ints], thresholds: Floats, extra: float) -> Ints:
    """For each detection, the row of its label or UNMATCHED.

    By falling score, each takes the free label of its class that it overlaps most, of those whose own
    threshold it reaches. `extra` is added to the sides of boxes.
    """
    found, labels = pool.detections, pool.labels
    ranked = np.concatenate(rankings)
    order = ranked[np.argsort(found.frames[ranked], kind="stable")]  # frame by frame reads memory in order
    starts = labels.starts(pool.frame_count)
    matches = np.full(len(found), UNMATCHED)
    taken = np.zeros(len(labels), bool)
    arrays = (found.frames, found.xyxy, found.labels, starts, labels.xyxy, labels.labels)
    _match(order, *arrays, thresholds, extra, taken, matches)
    return matches


@numba.njit(cache=True)
def _match(
    order: Ints,
    frames: Ints,
    found: Floats,
    found_classes: Ints,
    starts: Ints,
    truth: Floats,
    true_classes: Ints,
    thresholds: Floats,
    extra: float,
    taken: Mask,
    matches: Ints,
) -> None:
    for i in order:
        best_overlap = 0.0
        for j in range(starts[frames[i]], starts[frames[i] + 1]):
            if true_classes[j] == found_classes[i] and not taken[j]:
                overlap = iou_of_rows(found, i, truth, j, extra)
                if overlap >= thresholds[j] and overlap > best_overlap:
                    best_overlap = overlap
                    matches[i] = j
        if best_overlap > 0:
            taken[matches[i]] = True
