"""The figures that each protocol reports."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.footage import Dataset, Protocol
from vodbench.metrics.average_precision import NO_GROUP, known_mean
from vodbench.metrics.judging import Judged


@dataclass(frozen=True)
class Scores:
    """APs from 0 to 1. One is None where there are no labels to measure it on."""

    ap: float | None
    per_class: dict[str, float | None]
    subsets: dict[str, float | None]


def score_detections(dataset: Dataset, detections: Mapping[str, BoxTable], protocol: Protocol) -> Scores:
    return scores_of(Judged.of(dataset, detections, protocol))


def scores_of(judged: Judged) -> Scores:
    per_class = dict(zip(judged.pool.classes, map(known_mean, judged.aps.T), strict=True))
    if judged.protocol == "coco":
        subsets = {"ap50": known_mean(judged.aps[0]), "ap75": known_mean(judged.aps[5]), **judged.by_size}
    else:
        subsets = judged.by_motion if judged.protocol == "vid" else _by_weather(judged)
    return Scores(judged.ap, per_class, subsets)


def _by_weather(judged: Judged) -> dict[str, float | None]:
    videos = judged.pool.videos
    weathers = sorted({video.weather for video in videos if video.weather})
    groups = np.array([weathers.index(video.weather) if video.weather else NO_GROUP for video in videos])
    return dict(zip(weathers, judged.by_frames(groups[judged.pool.frame_videos], len(weathers)), strict=True))
