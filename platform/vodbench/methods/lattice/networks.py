"""Networks T and S in each size, and the file that holds a pair of them.

Both take (B, C, H, W) images from 0 to 255 on any device, each box's image, and (N, 4) boxes in those images' pixels.
"""

from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torchvision.ops import roi_align

from vodbench import meter
from vodbench.hardware import device_in_use
from vodbench.methods.lattice.deltas import decode
from vodbench.methods.lattice.motion import CHANNELS, MotionName
from vodbench.methods.lattice.thin import ThinPropagator, ThinRefiner
from vodbench.network.backbones import resnet, with_norms_folded
from vodbench.network.wrapper import Network
from vodbench.paths import AnyPath
from vodbench.weights import fill, load_part

NetworkSize = Literal["thin", "small", "medium", "large"]
UnitDesign = Literal["a", "b", "c", "d"]  # as in the paper's figure 8

_STRIDE, _ROI_CELLS = 16, 7


class Architecture(BaseModel, frozen=True):
    propagation: NetworkSize = "thin"
    refinement: NetworkSize = "thin"
    unit: UnitDesign = "a"
    motion: MotionName = "history"
    size: int = 960  # the longest side of the finest scale


class RoiRegressor(nn.Module):
    """The paper's form: a ResNet on the whole image, RoIAlign, and a regressor."""

    def __init__(self, size: NetworkSize, channels: int, pretrained: bool) -> None:
        super().__init__()
        widths = {"channels": (16, 32, 64, 128)} if size == "small" else {}
        name = "resnet34" if size == "large" else "resnet18"
        self.backbone = resnet(name, pretrained and not widths, in_chans=channels, output_stride=_STRIDE, **widths)
        self.reduce = nn.Conv2d(self.backbone.num_features, 64, 1)
        self.hidden, self.outputs = nn.Linear(64 * _ROI_CELLS**2, 256), nn.Linear(256, 5)
        nn.init.zeros_(self.outputs.weight)

    def forward(self, images: Tensor, owners: Tensor, boxes: Tensor, *_guesses: Tensor) -> tuple[Tensor, ...]:
        maps = self.reduce(self.backbone.forward_features((images.to(boxes.device).float() - 128) / 64)).float()
        rois = torch.cat([owners[:, None], boxes.detach()], dim=1)
        pooled = roi_align(maps, rois, _ROI_CELLS, 1 / _STRIDE, 2, aligned=True)
        outputs = self.outputs(self.hidden(pooled.flatten(1).relu()).relu()).float()
        return decode(outputs[:, :4], boxes), outputs[:, 4]


class Networks(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        channels, t, s = CHANNELS[architecture.motion], architecture.propagation, architecture.refinement
        self.propagator = ThinPropagator(channels) if t == "thin" else RoiRegressor(t, channels, pretrained)
        self.refiner: nn.Module | None = None  # unit d is a single step
        if architecture.unit != "d":
            self.refiner = ThinRefiner() if s == "thin" else RoiRegressor(s, 3, pretrained)
        self._wrapped: dict[str, Network] = {}

    def wrapped(self, name: Literal["propagator", "refiner"], stage: str) -> Network:
        if stage not in self._wrapped:
            with meter.untimed():
                self._wrapped[stage] = Network(with_norms_folded(self.get_submodule(name)), stage, device_in_use())
        return self._wrapped[stage]


def load_networks(file: AnyPath) -> Networks:
    state, card = load_part(file, "lattice")
    networks = Networks(Architecture.model_validate(card.architecture))
    fill(networks, state, f"{file}: not weights of the lattice that its card describes")
    return networks
