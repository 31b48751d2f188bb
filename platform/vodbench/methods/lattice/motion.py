"""What the propagation network sees of the way from one frame to another."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from vodbench.arrays import Image
from vodbench.scaling import Grey

T = TypeVar("T")
MotionName = Literal["history", "rgb_difference", "none"]

CHANNELS: dict[MotionName, int] = {"history": 3, "rgb_difference": 5, "none": 2}
_MOST_FRAMES = 7  # both ends and five between
_LEAST_CHANGE = 15  # of 255


def frames_used(way: Sequence[T], motion: MotionName) -> list[T]:
    count = min(len(way), _MOST_FRAMES) if motion == "history" else 2
    return [way[round(k * (len(way) - 1) / (count - 1))] for k in range(count)]


def motion_history(greys: Sequence[Grey]) -> Grey:
    """255 where the last two frames differ, and less the longer ago a pixel changed."""
    pairs = len(greys) - 1
    history = np.zeros_like(greys[0])
    for k in range(1, len(greys)):
        level = round(255 * k / pairs)
        changed = cv2.threshold(cv2.absdiff(greys[k], greys[k - 1]), _LEAST_CHANGE, level, cv2.THRESH_BINARY)[1]
        cv2.max(history, changed, history)
    return history


def motion_image(greys: Sequence[Grey], ends: Sequence[Image], motion: MotionName) -> NDArray[np.uint8]:
    """(H, W, C): the motion's own channels, then the first and the last frame in grey.

    `ends` are those two in colour, which only `rgb_difference` reads.
    """
    own = [motion_history(greys)] if motion == "history" else []
    if motion == "rgb_difference":
        own = list(cv2.split(cv2.addWeighted(ends[1], 0.5, ends[0], -0.5, 128)))
    return cv2.merge([*own, greys[0], greys[-1]])
