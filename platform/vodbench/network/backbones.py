"""Backbones that several networks use."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vodbench.errors import BadInput


@contextmanager
def imagenet_download() -> Iterator[None]:
    """Around the building of a network whose backbone starts from the hub's ImageNet weights."""
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier's weights go unused
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise BadInput(f"cannot download the backbone's ImageNet weights: {error}") from error


def conv(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def with_norms_folded(module: nn.Module) -> nn.Module:
    """A copy for inference, in which a convolution and the batch norm after it are one."""
    twin = copy.deepcopy(module).eval()
    for block in twin.modules():
        match list(block.children()):
            case [nn.Conv2d() as layer, nn.BatchNorm2d() as norm, *_] if isinstance(block, nn.Sequential):
                block[0], block[1] = fuse_conv_bn_eval(layer, norm), nn.Identity()
    return twin.to(memory_format=torch.channels_last)


def crop_features(crop: int) -> nn.Sequential:
    """From (N, 3, crop, crop) to (N, 128)."""
    layers = [conv(3, 24, 2), conv(24, 24), conv(24, 48, 2), conv(48, 48), conv(48, 64, 2), conv(64, 64)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * (crop // 8) ** 2, 128), nn.ReLU(inplace=True))


def resnet(name: str, pretrained: bool, **options: Any) -> Any:
    """Without its classifier."""
    import timm  # slow to import, and the thin networks do without

    with imagenet_download():
        return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
