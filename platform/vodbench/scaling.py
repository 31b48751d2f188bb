"""Smaller copies of a frame, shared among configs."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vodbench import meter
from vodbench.arrays import Image
from vodbench.frame import Frame

Grey = NDArray[np.uint8]  # (height, width)


def size_within(width: int, height: int, longest_side: float) -> tuple[int, int]:
    """Of the same shape, and never larger."""
    shrink = min(1.0, longest_side / max(width, height))
    return max(1, round(width * shrink)), max(1, round(height * shrink))


def resized(image: Image, size: tuple[int, int]) -> Image:
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:  # halving is fast, and anti-aliases
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def scaled(frame: Frame, size: tuple[int, int]) -> Image:
    def convert() -> Image:
        pixels = frame.pixels
        with meter.stage("preprocess"):
            return resized(pixels, size)

    return frame.shared(("scaled", size), convert)


def grey(frame: Frame, size: tuple[int, int]) -> Grey:
    def convert() -> Grey:
        pixels = frame.pixels
        with meter.stage("preprocess"):
            return resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size)

    return frame.shared(("grey", size), convert)
