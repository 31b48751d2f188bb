"""Moves feature maps along a flow."""

from dataclasses import replace

import cv2
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from vodbench import meter
from vodbench.detectors.base import Features
from vodbench.optical_flow import Flow


def warp_map(features: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    """`flow` is (B, 2, h, w) like the map: from each cell to its place in the key frame, in cells."""
    height, width = features.shape[2:]
    x = (2 * (flow[:, 0] + torch.arange(width, device=flow.device)) + 1) / width - 1
    y = (2 * (flow[:, 1] + torch.arange(height, device=flow.device)[:, None]) + 1) / height - 1
    return grid_sample(features.float(), torch.stack([x, y], dim=-1), mode, padding_mode="border", align_corners=False)


def warped_by(features: Features, flow: Flow) -> Features:
    """`flow` spans the picture, at any resolution and in its own pixels."""
    with meter.stage("warp"):
        rows, columns = flow.shape[:2]
        width, height = (
            round(n * c / p) for n, c, p in zip((columns, rows), features.canvas, features.picture, strict=True)
        )
        padded = cv2.copyMakeBorder(flow, 0, height - rows, 0, width - columns, cv2.BORDER_CONSTANT)
        maps: list[Tensor] = []
        for level in features.maps:
            cells = level.shape[3], level.shape[2]
            in_cells = cv2.resize(padded, cells, interpolation=cv2.INTER_LINEAR) * (cells[0] / width, cells[1] / height)
            # Bilinear sampling blurs the finest map enough to cost a point of AP. On the others it costs none.
            mode = "bilinear" if maps else "bicubic"
            maps.append(warp_map(level, torch.from_numpy(in_cells).to(level).permute(2, 0, 1)[None], mode))
        return replace(features, maps=tuple(maps))
