"""The learned sampler: a localisation network moves the control points of a thin-plate spline."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from vodbench.arrays import Floats
from vodbench.methods.salisa.field import FIELD_CELLS, INNER, identity_grid
from vodbench.methods.salisa.saliency import MAP_CELLS
from vodbench.methods.salisa.spline import CONTROL_CELLS, spline_basis
from vodbench.network.parts import own_network
from vodbench.paths import AnyPath
from vodbench.weights import fill, load_part, under

_WIDTHS = (1, 8, 16, 32, 64, 128)  # each layer halves the map, down to 4x4
_HIDDEN = 192
_AXIS_WIDTH = 16
_FREE_STEP = 0.02  # the displacement for an output of 1


class Sampler(nn.Module):
    """(B, 128, 128) saliency maps to (B, 2, 64, 64) fields. Untrained, it gives the identity.

    One branch spaces the control points' columns and rows, from the map's profile along each axis. The other, of
    convolutions, moves each point freely. That one alone learns too blurred a zoom for narrow objects.
    """

    basis: Tensor
    steps: Tensor

    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Conv2d(inputs, outputs, 3, 2, 1) for inputs, outputs in pairwise(_WIDTHS)]
        flat = nn.Sequential(nn.Flatten(), nn.Linear(16 * _WIDTHS[-1], _HIDDEN))
        self.free = _stack([*convolutions, flat], nn.Linear(_HIDDEN, 2 * CONTROL_CELLS**2))
        along_axis = [nn.Conv1d(inputs, _AXIS_WIDTH, 9, padding=4) for inputs in (1, _AXIS_WIDTH, _AXIS_WIDTH)]
        self.density = _stack(along_axis, nn.Conv1d(_AXIS_WIDTH, 1, 5, padding=2))
        basis = spline_basis(identity_grid(FIELD_CELLS, FIELD_CELLS).reshape(-1, 2) / INNER).T * INNER
        pinned = torch.stack([basis, basis]).view(2, -1, FIELD_CELLS, FIELD_CELLS)
        pinned[0, :, :, [0, -1]] = pinned[1, :, [0, -1], :] = 0
        self.register_buffer("basis", pinned.flatten(2).float(), persistent=False)  # for x and y: (2, 256, cells)
        self.register_buffer("steps", torch.linspace(0, 1, CONTROL_CELLS), persistent=False)

    def forward(self, saliency: Tensor) -> tuple[Tensor]:
        with torch.autocast(saliency.device.type, enabled=False):  # in bf16 the grid would be pixels off
            peak = saliency.amax(dim=(1, 2), keepdim=True)
            saliency = saliency / peak.clamp(min=1e-6)
            free = self.free(saliency[:, None]).view(-1, 2, CONTROL_CELLS**2)
            displacements = (self._spaced(saliency) + _FREE_STEP * free) * (peak > 0)  # no objects, no warp
            # A spline reproduces the identity, so the displacements alone need interpolating.
            fields = (displacements.transpose(0, 1) @ self.basis).transpose(0, 1)
            return (fields.reshape(-1, 2, FIELD_CELLS, FIELD_CELLS),)

    def _spaced(self, saliency: Tensor) -> Tensor:
        """(B, 2, 256). Each row and column of the map takes a positive share of the image, so this never folds."""
        profiles = torch.stack([saliency.amax(dim=1), saliency.amax(dim=2)], dim=1).view(-1, 1, MAP_CELLS)
        shares = self.density(profiles).clamp(-4, 4).softmax(dim=2)
        passed = ((self.steps[:, None] - shares.cumsum(dim=2)) / shares + 1).clamp(0, 1)  # (2B, 16, cells)
        x, y = (2 * (passed.mean(dim=2) - self.steps)).view(-1, 2, CONTROL_CELLS).unbind(1)
        grid = (-1, CONTROL_CELLS, CONTROL_CELLS)
        return torch.stack([x[:, None, :].expand(grid), y[:, :, None].expand(grid)], dim=1).flatten(2)


def _stack(hidden: Sequence[nn.Module], last: nn.Module) -> nn.Sequential:
    layers = nn.Sequential(*(module for layer in hidden for module in (layer, nn.ReLU())), last)
    for module in layers.modules():
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return layers


def load_sampler(file: AnyPath) -> Sampler:
    sampler = Sampler()
    fill(sampler, under("sampler.", load_part(file, "salisa")[0]), f"{file}: not a sampler")
    return sampler


def learned_field(file: AnyPath) -> Callable[[Floats], Tensor]:
    network = own_network(load_sampler, file, "sampler")
    return lambda saliency: network(torch.from_numpy(saliency).float()[None].to(network.device.torch_name))[0][0].cpu()
