"""Lays a data set's videos end to end, which is how every protocol scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.footage import Video
from vodbench.metrics.ignoring import scorable


@dataclass(frozen=True, eq=False)
class Pool:
    """Labels and detections whose frames count on from one video to the next."""

    classes: Sequence[str]
    videos: Sequence[Video]
    offsets: Ints  # (videos + 1,), each video's first frame and then the total
    labels: BoxTable
    detections: BoxTable

    @classmethod
    def of(cls, classes: Sequence[str], videos: Sequence[Video], detections: Sequence[BoxTable]) -> Self:
        offsets = np.cumsum([0, *(video.length for video in videos)])
        kept = [scorable(video, found) for video, found in zip(videos, detections, strict=True)]
        labels, found = (
            BoxTable.concatenate(
                [replace(boxes, frames=boxes.frames + at) for boxes, at in zip(side, offsets, strict=False)]
            )
            for side in zip(*kept, strict=True)
        )
        return cls(classes, videos, offsets, labels, found)

    @property
    def frame_count(self) -> int:
        return int(self.offsets[-1])

    def video_of(self, frames: Ints) -> Ints:
        return np.searchsorted(self.offsets, frames, side="right") - 1

    def rankings(self) -> list[Ints]:
        """For each class, its detections' rows by falling score. Ties keep frame order, then file order."""
        by_class = np.argsort(self.detections.labels.astype(np.int16), kind="stable")  # a radix sort
        counts = np.bincount(self.detections.labels, minlength=len(self.classes))
        groups = np.split(by_class, np.cumsum(counts)[:-1])
        return [rows[np.argsort(-self.detections.scores[rows], kind="stable")] for rows in groups]
