"""Square crops around objects."""

import cv2
import numpy as np

from vodbench.arrays import Floats, Image
from vodbench.boxes import sides


def context_side(xyxy: Floats) -> Floats:
    """The side of the template's square: the box with a margin of a quarter of its width plus height."""
    size = sides(xyxy)
    return np.sqrt((size + size.mean(axis=1, keepdims=True)).prod(axis=1))


class Cropper:
    """Samples each crop from a copy of the image at about the crop's scale, so that large objects do not alias."""

    def __init__(self, image: Image) -> None:
        self._halvings: list[np.ndarray] = [image]
        self._mean_colour = image[::16, ::16].mean(axis=(0, 1)).tolist()

    def crops(self, centre: Floats, side: Floats, pixels: int) -> Image:
        """(N, pixels, pixels, 3), padded with the image's mean colour."""
        crops = np.empty((len(centre), pixels, pixels, 3), np.uint8)
        for crop, (x, y), step in zip(crops, centre.tolist(), (side / pixels).tolist(), strict=True):
            level = self._level_for(step)
            x, y, step = x / 2**level, y / 2**level, step / 2**level
            corner = (1 - pixels) * step / 2 - 0.5  # OpenCV has a pixel's centre at whole numbers
            to_source = np.array([[step, 0, x + corner], [0, step, y + corner]])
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
