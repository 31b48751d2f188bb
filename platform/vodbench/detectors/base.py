"""What a method may ask of a detector. A method's field types say which of these it needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vodbench.arrays import Floats, Image
from vodbench.detections import Detections
from vodbench.frame import Frame

if TYPE_CHECKING:
    from torch import Tensor


class Detector(Protocol):
    def detect(self, frame: Frame) -> Detections:
        """The frame's boxes. The work is shared with every config that asks the same."""
        ...


class ImageDetector(Detector, Protocol):
    def detect_image(self, image: Image) -> Detections:
        """Boxes in the pixels of any image, such as a warp or a crop. The work is not shared."""
        ...

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """What it scales an image of that size to, before any padding."""
        ...


@dataclass(frozen=True, eq=False)
class Features:
    """A backbone's maps of an image that was scaled to `picture` and pasted top left on `canvas`."""

    maps: tuple["Tensor", ...]  # each (1, C, h, w), spanning the canvas
    image: tuple[int, int]  # width and height, as the next two
    picture: tuple[int, int]
    canvas: tuple[int, int]

    def in_image(self, xyxy: Floats) -> Floats:
        """Boxes on the canvas, in the image's pixels."""
        return xyxy * np.tile(np.divide(self.image, self.picture), 2)


class SplitDetector(Detector, Protocol):
    def features(self, frame: Frame) -> Features:
        """The costly half of `detect`, shared as that is."""
        ...

    def heads(self, features: Features) -> Detections:
        """The other half."""
        ...
