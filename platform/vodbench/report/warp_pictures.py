"""Draws what SALISA did to one frame."""

from typing import cast

import cv2
import numpy as np

from vodbench.arrays import Image
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.base import Method
from vodbench.methods.salisa import Salisa
from vodbench.methods.salisa.saliency import saliency_map
from vodbench.methods.salisa.warp import Warp

_GRID_LINES = 24


def warp_pictures(method: Method, frame: Frame, previous: Detections) -> list[Image]:
    """The saliency map over the frame, the grid that samples the frame, and the warped frame."""
    salisa, size = cast(Salisa, method), (frame.width, frame.height)
    saliency = saliency_map(previous.xyxy[previous.scores > salisa.tau], *size, salisa.alpha)
    warp = Warp(salisa.field_maker()(saliency), size, size)
    weight = cv2.resize(saliency, size, interpolation=cv2.INTER_NEAREST)[..., None]
    tinted = (0.35 * frame.pixels + 0.65 * weight * (255, 220, 60)).astype(np.uint8)

    grid, sources = frame.pixels // 2, warp.sources()
    for along in (sources, sources.swapaxes(0, 1)):
        lines = along[np.linspace(0, len(along) - 1, _GRID_LINES + 1).astype(np.int64), ::4]
        thickness = max(1, frame.width // 640)
        cv2.polylines(grid, list((16 * lines).astype(np.int32)), False, (255, 220, 60), thickness, cv2.LINE_AA, shift=4)
    return [tinted, grid, warp.image(frame.pixels)]
