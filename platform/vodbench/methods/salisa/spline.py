"""The thin-plate spline, as one matrix."""

import torch
from torch import Tensor

CONTROL_CELLS = 16  # along each side


def control_points() -> Tensor:
    """(256, 2), row by row, out to the corners of the warped image."""
    steps = torch.linspace(-1, 1, CONTROL_CELLS, dtype=torch.float64)
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).reshape(-1, 2)


def spline_basis(points: Tensor) -> Tensor:
    """(P, 256). Times values at the control points, it gives the spline through them at `points`.

    It is built in float64: solved in float32, the identity is a fifth of a pixel off.
    """
    controls = control_points()
    count = len(controls)
    rows = _terms(controls, controls)
    system = torch.cat([rows, torch.cat([rows[:, count:].T, rows.new_zeros(3, 3)], dim=1)])
    return _terms(points, controls) @ torch.linalg.inv(system)[:, :count]


def _terms(points: Tensor, controls: Tensor) -> Tensor:
    """(P, 256 + 3): r^2 ln r to each control point, then 1, x and y."""
    squared = (points[:, None] - controls).square().sum(dim=2)
    return torch.cat([torch.xlogy(squared, squared) / 2, torch.ones_like(points[:, :1]), points], dim=1)
