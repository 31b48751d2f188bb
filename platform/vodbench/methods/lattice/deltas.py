"""R-CNN's encoding of one box relative to another. It keeps the gradient of both."""

import torch
from torch import Tensor

_CENTRE_UNIT, _SIZE_UNIT = 0.1, 0.2
_MOST_GROWTH = 2.0  # as a logarithm


def centre_and_size(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2, (xyxy[:, 2:] - xyxy[:, :2]).clamp(min=0.1)


def corners(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], dim=1)


def encode(xyxy: Tensor, reference: Tensor) -> Tensor:
    (centre, size), (origin, unit) = centre_and_size(xyxy), centre_and_size(reference)
    return torch.cat([(centre - origin) / unit / _CENTRE_UNIT, (size / unit).log() / _SIZE_UNIT], dim=1)


def decode(deltas: Tensor, reference: Tensor) -> Tensor:
    origin, unit = centre_and_size(reference)
    growth = (deltas[:, 2:] * _SIZE_UNIT).clamp(-_MOST_GROWTH, _MOST_GROWTH).exp()
    return corners(origin + deltas[:, :2] * _CENTRE_UNIT * unit, unit * growth)
