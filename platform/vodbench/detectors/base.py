"""What a method may ask of a detector. A method's field types say which of these it needs."""

from typing import Protocol, runtime_checkable

from vodbench.arrays import Image
from vodbench.detections import Detections
from vodbench.frame import Frame


@runtime_checkable
class Detector(Protocol):
    def detect(self, frame: Frame) -> Detections:
        """The frame's boxes. The work is shared with every config that asks the same."""
        ...


@runtime_checkable
class ImageDetector(Detector, Protocol):
    def detect_image(self, image: Image) -> Detections:
        """Boxes in the pixels of any image, such as a warp or a crop. The work is not shared."""
        ...
