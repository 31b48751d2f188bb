"""Scores a part on the held-out clips, under each data set's own protocol."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.detections import Detections
from vodbench.detectors.model import Model, ModelDetector
from vodbench.footage import Dataset, Video
from vodbench.metrics.protocols import score_detections
from vodbench.training.material import Clip

_MOST_FRAMES = 500

Detect = Callable[[ModelDetector, Video, int], Detections]  # takes the frame's index
Results = tuple[Ints, Sequence[Detections]]  # frames in rising order, and their boxes


def plainly(detector: ModelDetector, video: Video, index: int) -> Detections:
    return detector.detect(video.frame(index))


def detector_ap(model: Model, clips: Sequence[Clip], detect: Detect = plainly) -> dict[str, float | None]:
    clips = clips[:: math.ceil(len(clips) / _MOST_FRAMES) or 1]  # still images are a clip each

    def predict(held_out: Clip) -> Results:
        bound = ModelDetector(model, held_out.dataset.classes)
        frames = held_out.frames(most=_MOST_FRAMES // len(clips))
        return frames, [detect(bound, held_out.video, index) for index in frames.tolist()]

    with model.device.in_use():
        return _validation_ap(clips, predict)


def _validation_ap(clips: Sequence[Clip], predict: Callable[[Clip], Results]) -> dict[str, float | None]:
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

    labels, unscored, crowds = map(renumbered, (video.labels, video.unscored, video.crowds))
    return replace(video, length=len(frames), labels=labels, unscored=unscored, crowds=crowds)
