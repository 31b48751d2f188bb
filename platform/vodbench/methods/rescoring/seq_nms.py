"""Seq-NMS (Han et al., 2016)."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numba
import numpy as np

from vodbench import meter
from vodbench.arrays import Floats, Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import iou_of_rows, nms
from vodbench.detections import Detections
from vodbench.methods.rescoring import FrameAt

_LINK_IOU, _SUPPRESS_IOU = 0.5, 0.3
_FREE, _ON_PATH, _DROPPED = range(3)


@dataclass(frozen=True)
class SeqNms:
    """Takes the best path of overlapping boxes, gives them all its mean or highest score, and repeats."""

    use_max: bool = False

    def __post_init__(self) -> None:
        self.rescore([Detections.untracked(np.ones((1, 4)), np.ones(1), np.zeros(1, np.int64))])  # loads the loops

    def rescore(self, results: Sequence[Detections], frame_at: FrameAt | None = None) -> list[Detections]:
        with meter.stage("rescoring"):
            boxes = BoxTable.of_frames(results)
            starts, scores = boxes.starts(len(results)), boxes.scores.copy()
            states = _take_paths(boxes.frames, starts, boxes.xyxy.copy(), boxes.labels.copy(), scores, self.use_max)
            rescored = []
            for found, start, stop in zip(results, starts, starts[1:], strict=False):
                free = np.flatnonzero(states[start:stop] == _FREE)
                kept = states[start:stop] == _ON_PATH
                kept[free[nms(found.xyxy[free], found.scores[free], found.labels[free])]] = True
                rescored.append(replace(found, scores=scores[start:stop])[kept])
            return rescored


@numba.njit(cache=True)
def _take_paths(frames: Ints, starts: Ints, xyxy: Floats, labels: Ints, scores: Floats, use_max: bool) -> Ints:
    """Rewrites `scores`. After each path, only the sums that led through a removed box are worked out again."""
    count = len(frames)
    earlier_at, earlier = _links(frames, starts, xyxy, labels, -1)
    later_at, later = _links(frames, starts, xyxy, labels, 1)
    states, before, sums = np.zeros(count, np.int64), np.full(count, -1), np.zeros(count)
    ends = [(0.0, 0) for _ in range(0)]  # a heap of the paths' negated sums and last boxes, some out of date
    stale, is_stale = list(range(count)), np.ones(count, np.bool_)  # a heap, so that frames come in order
    while True:
        while stale:
            i = heapq.heappop(stale)
            is_stale[i] = False
            if states[i] == _FREE:
                before[i] = -1
                for j in earlier[earlier_at[i] : earlier_at[i + 1]]:
                    if states[j] == _FREE and (before[i] < 0 or sums[j] > sums[before[i]]):
                        before[i] = j
                sums[i] = scores[i] + (sums[before[i]] if before[i] >= 0 else 0.0)
                if before[i] >= 0:
                    heapq.heappush(ends, (-sums[i], i))
                _mark_followers(i, later[later_at[i] : later_at[i + 1]], before, stale, is_stale)
        last = -1
        while ends and last < 0:
            negated, i = heapq.heappop(ends)
            if states[i] == _FREE and before[i] >= 0 and sums[i] == -negated:
                last = i
        if last < 0:
            return states
        steps = [last]
        while before[steps[-1]] >= 0:
            steps.append(before[steps[-1]])
        path = np.array(steps)
        scores[path] = scores[path].max() if use_max else scores[path].mean()
        for i in path:
            for j in range(starts[frames[i]], starts[frames[i] + 1]):
                same_spot = labels[j] == labels[i] and iou_of_rows(xyxy, i, xyxy, j, 0.0) >= _SUPPRESS_IOU
                if j == i or (states[j] == _FREE and same_spot):
                    states[j] = _ON_PATH if j == i else _DROPPED
                    _mark_followers(j, later[later_at[j] : later_at[j + 1]], before, stale, is_stale)


@numba.njit(cache=True)
def _mark_followers(box: int, linked: Ints, before: Ints, stale: list[int], is_stale: Mask) -> None:
    for follower in linked:
        if before[follower] == box and not is_stale[follower]:
            is_stale[follower] = True
            heapq.heappush(stale, follower)


@numba.njit(cache=True)
def _links(frames: Ints, starts: Ints, xyxy: Floats, labels: Ints, step: int) -> tuple[Ints, Ints]:
    """Box i is linked to the boxes `linked[at[i] : at[i + 1]]` of the frame `step` away."""
    at, linked = np.zeros(len(frames) + 1, np.int64), [0 for _ in range(0)]
    for i in range(len(frames)):
        if 0 <= frames[i] + step < len(starts) - 1:
            for j in range(starts[frames[i] + step], starts[frames[i] + step + 1]):
                if labels[j] == labels[i] and iou_of_rows(xyxy, i, xyxy, j, 0.0) >= _LINK_IOU:
                    linked.append(j)
        at[i + 1] = len(linked)
    return at, np.array(linked, np.int64)
