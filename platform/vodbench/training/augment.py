"""Random changes to a labelled image."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
import torch
from pydantic import AfterValidator, Field
from scipy.ndimage import gaussian_filter1d

from vodbench.arrays import Floats, Image
from vodbench.boxes import around, centres, sides
from vodbench.network.pixels import PADDING_COLOUR, fitted_size, resize
from vodbench.settings import Fraction, Settings

_Scale = Annotated[float, Field(gt=0, le=8)]


class Augmentation(Settings):
    """The defaults are EfficientDet's own."""

    flip: Fraction = 0.5  # chance
    scale: Annotated[tuple[_Scale, _Scale], AfterValidator(lambda pair: tuple(sorted(pair)))] = (0.1, 2.0)
    colour: Fraction = 0.0  # strength
    zoom: Fraction = 0.0  # chance of a warp that enlarges the objects, as SALISA's sampler does


@dataclass(frozen=True)
class Augmented:
    pixels: torch.Tensor  # (3, height, width), uint8
    xyxy: Floats  # the boxes, moved with the pixels and not clipped
    extent: tuple[int, int]  # width and height of the picture, which is pasted top left


def augment(
    image: Image,
    xyxy: Floats,
    settings: Augmentation,
    fit: tuple[int, int],
    canvas: tuple[int, int],
    rng: np.random.Generator,
) -> Augmented:
    """A scale of 1 fits the image inside `fit`, as at test time. What is larger than `canvas` is cropped."""
    if rng.random() < settings.zoom:
        image, xyxy = _zoom_on_boxes(image, xyxy, rng)
    height, width = image.shape[:2]
    scale = rng.uniform(*settings.scale)
    scaled = np.array(fitted_size(width, height, (fit[0] * scale, fit[1] * scale)))
    extent = np.minimum(scaled, canvas)

    # Cropping before scaling saves most of the work.
    window = np.maximum(1, np.rint(extent / scaled * (width, height))).astype(np.int64)
    left, top = corner = rng.integers(0, (width, height) - window + 1)
    picture = resize(image[top : top + window[1], left : left + window[0]], *extent.tolist()).permute(1, 2, 0).numpy()
    xyxy = (xyxy - np.tile(corner, 2)) * np.tile(extent / window, 2)
    if settings.colour:
        picture = recolour(picture, settings.colour, rng)
    if rng.random() < settings.flip:
        picture = cv2.flip(picture, 1)
        xyxy = xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (extent[0], 0, extent[0], 0)
    right, bottom = (canvas - extent).tolist()
    padded = cv2.copyMakeBorder(picture, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=PADDING_COLOUR)
    return Augmented(torch.from_numpy(padded).permute(2, 0, 1), xyxy, (int(extent[0]), int(extent[1])))


def jittered(xyxy: Floats, spread: float, rng: np.random.Generator) -> Floats:
    """Boxes with a detector's errors. `spread` is their standard deviation, as a share of a side."""
    size = sides(xyxy)
    centre = centres(xyxy) + size * rng.normal(0, spread, size.shape)
    return around(centre, size * np.exp(rng.normal(0, spread, size.shape)))


def recolour(image: Image, strength: float, rng: np.random.Generator) -> Image:
    """Saturation, white balance, contrast and brightness, as one affine map of the colours."""
    saturation, contrast, brightness = 1 + strength * rng.uniform(-1, 1, 3)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gains = brightness * (1 + strength / 4 * rng.uniform(-1, 1, (3, 1)))
    return cv2.transform(image, gains * np.column_stack([contrast * mix, np.full(3, 110 * (1 - contrast))]))


def _zoom_on_boxes(image: Image, xyxy: Floats, rng: np.random.Generator) -> tuple[Image, Floats]:
    """Stretches the rows and columns that hold some of the boxes and squeezes the rest, so boxes stay boxes."""
    chosen = xyxy[rng.random(len(xyxy)) < rng.uniform(0.2, 1)]
    floor, blur = rng.uniform(0.15, 0.6), rng.uniform(0.01, 0.06)
    moved, sources = np.empty_like(xyxy), []
    for axis, length in enumerate(image.shape[1::-1]):
        edges = np.arange(length + 1.0)
        inside = ((chosen[:, axis, None] < edges[1:]) & (edges[:-1] < chosen[:, axis + 2, None])).any(axis=0)
        density = gaussian_filter1d(np.maximum(inside, floor), blur * length)
        targets = np.concatenate([[0], np.cumsum(density)]) * length / density.sum()  # where each edge lands
        moved[:, axis::2] = np.interp(xyxy[:, axis::2], edges, targets)
        sources.append((np.interp(edges[:-1] + 0.5, targets, edges) - 0.5).astype(np.float32))
    x, y = np.meshgrid(*sources)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved
