"""Lays a data set's videos end to end, which is how every protocol scores them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
    crowds: BoxTable
    detections: BoxTable

    @classmethod
    def of(cls, classes: Sequence[str], videos: Sequence[Video], detections: Iterable[BoxTable]) -> Self:
        offsets = np.cumsum([0, *(video.length for video in videos)])

        def end_to_end(tables: Iterable[BoxTable]) -> BoxTable:
            return BoxTable.concatenate(
                [replace(t, frames=t.frames + at) for t, at in zip(tables, offsets, strict=False)]
            )

        labels, found = zip(*map(scorable, videos, detections), strict=True)
        return cls(classes, videos, offsets, *map(end_to_end, (labels, (v.crowds for v in videos), found)))

    @property
    def frame_count(self) -> int:
        return int(self.offsets[-1])

    def video_of(self, frames: Ints) -> Ints:
        return self.frame_videos[frames]

    @cached_property
    def frame_videos(self) -> Ints:
        return np.repeat(np.arange(len(self.videos)), np.diff(self.offsets))

    @cached_property
    def label_starts(self) -> Ints:
        return self.labels.starts(self.frame_count)

    @cached_property
    def ranking(self) -> Ints:
        """The detections' rows by falling score. Ties keep frame order, then file order."""
        return np.argsort(-self.detections.scores, kind="stable")

    @cached_property
    def ranking_by_frame(self) -> Ints:
        """The same within each frame, which reads memory in order."""
        return self.ranking[np.argsort(self.detections.frames[self.ranking], kind="stable")]

    @cached_property
    def track_order(self) -> tuple[Ints, Ints]:
        """The rows of the labels that have a track, one track after another, and each row's track from 0."""
        labels, videos = self.labels, self.video_of(self.labels.frames)
        rows = np.lexsort((labels.frames, labels.tracks, videos))
        rows = rows[labels.tracks[rows] >= 0]
        starts = (np.diff(labels.tracks[rows], prepend=-1) != 0) | (np.diff(videos[rows], prepend=-1) != 0)
        return rows, np.cumsum(starts) - 1
