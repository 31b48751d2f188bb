"""Detections matched to labels under a protocol. Every figure is read off this."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import area
from vodbench.footage import Dataset, Protocol
from vodbench.metrics.average_precision import NO_GROUP, average_precisions, known_mean
from vodbench.metrics.matching import UNMATCHED, Matches, Rules, match
from vodbench.metrics.motion import SPEEDS, by_speed
from vodbench.metrics.pooling import Pool

RULES = {
    "vid": Rules((0.5,), extra=1.0, lenient=True),
    "detrac": Rules((0.7,)),
    "coco": Rules(tuple(np.linspace(0.5, 0.95, 10)), as_coco=True),
}
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}  # areas, both ends included


@dataclass(frozen=True, eq=False)
class Judged:
    pool: Pool
    protocol: Protocol

    @classmethod
    def of(cls, dataset: Dataset, detections: Mapping[str, BoxTable], protocol: Protocol) -> Self:
        """`detections` has an entry for each of the data set's videos."""
        return cls(Pool.of(dataset.classes, dataset.videos, (detections[v.name] for v in dataset.videos)), protocol)

    @property
    def rules(self) -> Rules:
        return RULES[self.protocol]

    @cached_property
    def matches(self) -> Matches:
        return match(self.pool, self.rules)

    @cached_property
    def aps(self) -> Floats:
        """(IoU thresholds, classes), NaN for a class without labels."""
        return self._aps_among(np.ones(len(self.pool.labels), bool), 1.0, self.matches)

    @property
    def ap(self) -> float | None:
        return known_mean(self.aps)

    def by_frames(self, frame_groups: Ints, count: int) -> list[float | None]:
        """The AP of each of `count` groups of frames, as if they were the whole data set."""
        labels, found = (frame_groups[boxes.frames] for boxes in (self.pool.labels, self.pool.detections))
        return [known_mean(aps) for aps in self._grouped(labels, found, 1.0, self.matches, count).swapaxes(0, 1)]

    @cached_property
    def by_size(self) -> dict[str, float | None]:
        """By COCO's rule: labels of other sizes are ignored, with their matches and other boxes of those sizes."""
        aps: dict[str, float | None] = dict.fromkeys(SIZES)
        areas = [area(boxes.xyxy) for boxes in (self.pool.labels, self.pool.detections)]
        for size, (low, high) in SIZES.items():
            labels, found = ((low <= own) & (own <= high) for own in areas)
            if labels.any():
                aps[size] = known_mean(self._aps_among(labels, found, match(self.pool, self.rules, ~labels)))
        return aps

    @cached_property
    def by_motion(self) -> dict[str, float | None]:
        return self.by_motion_in(np.ones(self.pool.frame_count, bool))

    def by_motion_in(self, frames: Mask) -> dict[str, float | None]:
        """By FGFA's rule. It needs tracks."""
        pool = self.pool
        if not len(pool.track_order[0]):
            return dict.fromkeys(SPEEDS)
        own_labels, own_found = frames[pool.labels.frames], frames[pool.detections.frames]
        return {
            speed: known_mean(self._aps_among(labels & own_labels, weights * own_found, self.matches))
            for speed, (labels, weights) in self._speeds.items()
        }

    @cached_property
    def _speeds(self) -> dict[str, tuple[Mask, Floats]]:
        return by_speed(self.pool)

    def _aps_among(self, counted: Mask, weights: Floats | Mask | float, matches: Matches) -> Floats:
        return self._grouped(np.where(counted, 0, NO_GROUP), 0, weights, matches, 1)[:, 0]

    def _grouped(
        self, label_groups: Ints, found_groups: Ints | int, weights: Floats | Mask | float, matches: Matches, count: int
    ) -> Floats:
        """(IoU thresholds, groups, classes). A match to a label in no group is neither true nor false."""
        pool, classes = self.pool, len(self.pool.classes)
        counted = label_groups != NO_GROUP
        counts = np.bincount((label_groups * classes + pool.labels.labels)[counted], minlength=count * classes)
        groups = np.where(found_groups == NO_GROUP, NO_GROUP, found_groups * classes + pool.detections.labels)
        aps = []
        for rows in matches:
            hits = np.append(counted, [False, False])[rows]  # UNMATCHED and EXCUSED read the appended values
            false = (rows == UNMATCHED) * np.asarray(weights, np.float64)
            aps.append(average_precisions(pool.ranking, groups, hits, false, counts, self.rules.as_coco))
        return np.reshape(aps, (len(matches), count, classes))
