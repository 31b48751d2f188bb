"""A made-up camera that pans, shakes and zooms over a clip, so that fixed footage teaches motion too."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from vodbench.arrays import Floats, Image
from vodbench.scaling import resized


@dataclass(frozen=True, eq=False)
class Shot:
    """Scales each axis, which may mirror it, shifts, and then perhaps swaps the axes."""

    scale: Floats  # (2,)
    shift: Floats  # (2,)
    swapped: bool

    def halved(self) -> Self:
        return type(self)(self.scale / 2, self.shift / 2, self.swapped)

    def boxes(self, xyxy: Floats) -> Floats:
        ends = xyxy.reshape(-1, 2, 2) * self.scale + self.shift
        return np.sort(ends[..., ::-1] if self.swapped else ends, axis=1).reshape(-1, 4)

    def picture(self, image: Image, canvas: tuple[int, int]) -> Image:
        size = np.array(image.shape[1::-1])
        halvings = max(0, int(-np.log2(np.abs(self.scale).max()) + 0.3))
        image = resized(image, tuple(np.maximum(size >> halvings, 1).tolist()))
        scale = self.scale * size / image.shape[1::-1]
        matrix = np.column_stack([np.diag(scale), self.shift + (scale - 1) / 2])  # OpenCV's pixel centres are whole
        return cv2.warpAffine(image, matrix[::-1] if self.swapped else matrix, canvas, borderValue=(128, 128, 128))


def shots(
    count: int,
    size: tuple[int, int],
    canvas: tuple[int, int],
    zoom: float,
    focus: Floats,
    shake: float,
    turn: float,
    rng: np.random.Generator,
) -> list[Shot]:
    """One for each of `count` frames, with the point `focus` in view. `shake` and `turn` are chances."""
    turned = rng.random() < turn
    swapped = turned and rng.random() < 0.7
    signs = np.array([rng.choice([-1, 1]), rng.choice([-1, 1]) if turned else 1])
    scale = zoom * signs * np.exp(rng.normal(0, 0.25 if turned else 0.03) * np.array([1, -1]))
    view = np.array(canvas[::-1] if swapped else canvas)
    half = np.minimum(view / np.abs(scale), size) / 2
    centre = np.clip(focus + rng.uniform(-0.8, 0.8, 2) * half, half, size - half)
    drift = np.zeros((count, 3))  # x and y as shares of the view, and the logarithm of the zoom
    if rng.random() < shake:
        steps = rng.normal(0, 1, 3) + rng.uniform(0, 1.5) * rng.normal(0, 1, (count, 3))
        drift = np.cumsum(steps * (1, 0.6, 1.5), axis=0) * 10 ** rng.uniform(-2.5, -1.2) / count
    scales = scale * np.exp(drift[:, 2:])
    shifts = view / 2 + drift[:, :2] * view.max() - centre * scales
    return [Shot(*pair, swapped) for pair in zip(scales, shifts, strict=True)]
