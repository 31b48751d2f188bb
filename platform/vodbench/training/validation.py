"""Scores a part on the held-out clips, under each data set's own protocol."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.detections import Detections
from vodbench.footage import Dataset, Video
from vodbench.metrics.protocols import score_detections
from vodbench.training.material import Clip

Results = tuple[Ints, Sequence[Detections]]  # frames in rising order, and their boxes


def validation_ap(clips: Sequence[Clip], predict: Callable[[Clip], Results]) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    for dataset in dict.fromkeys(clip.dataset for clip in clips):
        videos, found = [], {}
        for clip in (clip for clip in clips if clip.dataset is dataset):
            frames, results = predict(clip)
            videos.append(_only_frames(clip.video, frames))
            found[clip.video.name] = BoxTable.of_frames(results)
        figures |= _figures(replace(dataset, videos=tuple(videos)), found)
    return figures


def _figures(dataset: Dataset, found: dict[str, BoxTable]) -> dict[str, float | None]:
    scores = score_detections(dataset, found, dataset.protocol)
    ap50 = {f"{dataset.name} AP50": scores.subsets["ap50"]} if dataset.protocol == "coco" else {}
    return {f"{dataset.name} {dataset.protocol} AP": scores.ap, **ap50}


def _only_frames(video: Video, frames: Ints) -> Video:
    """The labels of those frames, renumbered from 0."""

    def renumbered(boxes: BoxTable) -> BoxTable:
        kept = boxes[np.isin(boxes.frames, frames)]
        return replace(kept, frames=np.searchsorted(frames, kept.frames))

    return replace(video, length=len(frames), labels=renumbered(video.labels), unscored=renumbered(video.unscored))
