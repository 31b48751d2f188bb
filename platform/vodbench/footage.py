"""Videos and data sets, as every reader returns them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, Self

import numpy as np

from vodbench.arrays import Floats, Image
from vodbench.box_table import BoxTable
from vodbench.digests import digest
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.images import ImageFolder

Protocol = Literal["vid", "detrac", "coco"]
Origin = Literal["labelled", "rendered"]

MAX_FRAMES = 10_000_000  # in one video; a larger frame number is a fault in the file


@dataclass(frozen=True, eq=False)
class Video:
    name: str
    length: int  # frames
    width: int
    height: int
    fps: float
    labels: BoxTable
    images: ImageFolder | None = None  # None where only the labels are at hand
    ignored_regions: Floats = field(default_factory=lambda: np.empty((0, 4)))  # (R, 4), in every frame
    # MOTChallenge rows that are not scored. Label 1 excuses the detection that matches it; label 0 does not.
    unscored: BoxTable = field(default_factory=BoxTable.empty)
    weather: str | None = None
    origin: Origin = "labelled"
    # How many frames may follow: those cut off by `first`, or those that labels without images do not show.
    tail: int = 0

    @property
    def most_frames(self) -> int:
        return self.length + self.tail

    def frames(self) -> Iterator[Frame]:
        for index in range(self.length):
            yield self.frame(index)

    def frame(self, index: int) -> Frame:
        return Frame(index, index / self.fps, self.width, self.height, partial(self._decode, index))

    def _decode(self, index: int) -> Image:
        return (self.images or self.require_images()).decode(index, self.width, self.height)

    def first(self, frames: int) -> Self:
        if frames >= self.length:
            return self
        labels, unscored = self.labels.between(0, frames), self.unscored.between(0, frames)
        return replace(self, length=frames, labels=labels, unscored=unscored, tail=self.most_frames - frames)

    def require_images(self) -> ImageFolder:
        """The images, all of which are there."""
        if self.images is None or not self.images.names:
            where = f" in {self.images.path}" if self.images else ""
            raise BadInput(f"the images of {self.name} are missing{where}; labels alone serve only to score and replay")
        if missing := [index for index in range(self.length) if index not in self.images.names]:
            hint = f"; 'max_frames: {missing[0]}' uses those before it" if missing[0] else ""
            raise BadInput(
                f"{self.images.path}: {len(missing)} of the {self.length} images are missing, "
                f"the first being {self.images.likely_name(missing[0])}{hint}"
            )
        return self.images

    @cached_property
    def images_stamp(self) -> str:
        return self.require_images().stamp(self.length)

    def labels_digest(self) -> str:
        """Changes with anything that a score depends on."""
        facts = [self.name, self.length, self.width, self.height, self.weather]
        return digest(facts, self.ignored_regions, *self.labels.arrays(), *self.unscored.arrays())


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    format: str
    split: str
    classes: tuple[str, ...]
    protocol: Protocol
    videos: tuple[Video, ...]
    left_out: tuple[str, ...] = ()  # the split's other videos
    frame_list: Path | None = None  # ImageNet-VID's numbering of frames, which its submissions use

    @property
    def origin(self) -> Origin:
        return self.videos[0].origin

    def lengthened_for(self, detections: Mapping[str, BoxTable]) -> Self:
        """Takes in boxes after the last labelled frame, so that they are false with or without the images."""
        lengths = [max(v.length, int(detections[v.name].frames.max(initial=0)) + 1) for v in self.videos]
        return replace(self, videos=tuple(replace(v, length=n) for v, n in zip(self.videos, lengths, strict=True)))

    def labelled_classes(self) -> list[str]:
        present = np.unique(np.concatenate([video.labels.labels for video in self.videos]))
        return [self.classes[label] for label in present]

    @property
    def labels_digest(self) -> str:
        return digest(self.classes, sorted(video.labels_digest() for video in self.videos))
