"""Crops around objects."""

import cv2
import numpy as np

from vodbench.arrays import Floats, Image


class Cropper:
    """Samples each crop from a copy of the image at about the crop's scale, so that large objects do not alias."""

    def __init__(self, image: Image) -> None:
        self._halvings: list[np.ndarray] = [image]
        self._mean_colour = image[::16, ::16].mean(axis=(0, 1)).tolist()

    def crops(self, centre: Floats, side: Floats, pixels: int) -> Image:
        """(N, pixels, pixels, 3), padded with the image's mean colour. `side` is (N,), or (N, 2) to stretch."""
        crops = np.empty((len(centre), pixels, pixels, 3), np.uint8)
        steps = np.broadcast_to(side[:, None] if side.ndim == 1 else side, centre.shape) / pixels
        corners = centre + (1 - pixels) * steps / 2
        for crop, (x, y), (step_x, step_y) in zip(crops, corners.tolist(), steps.tolist(), strict=True):
            level = self._level_for(min(step_x, step_y))
            to_source = np.array([[step_x, 0, x], [0, step_y, y]]) / 2**level
            to_source[:, 2] -= 0.5  # OpenCV has a pixel's centre at whole numbers
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpAffine(
                self._halvings[level], to_source, (pixels, pixels), crop, flags, borderValue=self._mean_colour
            )
        return crops

    def _level_for(self, step: float) -> int:
        wanted = max(0, int(np.log2(step)))
        while len(self._halvings) <= wanted and min(self._halvings[-1].shape[:2]) >= 4:
            self._halvings.append(cv2.resize(self._halvings[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return min(wanted, len(self._halvings) - 1)
