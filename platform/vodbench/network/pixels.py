"""Turns images into network inputs."""

import warnings
from collections.abc import Sequence
from math import ceil

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vodbench.arrays import Image

PADDING_COLOUR = (124, 116, 104)  # ImageNet's mean


def as_tensor(image: Image) -> Tensor:
    """(3, H, W) uint8, sharing the image's memory."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the array is read-only: it is only read
        return torch.from_numpy(image if min(image.strides) > 0 else image.copy()).permute(2, 0, 1)


def fitted_size(width: int, height: int, box: tuple[float, float]) -> tuple[int, int]:
    """The largest size of the same shape that fits in `box`, rounded down as effdet does."""
    scale = min(box[0] / width, box[1] / height)
    return max(1, int(width * scale + 1e-6)), max(1, int(height * scale + 1e-6))


def rounded_up(size: tuple[int, int], stride: int) -> tuple[int, int]:
    return stride * ceil(size[0] / stride), stride * ceil(size[1] / stride)


def resize(image: Image, width: int, height: int, device: str = "cpu") -> Tensor:
    """(3, height, width) with values from 0 to 255. Bilinear and anti-aliased as in Pillow, but faster."""
    pixels = as_tensor(image).to(device)[None]
    if device == "cpu":
        return interpolate(pixels, (height, width), mode="bilinear", antialias=True)[0]
    # Only the CPU has a uint8 kernel. It rounds after each axis, and without that a GPU's AP would differ.
    for size in ((image.shape[0], width), (height, width)):
        pixels = interpolate(pixels.float(), size, mode="bilinear", antialias=True).add_(0.5).floor_()
    return pixels[0]


def letterbox(image: Image, picture: Sequence[int], canvas: Sequence[int], device: str = "cpu") -> Tensor:
    """(1, 3, H, W) floats: the image scaled to `picture` and pasted top left. Sizes are width and height."""
    pixels = torch.empty((1, 3, canvas[1], canvas[0]), device=device)
    for channel, value in enumerate(PADDING_COLOUR):
        pixels[0, channel].fill_(value)
    pixels[0, :, : picture[1], : picture[0]] = resize(image, picture[0], picture[1], device)
    return pixels
