"""Applies a field to a frame, and takes boxes back through it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
import torch

from vodbench import meter
from vodbench.arrays import Image
from vodbench.boxes import clip, has_area
from vodbench.detections import Detections
from vodbench.methods.salisa.field import source_of_boxes

WORKING_SCALE = 2  # of the warped image against the detector's input, in training too


def working_size(frame: tuple[int, int], detector_input: tuple[int, int]) -> tuple[int, int]:
    """The size of the warped image: up to twice what the detector takes, and the shape of the frame.

    The detector then shrinks it as it does any frame, with the same anti-aliasing and padding. So its gain over
    a plain frame comes from the warp alone.
    """
    scale = min(1.0, WORKING_SCALE * max(detector_input[0] / frame[0], detector_input[1] / frame[1]))
    return max(1, round(frame[0] * scale)), max(1, round(frame[1] * scale))


@dataclass(frozen=True, eq=False)
class Warp:
    field: torch.Tensor
    frame_size: tuple[int, int]
    size: tuple[int, int]  # of the warped image

    def image(self, pixels: Image) -> Image:
        """Samples the frame at its full resolution."""
        with meter.stage("warp"):
            return cv2.remap(pixels, self.sources(), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def sources(self) -> np.ndarray:
        """(height, width, 2): where in the frame each pixel of the warped image is from."""
        in_pixels = self.field.permute(1, 2, 0).numpy() * np.float32(0.5) * np.array(self.frame_size, np.float32)
        sources = cv2.resize(in_pixels, self.size, interpolation=cv2.INTER_LINEAR)
        sources += _unwarped_sources(self.frame_size, self.size)
        return sources

    def to_frame(self, boxes: Detections) -> Detections:
        with meter.stage("warp"):
            warped = torch.from_numpy(boxes.xyxy / np.tile(self.size, 2) * 2 - 1)
            shares = (source_of_boxes(self.field.double(), warped).numpy() + 1) / 2
            xyxy = clip(shares * np.tile(self.frame_size, 2), *self.frame_size)
            return replace(boxes, xyxy=xyxy)[has_area(xyxy)]


@lru_cache(maxsize=4)
def _unwarped_sources(frame_size: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    """(height, width, 2), where OpenCV has a pixel's centre at whole numbers."""
    x, y = ((np.arange(count) + 0.5) * full / count - 0.5 for full, count in zip(frame_size, size, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1).astype(np.float32)
