"""Optical flow from OpenCV. It needs no weights, and its work shows in time but not in MACs."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vodbench import meter
from vodbench.arrays import Floats, Mask
from vodbench.scaling import Grey

Flow = NDArray[np.float32]  # (height, width, 2), x and y in pixels

STAGE = "flow"
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
LEAST_DENSE_SIDE = 64  # OpenCV's DIS fails on an image much smaller


def sparse_flow(before: Grey, after: Grey, points: Floats) -> tuple[Floats, Mask]:
    """Pyramidal Lucas-Kanade: how far each of (N, 2) points moved, and whether it was found."""
    with meter.uncounted_stage(STAGE):
        start = (points - 0.5).astype(np.float32)  # OpenCV has a pixel's centre at whole numbers
        end, found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, None, winSize=(9, 9), maxLevel=3, criteria=_STOP)
        return (end - start).astype(np.float64), found[:, 0] == 1


class DenseFlow:
    """Dense inverse search (Kroeger et al., 2016)."""

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)  # the caller chooses the resolution
        self._search.setPatchStride(6)  # half the time of the preset's 4, at the same AP

    def __call__(self, current: Grey, earlier: Grey) -> Flow:
        """For each pixel of `current`, where it was in `earlier`."""
        with meter.uncounted_stage(STAGE):
            return self._search.calc(current, earlier, None)


def chained(step: Flow, rest: Flow) -> Flow:
    """`step` leads one frame back, and `rest` on from there. It must be read where the step lands."""
    with meter.uncounted_stage(STAGE):
        flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        return step + cv2.remap(rest, step, None, flags, borderMode=cv2.BORDER_REPLICATE)
