"""The AP that skipping frames would leave if every key frame were perfect."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.detections import Detections
from vodbench.footage import Dataset, Video
from vodbench.frame import Frame
from vodbench.methods.copy import Copy
from vodbench.methods.interpolation import Interpolation
from vodbench.methods.kalman import Kalman
from vodbench.metrics.judging import Judged

_METHODS = {"copy": Copy, "kalman": Kalman, "interpolation": Interpolation}
_INTERVALS = (2, 4, 8, 16, 32)
_LEAST_FRAMES, _SHARE = 4000, 0.05  # of a sample
_CLIP_FRAMES = 161


@dataclass(frozen=True, eq=False)
class _Perfect:
    boxes: list[Detections]

    def detect(self, frame: Frame) -> Detections:
        return self.boxes[frame.index]


def ceiling(dataset: Dataset, full: bool) -> dict[str, Any] | None:
    if not dataset.labelled_classes():
        return None
    sample = dataset if full else replace(dataset, videos=_sample(dataset.videos))
    frames = {video.name: list(video.frames()) for video in sample.videos}
    detectors = {video.name: _Perfect(_untracked(video)) for video in sample.videos}

    def ap(method: type, interval: int) -> float | None:
        results = {name: list(method(detectors[name], interval).run(iter(frames[name]))) for name in frames}
        return Judged.of(
            sample, {name: BoxTable.of_frames(found) for name, found in results.items()}, sample.protocol
        ).ap

    return {
        "frames": sum(video.length for video in sample.videos),
        "intervals": list(_INTERVALS),
        "ap": {name: [ap(method, interval) for interval in _INTERVALS] for name, method in _METHODS.items()},
    }


def _untracked(video: Video) -> list[Detections]:
    """A perfect detector still does not know which box is which object."""
    labels, starts = video.labels, video.labels.starts(video.length).tolist()
    whole = Detections.untracked(labels.xyxy.copy(), labels.scores.copy(), labels.labels.copy())
    return [whole[start:stop] for start, stop in pairwise(starts)]


def _sample(videos: tuple[Video, ...]) -> tuple[Video, ...]:
    """Clips from all over, with the classes taking turns, since AP is a mean over classes."""
    total = sum(video.length for video in videos)
    if total <= (room := max(_LEAST_FRAMES, _SHARE * total)):
        return videos
    clips = [(video, start) for video in videos for start in range(0, video.length, _CLIP_FRAMES)]
    turns: dict[int, int] = {}
    ranked = []
    for k in np.random.default_rng(0).permutation(len(clips)).tolist():
        video, start = clips[k]
        main = int(np.bincount(video.labels.between(start, start + _CLIP_FRAMES).labels, minlength=1).argmax())
        turns[main] = turns.get(main, 0) + 1
        ranked.append((turns[main], k))
    chosen: list[Video] = []
    for video, start in (clips[k] for _, k in sorted(ranked)):
        if room > 0:
            chosen.append(
                replace(video, name=f"{video.name} {start}", images=None).excerpt(start, start + _CLIP_FRAMES)
            )
            room -= chosen[-1].length
    return tuple(chosen)
