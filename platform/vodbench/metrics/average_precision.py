"""Average precision, for many groups of labels and detections at once."""

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask

NO_GROUP = -1
_RECALLS = np.linspace(0, 1, 101)  # COCO's; ten of them differ from k / 100 in the last bit


def average_precisions(
    ranking: Ints, groups: Ints, hits: Mask, false_weights: Floats, label_counts: Ints, sampled: bool
) -> Floats:
    """Each group's AP, or NaN if it has no labels. A detection that is no hit counts as false by its weight.

    `sampled` takes the precision at COCO's 101 recalls, and otherwise it is taken at every hit.
    """
    areas = _areas(ranking, groups, hits, false_weights, label_counts, _RECALLS[: len(_RECALLS) * sampled])
    return np.where(label_counts > 0, areas / (len(_RECALLS) if sampled else np.maximum(label_counts, 1)), np.nan)


@numba.njit(cache=True)
def _areas(ranking: Ints, groups: Ints, hits: Mask, false_weights: Floats, counts: Ints, recalls: Floats) -> Floats:
    true, false = np.zeros(len(counts), np.int64), np.zeros(len(counts))
    hit_groups, precisions = np.empty(counts.sum(), np.int64), np.empty(counts.sum())
    hit_count = 0
    for i in ranking:
        group = groups[i]
        if group == NO_GROUP:
            continue
        if hits[i]:
            true[group] += 1
            hit_groups[hit_count] = group
            precisions[hit_count] = true[group] / (true[group] + false[group])
            hit_count += 1
        else:
            false[group] += false_weights[i]
    areas, best = np.zeros(len(counts)), np.zeros(len(counts))
    for k in range(hit_count - 1, -1, -1):
        group, width = hit_groups[k], 1
        best[group] = max(best[group], precisions[k])
        if len(recalls):
            passed = np.searchsorted(recalls, (true[group] - 1) / counts[group], "right") if true[group] > 1 else 0
            width = np.searchsorted(recalls, true[group] / counts[group], "right") - passed
        areas[group] += best[group] * width
        true[group] -= 1
    return areas


def known_mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else None
