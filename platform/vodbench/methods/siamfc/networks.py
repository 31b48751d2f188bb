"""SiamFC's embedding networks, which are unpadded so that they have no idea where in a crop they are."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from vodbench.errors import BadInput
from vodbench.paths import AnyPath
from vodbench.weights import fill, load_weights

NetworkName = Literal["thin", "alexnet"]

RESPONSE_CELLS = 17  # along each side, for both networks


@dataclass(frozen=True)
class Geometry:
    template: int  # the crops' sides in pixels
    search: int
    stride: int
    upsampling: int  # of the response


GEOMETRIES = {"thin": Geometry(31, 63, 2, 8), "alexnet": Geometry(127, 255, 8, 16)}


def _layer(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, pool: bool = False
) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, groups=groups)
    layers = [conv, nn.BatchNorm2d(outputs, eps=1e-6, momentum=0.05), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, *([nn.MaxPool2d(3, 2)] if pool else []))


class Siamese(nn.Module):
    """Takes RGB from 0 to 255. The names of AlexNet's layers are those of the common public weights."""

    def __init__(self, name: NetworkName) -> None:
        super().__init__()
        self.name, self.geometry = name, GEOMETRIES[name]
        if name == "alexnet":
            layers = [_layer(3, 96, 11, 2, pool=True), _layer(96, 256, 5, groups=2, pool=True), _layer(256, 384, 3)]
            layers += [_layer(384, 384, 3, groups=2), nn.Sequential(nn.Conv2d(384, 256, 3, groups=2))]
        else:
            layers = [_layer(3, 16, 3, 2), _layer(16, 32, 3), _layer(32, 32, 3), nn.Sequential(nn.Conv2d(32, 16, 3))]
        self.backbone = nn.Sequential()
        for number, layer in enumerate(layers, 1):
            self.backbone.add_module(f"conv{number}", layer)
        self._response_scale = 0.001 if name == "alexnet" else 0.02

    def forward(self, crops: Tensor, templates: Tensor | None = None) -> tuple[Tensor]:
        """Embeds (N, S, S, 3) crops. With N embedded templates, (K * N, S, S, 3) give (K, N, 17, 17) responses."""
        features = self.backbone(crops.permute(0, 3, 1, 2).float())
        if templates is None:
            return (features,)
        count, channels, *kernel = templates.shape
        maps = features.reshape(-1, count * channels, *features.shape[2:]).contiguous(memory_format=torch.channels_last)
        responses = conv2d(maps, templates.reshape(-1, 1, *kernel), groups=count * channels)  # faster than groups=N
        return (responses.unflatten(1, (count, channels)).sum(dim=2) * self._response_scale,)


def load_siamese(file: AnyPath) -> Siamese:
    state, card = load_weights(file)
    if card and card.part != "siamfc":
        raise BadInput(f"{file}: holds weights of {card.part}, not of siamfc")
    network = Siamese(card.architecture["network"] if card else "alexnet")
    fill(network, state, f"{file}: not weights of SiamFC's {network.name}")
    return network
