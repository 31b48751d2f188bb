"""What a detector's weights were trained on, so that a test on those same frames can be noticed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from vodbench.digests import digest
from vodbench.footage import Dataset, Video


class SeenVideo(BaseModel, frozen=True):
    """A video that training used, from its first frame on."""

    name: str
    split: str
    frames: int
    first_image: str | None  # hashes, which recognise the video under another name or encoded anew
    first_labels: str

    @classmethod
    def of(cls, video: Video, split: str) -> Self:
        labels, first_image = video.labels, video.images.first_digest() if video.images else None
        first_labels = digest(labels.frames[:1], labels.xyxy[:1].round(1))
        return cls(
            name=video.name, split=split, frames=video.length, first_image=first_image, first_labels=first_labels
        )

    def marks(self) -> set[tuple[str, ...]]:
        """Two videos that share any of these are taken to be the same."""
        marks: set[tuple[str, ...]] = {(self.name, self.split), (self.name, self.first_labels)}
        return marks | {(self.first_image,)} if self.first_image else marks


class WeightsRecord(BaseModel, frozen=True):
    """What a run keeps about weights."""

    sha256: str | None = None
    shipped: bool = False  # they come with vodbench, and have seen only rendered scenes


@dataclass(frozen=True)
class Provenance:
    record: WeightsRecord = field(default_factory=WeightsRecord)
    trained_on: Sequence[SeenVideo] = ()  # empty for weights from elsewhere, which do not say

    def seen_in(self, dataset: Dataset) -> list[str]:
        """The names of the data set's videos that the weights were trained on."""
        marks = {mark for seen in self.trained_on for mark in seen.marks()}
        return [video.name for video in dataset.videos if marks and marks & SeenVideo.of(video, dataset.split).marks()]
