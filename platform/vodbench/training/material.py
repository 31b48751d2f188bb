"""The frames that a recipe trains on, and those that it holds out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vodbench.arrays import Floats, Ints
from vodbench.boxes import has_area
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.footage import Dataset, Video
from vodbench.provenance import SeenVideo


@dataclass(frozen=True, eq=False)
class Clip:
    """A stretch of a video."""

    dataset: Dataset
    video: Video
    start: int
    stop: int

    def frames(self, every: int = 1, most: int | None = None) -> Ints:
        """Every `every`th frame, thinned evenly to `most`."""
        frames = np.arange(self.start, self.stop, every)
        if most is None or len(frames) <= most:
            return frames
        return frames[((np.arange(most) + 0.5) * len(frames) / most).astype(np.int64)]

    def frame_before(self, frame: int, max_gap: int, rng: np.random.Generator) -> int:
        """One of the `max_gap` frames before, or the frame itself if it is the first."""
        return max(self.start, frame - int(rng.integers(1, max_gap + 1)))

    def pairs(self, first: int, second: int) -> tuple[Floats, Floats]:
        """The boxes in each of two frames of the tracks that are in both."""
        a, b = self.video.labels.in_frame(first), self.video.labels.in_frame(second)
        tracks, rows_a, rows_b = np.intersect1d(a.tracks, b.tracks, return_indices=True)
        usable = (tracks != NO_TRACK) & has_area(a.xyxy[rows_a]) & has_area(b.xyxy[rows_b])
        return a.xyxy[rows_a[usable]], b.xyxy[rows_b[usable]]


@dataclass(frozen=True, eq=False)
class Material:
    training: Sequence[Clip]
    validation: Sequence[Clip]

    @classmethod
    def of(cls, datasets: Sequence[Dataset], held_out: float) -> "Material":
        training: list[Clip] = []
        validation: list[Clip] = []
        for dataset in datasets:
            for clip, is_held_out in _split(dataset, held_out):
                (validation if is_held_out else training).append(clip)
        if not any(len(clip.video.labels.between(clip.start, clip.stop)) for clip in training):
            raise BadInput("the training frames have no labelled boxes")
        return cls(training, validation)

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of all the data sets, matched by name."""
        return tuple(dict.fromkeys(name for clip in self.training for name in clip.dataset.classes))

    def seen(self) -> tuple[SeenVideo, ...]:
        return tuple(SeenVideo.of(replace(clip.video, length=clip.stop), clip.dataset.split) for clip in self.training)


def _split(dataset: Dataset, held_out: float) -> Iterator[tuple[Clip, bool]]:
    """Holds out whole videos, since neighbouring frames are near copies. An only video gives up its end."""
    videos = dataset.videos
    if len(videos) == 1:
        length = videos[0].length
        cut = length - _share_of(length, held_out)
        yield Clip(dataset, videos[0], 0, cut), False
        if cut < length:
            yield Clip(dataset, videos[0], cut, length), True
        return
    # Not the recipe's seed: trainings that differ only in it should be judged on the same videos.
    chosen = set(np.random.default_rng(0).permutation(len(videos))[: _share_of(len(videos), held_out)].tolist())
    for index, video in enumerate(videos):
        yield Clip(dataset, video, 0, video.length), index in chosen


def _share_of(count: int, share: float) -> int:
    """At least one and never all, unless the share is 0."""
    return min(count - 1, max(1, round(count * share))) if share else 0
