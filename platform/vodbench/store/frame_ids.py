"""Finds frames by the numbers that ImageNet-VID's and COCO's results give them."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from vodbench.arrays import Ints
from vodbench.footage import Dataset

UNKNOWN, LEFT_OUT = -1, -2


class FrameIds:
    def __init__(self, by_video: Mapping[str, Ints], left_out: Ints | None = None) -> None:
        self.names = list(by_video)
        parts = [*by_video.values(), np.empty(0, np.int64) if left_out is None else left_out]
        videos = np.repeat([*range(len(by_video)), LEFT_OUT], [len(ids) for ids in parts])
        frames = np.concatenate([np.arange(len(ids)) for ids in parts])
        order = np.argsort(ids := np.concatenate(parts))
        self._ids, self._videos, self._frames = ids[order], videos[order], frames[order]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls({v.name: v.frame_ids for v in dataset.videos if v.frame_ids is not None}, dataset.other_frame_ids)

    def locate(self, ids: Ints) -> tuple[Ints, Ints]:
        """Each id's video, as an index into `names` or else UNKNOWN or LEFT_OUT, and its frame."""
        rows = np.minimum(np.searchsorted(self._ids, ids), len(self._ids) - 1)
        return np.where(self._ids[rows] == ids, self._videos[rows], UNKNOWN), self._frames[rows]


def ids_for_export(dataset: Dataset) -> dict[str, Ints]:
    """The data set's own, or else numbers from 1 through its videos in order."""
    own = {video.name: video.frame_ids for video in dataset.videos if video.frame_ids is not None}
    if len(own) == len(dataset.videos) and all((ids >= 0).all() for ids in own.values()):
        return own
    starts = np.cumsum([1, *(video.length for video in dataset.videos)])
    return {video.name: start + np.arange(video.length) for video, start in zip(dataset.videos, starts, strict=False)}
