"""What went wrong with each box, at IoU 0.5 whatever the protocol: TIDE's kinds of error (Bolya et al., 2020)."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from pydantic import BaseModel

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import iou_of_rows
from vodbench.metrics.average_precision import NO_GROUP, average_precisions, known_mean
from vodbench.metrics.matching import EXCUSED, UNMATCHED, Rules, match
from vodbench.metrics.pooling import Pool

IOU = 0.5
_BACKGROUND_IOU = 0.1
_FALSE_KINDS = ("misplaced", "wrong_class", "duplicate", "background", "misplaced_and_wrong_class")
_MISPLACED, _WRONG_CLASS, _NOT_FALSE = 0, 1, -1


class OperatingPoint(BaseModel):
    score: float  # boxes under it are dropped
    precision: float | None
    recall: float


class ErrorKind(BaseModel):
    count: int  # at the operating point
    ap_gain: float  # AP50 that mending only this kind would add


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Needs at least one label."""

    pool: Pool

    @cached_property
    def matches(self) -> Ints:
        return match(self.pool, Rules((IOU,)))[0].astype(np.int64)

    @cached_property
    def nearest(self) -> tuple[Ints, Floats]:
        """(2, detections) rows of labels and IoUs: the best of the detection's own class, then of the others."""
        found, labels = self.pool.detections, self.pool.labels
        return _nearest(found.frames, found.xyxy, found.labels, self.pool.label_starts, labels.xyxy, labels.labels)

    def best_threshold(self) -> float:
        """The score at which F1 is highest."""
        ranked = self.pool.ranking[self.matches[self.pool.ranking] != EXCUSED]
        if not len(ranked):
            return 0.0
        scores = self.pool.detections.scores[ranked]
        f1 = np.cumsum(self.matches[ranked] >= 0) / (np.arange(len(ranked)) + 1 + len(self.pool.labels))
        return float(scores[np.where(np.append(np.diff(scores) < 0, True), f1, -1).argmax()])  # ties stay together

    def at(self, threshold: float) -> tuple[Mask, Mask]:
        """Which labels are found, and which detections are false, among those that score `threshold` or more."""
        kept, found = self.pool.detections.scores >= threshold, np.zeros(len(self.pool.labels), bool)
        found[self.matches[kept & (self.matches >= 0)]] = True
        return found, kept & (self.matches == UNMATCHED)

    def operating_point(self, threshold: float) -> OperatingPoint:
        found, false = self.at(threshold)
        given = found.sum() + false.sum()
        return OperatingPoint(score=threshold, precision=found.sum() / given if given else None, recall=found.mean())

    def errors(self, threshold: float) -> dict[str, ErrorKind]:
        (rows, (own, other)), pool = self.nearest, self.pool
        tests = [
            (own >= _BACKGROUND_IOU) & (own < IOU),
            other >= IOU,
            own >= IOU,
            np.maximum(own, other) <= _BACKGROUND_IOU,
        ]
        kinds = np.where(self.matches == UNMATCHED, np.select(tests, range(len(tests)), len(tests)), _NOT_FALSE)
        aimed_at = np.select([kinds == _MISPLACED, kinds == _WRONG_CLASS], list(rows), UNMATCHED)
        free, (found, false) = ~self.at(-np.inf)[0], self.at(threshold)
        counts = np.bincount(pool.labels.labels, minlength=len(pool.classes))
        groups, hits = np.where(self.matches == EXCUSED, NO_GROUP, pool.detections.labels), self.matches >= 0
        base = self._ap(groups, hits, counts)

        missed, missed_now = free.copy(), ~found
        missed[aimed_at[aimed_at >= 0]] = missed_now[aimed_at[false & (aimed_at >= 0)]] = False
        remaining = counts - np.bincount(pool.labels.labels[missed], minlength=len(counts))
        # A class whose labels were all missed has nothing left to get wrong.
        mended = np.where((remaining == 0) & (counts > 0), 1.0, self._aps(groups, hits, remaining))
        errors = {"missed": ErrorKind(count=missed_now.sum(), ap_gain=(known_mean(mended) or 0.0) - base)}

        aiming = pool.ranking[np.append(free, False)[aimed_at[pool.ranking]]]
        heirs = aiming[np.unique(aimed_at[aiming], return_index=True)[1]]  # each free label's best error
        for kind, name in enumerate(_FALSE_KINDS):
            new_groups, new_hits = np.where(kinds == kind, NO_GROUP, groups), hits.copy()
            fixed = heirs[kinds[heirs] == kind]
            new_groups[fixed], new_hits[fixed] = pool.labels.labels[aimed_at[fixed]], True
            gain = self._ap(new_groups, new_hits, counts) - base
            errors[name] = ErrorKind(count=(false & (kinds == kind)).sum(), ap_gain=gain)
        return errors

    def _aps(self, groups: Ints, hits: Mask, counts: Ints) -> Floats:
        return average_precisions(self.pool.ranking, groups, hits, np.ones(len(hits)), counts, sampled=False)

    def _ap(self, groups: Ints, hits: Mask, counts: Ints) -> float:
        return known_mean(self._aps(groups, hits, counts)) or 0.0


@numba.njit(cache=True)
def _nearest(
    frames: Ints, found: Floats, classes: Ints, starts: Ints, truth: Floats, true_classes: Ints
) -> tuple[Ints, Floats]:
    rows, overlaps = np.full((2, len(frames)), UNMATCHED), np.zeros((2, len(frames)))
    for i in range(len(frames)):
        for j in range(starts[frames[i]], starts[frames[i] + 1]):
            side, overlap = int(true_classes[j] != classes[i]), iou_of_rows(found, i, truth, j, 0.0)
            if overlap > overlaps[side, i]:
                rows[side, i], overlaps[side, i] = j, overlap
    return rows, overlaps
