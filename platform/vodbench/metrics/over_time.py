"""Measures along the labels' tracks: how soon an object is found, and how steadily."""

import numpy as np

from vodbench.metrics.diagnosis import IOU, Diagnosis
from vodbench.metrics.matching import UNMATCHED

_FALSE_RATIOS = np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])  # false boxes for each label
_LONGEST_DELAY = 30


def average_delay(diagnosis: Diagnosis) -> float | None:
    """Mao et al.'s (2019): frames from a track's start until it is found, over six rates of false boxes."""
    pool, ((nearest, _), (overlap, _)) = diagnosis.pool, diagnosis.nearest
    rows, tracks = pool.track_order
    if not len(rows):
        return None
    scores, best = pool.detections.scores, np.full(len(pool.labels), -np.inf)
    np.maximum.at(best, nearest[overlap > IOU], scores[overlap > IOU])
    false_scores = np.append(scores[pool.ranking[diagnosis.matches[pool.ranking] == UNMATCHED]], np.finfo(float).min)
    cut_offs = false_scores[np.minimum((_FALSE_RATIOS * len(pool.labels)).astype(np.int64), len(false_scores) - 1)]
    frames, starts = pool.labels.frames[rows], np.flatnonzero(np.diff(tracks, prepend=-1))
    last = np.maximum.reduceat(frames, starts)[tracks]
    found_at = (np.minimum.reduceat(np.where(best[rows] >= cut_off, frames, last), starts) for cut_off in cut_offs)
    delays = np.array([np.minimum(frame - frames[starts], _LONGEST_DELAY).mean() for frame in found_at])
    return float(1 / (1 / (delays + 1)).mean() - 1)


def flicker(diagnosis: Diagnosis, threshold: float) -> float | None:
    """The share of a track's steps from one frame to the next in which it turns from found to missed, or back."""
    rows, tracks = diagnosis.pool.track_order
    adjacent = (np.diff(tracks) == 0) & (np.diff(diagnosis.pool.labels.frames[rows]) == 1)
    return float(np.diff(diagnosis.at(threshold)[0][rows])[adjacent].mean()) if adjacent.any() else None
