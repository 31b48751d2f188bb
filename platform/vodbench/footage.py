"""Videos and data sets, as every reader returns them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np

from vodbench.arrays import Floats, Image, Ints
from vodbench.box_table import BoxTable
from vodbench.digests import digest
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.sources import Decode, FrameSource

Protocol = Literal["vid", "detrac", "coco"]
Origin = Literal["labelled", "rendered", "model-labelled", "unlabelled"]

MAX_FRAMES = 10_000_000  # in one video; a larger frame number is a fault in the file


@dataclass(frozen=True, eq=False)
class Video:
    name: str
    length: int  # frames
    width: int
    height: int
    fps: float
    labels: BoxTable
    images: FrameSource | None = None  # None where only the labels are at hand
    ignored_regions: Floats = field(default_factory=lambda: np.empty((0, 4)))  # (R, 4), in every frame
    # MOTChallenge rows that are not scored. Label 1 excuses the detection that matches it; label 0 does not.
    unscored: BoxTable = field(default_factory=BoxTable.empty)
    crowds: BoxTable = field(default_factory=BoxTable.empty)  # COCO's: each excuses any boxes of its class in it
    weather: str | None = None
    origin: Origin = "labelled"
    # How many frames may follow: those cut off by `excerpt`, or those that labels without images do not show.
    tail: int = 0
    times: Floats | None = None  # each frame's, in seconds, where they are not evenly spaced
    frame_ids: Ints | None = None  # what the data set's own results format calls each frame

    @property
    def most_frames(self) -> int:
        return self.length + self.tail

    def frames(self, decoding_threads: int = 0) -> Iterator[Frame]:
        if self.images is None:
            return map(self.frame, range(self.length))
        return (self._frame(*pair) for pair in enumerate(self.images.stream(self.length, decoding_threads)))

    def frame(self, index: int) -> Frame:
        return self._frame(index, lambda: (self.images or self.require_images()).decode(index))

    def _frame(self, index: int, decode: Decode) -> Frame:
        time_s = index / self.fps if self.times is None else float(self.times[index])
        return Frame(index, time_s, self.width, self.height, partial(self._checked, index, decode))

    def _checked(self, index: int, decode: Decode) -> Image:
        height, width = (pixels := decode()).shape[:2]
        if (width, height) != (self.width, self.height):
            place = self.images.place(index) if self.images else self.name
            raise BadInput(f"{place}: is {width}x{height}, but its video is {self.width}x{self.height}")
        return pixels

    def excerpt(self, start: int, stop: int) -> Self:
        """Its frames count from 0 again."""
        if (start, stop := min(stop, self.length)) == (0, self.length):
            return self
        labels, unscored, crowds = (boxes.excerpt(start, stop) for boxes in self._box_tables)
        return replace(
            self,
            length=stop - start,
            labels=labels,
            unscored=unscored,
            crowds=crowds,
            images=self.images.excerpt(range(start, stop)) if start and self.images else self.images,
            tail=self.most_frames - stop,
            times=None if self.times is None else self.times[start:stop] - self.times[start],
            frame_ids=None if self.frame_ids is None else self.frame_ids[start:stop],
        )

    def without_labels(self) -> Self:
        return replace(self, labels=BoxTable.empty(), unscored=BoxTable.empty(), crowds=BoxTable.empty())

    @property
    def has_images(self) -> bool:
        """Any at all."""
        return self.images is not None and self.images.length > 0

    @cached_property
    def has_all_images(self) -> bool:
        with suppress(BadInput):
            return self.require_images() is not None
        return False

    def require_images(self) -> FrameSource:
        """The images, all of which are there."""
        if self.images is None or not self.has_images:
            where = f" in {self.images.path}" if self.images else ""
            raise BadInput(f"the images of {self.name} are missing{where}; labels alone serve only to score and replay")
        self.images.check(self.length)
        return self.images

    @cached_property
    def images_stamp(self) -> str:
        return self.require_images().stamp(self.length)

    @property
    def _box_tables(self) -> tuple[BoxTable, BoxTable, BoxTable]:
        return self.labels, self.unscored, self.crowds

    def labels_digest(self) -> str:
        """Changes with anything that a score depends on. Stored runs are ranked together by it."""
        facts = [self.name, self.length, self.width, self.height, self.weather]
        tables = self._box_tables[: 3 if len(self.crowds) else 2]
        return digest(facts, self.ignored_regions, *(array for boxes in tables for array in boxes.arrays()))


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    format: str
    split: str
    classes: tuple[str, ...]  # none for footage without labels, until a detector gives it its own
    protocol: Protocol
    videos: tuple[Video, ...]
    left_out: frozenset[str] = frozenset()  # the split's other videos
    all_classes: tuple[str, ...] | None = None  # where `classes` are only those that were chosen
    class_ids: tuple[int, ...] | None = None  # those of a COCO label file
    # The ids of frames that were left out, whose rows in a results file are no fault.
    other_frame_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def origin(self) -> Origin:
        return self.videos[0].origin

    @cached_property
    def by_name(self) -> dict[str, Video]:
        return {video.name: video for video in self.videos}

    def knows(self, video: str) -> bool:
        """Whether the split has it, even if it was left out."""
        return video in self.by_name or video in self.left_out

    def lengthened_for(self, detections: Mapping[str, BoxTable]) -> Self:
        """Takes in boxes after the last labelled frame, so that they are false with or without the images."""
        lengths = [max(v.length, int(detections[v.name].frames.max(initial=0)) + 1) for v in self.videos]
        return replace(self, videos=tuple(replace(v, length=n) for v, n in zip(self.videos, lengths, strict=True)))

    def only_classes(self, labels: Sequence[int]) -> Self:
        kept, new_labels = sorted(set(labels)), np.full(len(self.classes), -1)
        new_labels[kept] = range(len(kept))

        def relabelled(boxes: BoxTable) -> BoxTable:
            return replace(boxes, labels=new_labels[boxes.labels])[new_labels[boxes.labels] >= 0]

        return replace(
            self,
            classes=tuple(self.classes[label] for label in kept),
            all_classes=self.all_classes or self.classes,
            videos=tuple(replace(v, labels=relabelled(v.labels), crowds=relabelled(v.crowds)) for v in self.videos),
        )

    @property
    def numbered_classes(self) -> dict[int, str]:
        """By the ids that results files give them: a COCO label file's, or else from 1."""
        names = self.all_classes or self.classes
        return dict(zip(self.class_ids or range(1, len(names) + 1), names, strict=True))

    def labelled_classes(self) -> list[str]:
        present = np.unique(np.concatenate([video.labels.labels for video in self.videos]))
        return [self.classes[label] for label in present]

    @property
    def labels_digest(self) -> str:
        return digest(self.classes, sorted(video.labels_digest() for video in self.videos))
