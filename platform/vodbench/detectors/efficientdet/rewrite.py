"""Rewrites a trained EfficientDet into a faster network with the same outputs.

ONNX Runtime keeps feature maps in a blocked layout between convolutions, and copies them out and back in
around any operator that lacks it: padding, means, and products that broadcast. Those copies are a quarter
of the time, so for that backend each such operator is replaced by an equal that has the layout.
"""

from itertools import pairwise

import torch
from effdet.efficientdet import ConvBnAct2d, FpnCombine, SeparableConv2d
from timm.layers import Conv2dSame
from timm.layers.padding import get_same_padding
from timm.layers.pool2d_same import MaxPool2dSame
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval


def rewrite(network: nn.Module, backend: str) -> nn.Module:
    blocked = backend == "onnxruntime"
    for parent in list(network.modules()):
        _fold_batch_norms(parent)
    for parent in reversed(list(network.modules())):
        for name, child in list(parent.named_children()):
            if isinstance(child, FpnCombine):
                setattr(parent, name, _WeightedSum(child, blocked))
            elif isinstance(child, MaxPool2dSame):
                # Sides are even, so TensorFlow pads one cell at the far end: the same as rounding up.
                setattr(parent, name, nn.MaxPool2d(child.kernel_size, child.stride, ceil_mode=True))
            elif blocked and isinstance(child, Conv2dSame):
                setattr(parent, name, _FixedPadding(child))
            elif blocked and isinstance(child, SqueezeExcite):
                setattr(parent, name, _BlockedSqueezeExcite(child))
    return network if blocked else network.to(memory_format=torch.channels_last)


def _fold_batch_norms(parent: nn.Module) -> None:
    """Folds each batch norm into the convolution before it. The heads' are per level, and stay."""
    if isinstance(parent, ConvBnAct2d | SeparableConv2d) or hasattr(parent, "bn1"):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm's hold the activation


class _WeightedSum(nn.Module):
    """A BiFPN node's fusion with its weights normalised once, and without stacking the inputs."""

    def __init__(self, combine: FpnCombine, blocked: bool) -> None:
        super().__init__()
        self.offsets, self.resample, self.blocked = combine.inputs_offsets, combine.resample, blocked
        self.weights = [1.0] * len(self.offsets)
        if combine.weight_method == "fastattn":
            edges = combine.edge_weights.relu()
            self.weights = (edges / (edges.sum() + 1e-4)).tolist()

    def forward(self, maps: list[Tensor]) -> Tensor:
        inputs = [resample(maps[offset]) for offset, resample in zip(self.offsets, self.resample.values(), strict=True)]
        total = self._scale(inputs[0], self.weights[0])
        for term, weight in zip(inputs[1:], self.weights[1:], strict=True):
            total = self._scale(term, weight) + total if self.blocked else total.add_(term, alpha=weight)
        return total

    def _scale(self, term: Tensor, weight: float) -> Tensor:
        if not self.blocked:
            return term * weight
        channels = int(term.shape[1])
        return functional.conv2d(term, torch.full((channels, 1, 1, 1), weight), groups=channels)


class _FixedPadding(nn.Module):
    """TensorFlow's padding as constants, which ONNX Runtime merges into the convolution."""

    def __init__(self, conv: Conv2dSame) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        rows, columns = (get_same_padding(int(side), conv.kernel_size[0], conv.stride[0], 1) for side in x.shape[2:])
        padding = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        return functional.conv2d(
            functional.pad(x, padding, value=0.0), conv.weight, conv.bias, conv.stride, groups=conv.groups
        )


class _BlockedSqueezeExcite(nn.Module):
    def __init__(self, block: SqueezeExcite) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), block.conv_reduce, block.act1, block.conv_expand, block.gate)

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.interpolate(self.gate(x), scale_factor=[float(side) for side in x.shape[2:]])
