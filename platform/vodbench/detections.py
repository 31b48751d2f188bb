"""One frame's boxes: what detectors return and methods yield."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vodbench.arrays import Floats, Ints, Mask

NO_TRACK = -1


def lowered(scores: Floats, trust: Floats | float) -> Floats:
    """Scores times a trust from 0 to 1, except that a negative score falls too."""
    return scores - np.abs(scores) * (1 - trust)


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """Parallel arrays, read-only because a sweep's configs share them."""

    xyxy: Floats  # (N, 4), pixels of the original frame
    scores: Floats  # (N,)
    labels: Ints  # (N,), indices into the data set's classes
    tracks: Ints  # (N,), NO_TRACK for a box that belongs to none
    source: str = "key"  # what made the boxes

    def __post_init__(self) -> None:
        n = len(self.xyxy)
        arrays = (self.xyxy, self.scores, self.labels, self.tracks)
        shapes = [array.shape for array in arrays]
        if shapes != [(n, 4), (n,), (n,), (n,)]:
            raise ValueError(f"expected shapes (N, 4), (N,), (N,), (N,); got {shapes}")
        for array in arrays:
            array.setflags(write=False)

    @classmethod
    def untracked(cls, xyxy: Floats, scores: Floats, labels: Ints) -> Self:
        return cls(xyxy, scores, labels, np.full(len(xyxy), NO_TRACK))

    @classmethod
    def empty(cls) -> Self:
        return cls.untracked(np.empty((0, 4)), np.empty(0), np.empty(0, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Detections"]) -> Self:
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.tracks for part in parts]),
            parts[0].source,
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Detections":
        return Detections(self.xyxy[rows], self.scores[rows], self.labels[rows], self.tracks[rows], self.source)

    def made_by(self, source: str) -> Self:
        return replace(self, source=source)
