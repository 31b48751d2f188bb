"""A labelled frame, augmented, in the form that the detection loss takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vodbench.arrays import Floats
from vodbench.boxes import area, clip, sides
from vodbench.training.augment import Augmentation, augment
from vodbench.training.material import Clip
from vodbench.training.part import Batch

_LEAST_VISIBLE = 0.4  # a box that a crop leaves less of is ignored, not learnt


@dataclass(frozen=True)
class Viewer:
    classes: Sequence[str]
    augmentation: Augmentation
    fit: tuple[int, int]
    canvas: tuple[int, int]

    def view(self, source: Clip, frame: int, rng: np.random.Generator, carried: Floats | None = None) -> Batch:
        """`carried` are other boxes that should move with the pixels. They are not cut to the crop."""
        video, truth = source.video, source.video.labels.in_frame(frame)
        unscored = video.unscored.in_frame(frame)
        crowds = video.crowds.in_frame(frame).xyxy
        own = np.concatenate([truth.xyxy, video.ignored_regions, unscored.xyxy[unscored.labels == 1], crowds])
        own = clip(own, video.width, video.height)
        xyxy = own if carried is None else np.concatenate([own, carried])
        view = augment(video.frame(frame).pixels, xyxy, self.augmentation, self.fit, self.canvas, rng)

        visible, rows = clip(view.xyxy, *view.extent), np.arange(len(xyxy))
        learnt = (
            (rows < len(truth))
            & (area(visible) >= _LEAST_VISIBLE * area(view.xyxy))
            & (sides(visible).min(axis=1) >= 1)
        )
        in_sight = area(visible) > 0
        own_classes = np.array([self.classes.index(name) for name in source.dataset.classes])
        return {
            "pixels": view.pixels,
            "extent": torch.tensor(view.extent),
            "boxes": with_padding_row(visible[learnt]),
            "labels": torch.from_numpy(np.append(own_classes[truth.labels[learnt[: len(truth)]]], -1)),
            "ignored": with_padding_row(visible[in_sight & ~learnt & (rows < len(own))]),
            "carried": with_padding_row(view.xyxy[len(own) :]),
            "known": torch.from_numpy(np.isin(np.arange(len(self.classes)), own_classes)),
        }


def with_padding_row(xyxy: Floats) -> Tensor:
    """So that a batch without boxes still has a box to take the best of."""
    return torch.from_numpy(np.concatenate([xyxy, np.full((1, 4), -1.0)])).float()
