"""Intervals and paired tests, by resampling whole videos. Frames of one video are far from independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np
from numpy.typing import NDArray

from vodbench.arrays import Floats, Ints, Mask
from vodbench.metrics.judging import Judged
from vodbench.metrics.matching import EXCUSED

ROUNDS = 1000
LEAST_VIDEOS = 5
TOO_FEW_VIDEOS = f"an interval needs at least {LEAST_VIDEOS} labelled videos"

Counts = NDArray[np.int32]


@lru_cache(maxsize=2)
def draw_counts(videos: int) -> Counts:
    """(videos, ROUNDS): how often each round draws each video. Every config gets the same, so they pair up."""
    return (
        np.random.default_rng(0).multinomial(videos, np.full(videos, 1 / videos), ROUNDS).T.astype(np.int32, order="C")
    )


def resampled_aps(judged: Judged) -> list[float]:
    """The pooled AP in each round that drew any labels. There are none if the videos are too few."""
    pool, found = judged.pool, judged.pool.detections
    labelled_in = pool.video_of(pool.labels.frames)
    if len(np.unique(labelled_in)) < LEAST_VIDEOS:
        return []
    draws, total, classes = draw_counts(len(pool.videos)), np.zeros(ROUNDS), np.zeros(ROUNDS)
    ranked = pool.ranking[np.argsort(found.labels[pool.ranking].astype(np.int16), kind="stable")]  # a radix sort
    by_class = np.split(ranked, np.cumsum(np.bincount(found.labels, minlength=len(pool.classes))))
    for label in np.unique(pool.labels.labels):
        label_counts = np.bincount(labelled_in[pool.labels.labels == label], minlength=len(draws)) @ draws
        videos = pool.video_of(found.frames[by_class[label]])
        for matches in judged.matches[:, by_class[label]]:
            counted = matches != EXCUSED
            total += _aps(videos[counted], matches[counted] >= 0, draws, label_counts, judged.rules.as_coco)
            classes += label_counts > 0
    return (total[classes > 0] / classes[classes > 0]).tolist()


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _aps(videos: Ints, hits: Mask, draws: Counts, label_counts: Ints, sampled: bool) -> Floats:
    """One class's AP in every round. It walks from the last hit up, so the best precision so far is the envelope."""
    rounds, last = draws.shape[1], len(hits)
    while last and not hits[last - 1]:
        last -= 1
    true, given = np.zeros(rounds, np.int32), np.zeros(rounds, np.int32)
    hits_in, boxes_in = np.zeros(len(draws), np.int32), np.zeros(len(draws), np.int32)
    for i in range(last):
        hits_in[videos[i]] += hits[i]
        boxes_in[videos[i]] += 1
    for video in range(len(draws)):
        true += hits_in[video] * draws[video]
        given += boxes_in[video] * draws[video]
    areas, best, labels = np.zeros(rounds), np.zeros(rounds, np.float32), np.maximum(label_counts, 1).astype(np.float64)
    steps = 100 / labels
    for i in range(last - 1, -1, -1):
        drawn = draws[videos[i]]
        if hits[i]:
            for r in range(rounds):
                best[r] = max(best[r], np.float32(true[r]) / np.float32(max(given[r], 1)))
            if sampled:
                for r in range(rounds):
                    width = np.floor(true[r] * steps[r] + 1e-9) - np.floor((true[r] - drawn[r]) * steps[r] + 1e-9)
                    areas[r] += best[r] * width
            else:
                for r in range(rounds):
                    areas[r] += best[r] * drawn[r]
            for r in range(rounds):
                true[r] -= drawn[r]
        for r in range(rounds):
            given[r] -= drawn[r]
    return (areas + best) / 101 if sampled else areas / labels


def interval(resampled: Sequence[float] | Floats) -> tuple[float, float] | tuple[None, None]:
    """The middle 95%."""
    if not len(resampled):
        return None, None
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return low, high


@dataclass(frozen=True)
class PairedTest:
    low: float | None  # of the first less the second
    high: float | None
    p_value: float | None  # two-sided


def paired_test(first: Sequence[float], second: Sequence[float]) -> PairedTest:
    """From two configs' `resampled_aps` on the same labels."""
    if not len(first):
        return PairedTest(None, None, None)
    differences = np.subtract(first, second)
    rarer = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    low, high = interval(differences)
    return PairedTest(low, high, min(1.0, 2 * (rarer + 1) / (len(differences) + 1)))
