"""Boxes of many frames: labels, or stored detections."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.detections import Detections
from vodbench.errors import BadInput

MAX_BOXES = 10_000  # in one frame


@dataclass(frozen=True, eq=False)
class BoxTable:
    """Parallel arrays. Rows that belong to one video are sorted by frame."""

    frames: Ints  # (N,), from 0
    xyxy: Floats  # (N, 4)
    scores: Floats  # (N,), all 1 for labels
    labels: Ints  # (N,), indices into a list of classes
    tracks: Ints  # (N,)

    @classmethod
    def of_labels(cls, frames: Ints, xyxy: Floats, labels: Ints, tracks: Ints) -> "BoxTable":
        return cls(frames, xyxy, np.ones(len(frames)), labels, tracks)[np.argsort(frames, kind="stable")]

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[float]]) -> "BoxTable":
        """Labels, each as frame, label, track, x1, y1, x2, y2."""
        table = np.array(rows, np.float64).reshape(-1, 7)
        frames, labels, tracks = table[:, :3].astype(np.int64).T
        return cls.of_labels(frames, table[:, 3:], labels, tracks)

    @classmethod
    def of_frames(cls, results: Sequence[Detections], first_frame: int = 0) -> Self:
        """Stacks the results of consecutive frames."""
        frames = np.repeat(np.arange(len(results)) + first_frame, [len(boxes) for boxes in results])
        joined = Detections.concatenate(results)
        return cls(frames, joined.xyxy, joined.scores, joined.labels, joined.tracks)

    @classmethod
    def empty(cls) -> Self:
        return cls.of_frames([Detections.empty()])

    @classmethod
    def concatenate(cls, parts: Sequence["BoxTable"]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Ints | Mask | slice) -> "BoxTable":
        return BoxTable(self.frames[rows], self.xyxy[rows], self.scores[rows], self.labels[rows], self.tracks[rows])

    def arrays(self) -> tuple[Ints, Floats, Floats, Ints, Ints]:
        return self.frames, self.xyxy, self.scores, self.labels, self.tracks

    def refuse_crowded(self, place: object) -> None:
        """Tracking and suppression compare every pair of a frame's boxes."""
        frames = self.frames
        if (crowded := frames[MAX_BOXES:] == frames[: max(len(frames) - MAX_BOXES, 0)]).any():
            raise BadInput(f"{place}: frame {frames[crowded.argmax()]} has more than {MAX_BOXES:,} boxes")

    def starts(self, length: int) -> Ints:
        """(length + 1,): frame f has the rows from starts[f] up to starts[f + 1]."""
        return np.searchsorted(self.frames, np.arange(length + 1))

    def between(self, start: int, stop: int) -> "BoxTable":
        """The rows of the frames from `start` up to `stop`."""
        return self[slice(*np.searchsorted(self.frames, (start, stop)))]

    def excerpt(self, start: int, stop: int) -> "BoxTable":
        """As `between`, with the frames counted from `start`."""
        return replace(part := self.between(start, stop), frames=part.frames - start)

    def in_frame(self, frame: int) -> Detections:
        return Detections(*self.between(frame, frame + 1).arrays()[1:])
