"""Crops around objects."""

import cv2
import numpy as np

from vodbench.arrays import Floats, Image


class Cropper:
    """Samples each crop from a copy of the image at about the crop's scale, so that large objects do not alias."""

    def __init__(self, image: Image, padding: int | None = None, sharpness: float = 0.0) -> None:
        """The padding is by default the image's mean colour. `sharpness` is in octaves."""
        self._halvings: list[np.ndarray] = [image]
        self._padding = image[::16, ::16].mean(axis=(0, 1)).tolist() if padding is None else [padding] * 4
        self._sharpness = sharpness

    def crops(self, centre: Floats, side: Floats, pixels: int) -> Image:
        """(N, pixels, pixels, channels). `side` is (N,), or (N, 2) to stretch."""
        crops = np.empty((len(centre), pixels, pixels, self._halvings[0].shape[2]), np.uint8)
        steps = np.broadcast_to(side[:, None] if side.ndim == 1 else side, centre.shape) / pixels
        wanted = np.maximum(np.log2(steps).mean(axis=1) - self._sharpness, 0).astype(np.int64)
        levels = np.minimum(wanted, self._deepest_level(wanted.max(initial=0)))
        to_source = np.zeros((len(centre), 2, 3))
        to_source[:, [0, 1], [0, 1]], to_source[:, :, 2] = steps, centre + (1 - pixels) * steps / 2
        to_source /= 2.0 ** levels[:, None, None]
        to_source[:, :, 2] -= 0.5  # OpenCV has a pixel's centre at whole numbers
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for crop, level, matrix in zip(crops, levels.tolist(), to_source, strict=True):
            cv2.warpAffine(self._halvings[level], matrix, (pixels, pixels), crop, flags, borderValue=self._padding)
        return crops

    def _deepest_level(self, wanted: int) -> int:
        while len(self._halvings) <= wanted and min(self._halvings[-1].shape[:2]) >= 4:
            self._halvings.append(cv2.resize(self._halvings[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return len(self._halvings) - 1
