"""A small FlowNetS with a scale field, which is trained for one detector."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from vodbench.methods.dff.warping import warp_map
from vodbench.paths import AnyPath
from vodbench.weights import fill, load_part

SHRINK = 2  # flow is found at half the detector's input size
_WIDTHS = (16, 32, 48, 64, 96)  # at strides 4 to 64 of the detector's input


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1))


class FlowNetwork(nn.Module):
    """`channels` are those of EfficientDet's three backbone maps. Untrained, it leaves the maps as they are."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.channels = list(channels)
        self.stem = _conv(6, _WIDTHS[0], 5, 2)
        self.down = nn.ModuleList(
            nn.Sequential(_conv(inputs, outputs, 3, 2), _conv(outputs, outputs))
            for inputs, outputs in pairwise(_WIDTHS)
        )
        self.narrow = nn.ModuleList(_conv(_WIDTHS[k + 2], _WIDTHS[k + 1], 1) for k in range(3))
        self.merge = nn.ModuleList(_conv(_WIDTHS[k + 1], _WIDTHS[k + 1]) for k in range(3))
        self.flows = nn.ModuleList(nn.Conv2d(_WIDTHS[k + 1], 2, 3, padding=1) for k in range(3))
        self.scales = nn.ModuleList(nn.Conv2d(_WIDTHS[k + 1], channels[k], 1, bias=False) for k in range(3))
        for parameter in (*self.flows.parameters(), *self.scales.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, current: Tensor, key: Tensor, *maps: Tensor) -> tuple[Tensor, ...]:
        """Frames are (B, 3, H, W) from 0 to 255. Returns the key's three maps, warped and scaled, then the flows."""
        levels = [self.stem(torch.cat([current - 115, current - key], dim=1) / 64)]
        for block in self.down:
            levels.append(block(levels[-1]))
        hidden, flow, warped, flows = levels[-1], None, [], []
        for k in (2, 1, 0):
            hidden = self.merge[k](interpolate(self.narrow[k](hidden), scale_factor=2.0) + levels[k + 1])
            change = self.flows[k](hidden).float()  # in this level's cells
            flow = change if flow is None else change + 2 * interpolate(flow, scale_factor=2.0, mode="bilinear")
            warped.append(warp_map(maps[k], flow) * (1 + self.scales[k](hidden)))
            flows.append(flow)
        return (*warped[::-1], *flows[::-1])


def load_flow_network(file: AnyPath) -> FlowNetwork:
    state, card = load_part(file, "dff")
    network = FlowNetwork(card.architecture["channels"])
    fill(network, state, f"{file}: not a flow network")
    return network
