"""EfficientDet from pixels to boxes, as effdet's own predictor does it but faster."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from effdet import EfficientDet
from effdet.anchors import Anchors
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from vodbench import meter
from vodbench.arrays import Floats, Image, Ints
from vodbench.boxes import centres, clip, has_area, nms, sides
from vodbench.detections import Detections
from vodbench.detectors.base import Features
from vodbench.detectors.coco import class_names
from vodbench.detectors.efficientdet.architecture import ANCHORS_PER_CELL, Architecture, read_checkpoint
from vodbench.detectors.efficientdet.rewrite import rewrite
from vodbench.detectors.kinds import EfficientDetSettings
from vodbench.detectors.model import SplitModel
from vodbench.hardware import Device
from vodbench.network.pixels import fitted_size, letterbox
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance

_CANDIDATES = 5000  # the best (anchor, class) pairs, which go into NMS


class Normalise(nn.Module):
    """From pixel values of 0 to 255 to what the backbone was trained on."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("std", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, 255 * torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std


class _Backbone(nn.Module):
    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        self.normalise, self.backbone = Normalise(), detector.backbone

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.backbone(self.normalise(pixels)))


class _Heads(nn.Module):
    """Gives logits (9, classes, cells) and deltas (9, 4, cells), an order that needs no transposing."""

    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        self.fpn, self.heads = detector.fpn, nn.ModuleList([detector.class_net, detector.box_net])

    def forward(self, *maps: Tensor) -> tuple[Tensor, ...]:
        pyramid = self.fpn(list(maps))
        joined = (torch.cat([level.flatten(2) for level in head(pyramid)], dim=2) for head in self.heads)
        return tuple(head.reshape(ANCHORS_PER_CELL, -1, head.shape[2]) for head in joined)


class EfficientDetModel(SplitModel):
    def __init__(
        self,
        detector: EfficientDet,
        architecture: Architecture,
        classes: Sequence[str] | None,
        provenance: Provenance,
        settings: EfficientDetSettings,
        device: Device,
    ) -> None:
        super().__init__(settings, device)
        self.detector, self.architecture, self.settings = detector, architecture, settings
        self.classes, self.provenance = classes, provenance
        yxyx = Anchors.from_config(detector.config).boxes.double().numpy()
        anchors = yxyx[:, [1, 0, 3, 2]].reshape(-1, ANCHORS_PER_CELL, 4).swapaxes(0, 1).reshape(-1, 4)
        self._anchors = np.concatenate([centres(anchors), sides(anchors)], axis=1).T.copy()  # x, y, width, height
        self._min_logit = float(torch.tensor(settings.min_score).logit())

    @classmethod
    def load(cls, settings: EfficientDetSettings, device: Device) -> Self:
        checkpoint = read_checkpoint(settings.weights, settings.model)
        classes = class_names(checkpoint.path, checkpoint.class_count, settings.class_names or checkpoint.classes)
        architecture = checkpoint.architecture
        architecture = architecture.model_copy(update={"size": settings.size or architecture.size})
        return cls(checkpoint.build(architecture), architecture, classes, checkpoint.provenance, settings, device)

    def build_networks(self) -> Sequence[Network]:
        halves = {"backbone": _Backbone(self.detector), "heads": _Heads(self.detector)}
        return [self.wrap(half, stage, rewrite) for stage, half in halves.items()]

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        return fitted_size(width, height, self.architecture.size)

    def features(self, image: Image) -> Features:
        size, canvas = (image.shape[1], image.shape[0]), self.architecture.canvas
        picture = self.input_size(*size)
        with meter.stage("preprocess"):
            pixels = letterbox(image, picture, canvas, self.device.torch_name)
        return Features(self.networks[0](pixels), size, picture, canvas)

    def heads(self, features: Features, wanted: Ints) -> Detections:
        logits, deltas = self.networks[1](*features.maps)
        with meter.stage("postprocess"):
            anchors, labels, scores, offsets = self._candidates(logits, deltas, wanted)
            xyxy = clip(features.in_image(self._decode(anchors, offsets)), *features.image)
            visible = np.flatnonzero(has_area(xyxy))  # not wholly in the padding
            best = nms(xyxy[visible], scores[visible], labels[visible], most=self.settings.max_detections)
            return Detections.untracked(xyxy, scores, labels)[visible[best]]

    def _candidates(self, logits: Tensor, deltas: Tensor, wanted: Ints) -> tuple[Ints, Ints, Floats, Floats]:
        """The anchors, classes, scores and deltas of the best pairs of anchor and class."""
        if len(wanted) < logits.shape[1]:
            logits = logits.index_select(1, torch.from_numpy(wanted).to(logits.device))
        # The best pairs lie within the best anchors, and there are far fewer anchors to rank.
        best = logits.amax(dim=1).cpu().numpy().ravel()
        anchors = _highest(best, self._min_logit)
        pairs, offsets = _rows_of(anchors, logits, deltas)
        rows, columns = np.divmod(_highest(pairs.ravel(), self._min_logit), len(wanted))
        scores = 1 / (1 + np.exp(-pairs[rows, columns].astype(np.float64)))
        return anchors[rows], wanted[columns], scores, offsets.take(rows, axis=0).astype(np.float64)

    def _decode(self, anchors: Ints, offsets: Floats) -> Floats:
        """`offsets` are y, x, log height and log width, relative to the anchor."""
        x, y, width, height = self._anchors.take(anchors, axis=1)
        x, y = x + offsets[:, 1] * width, y + offsets[:, 0] * height
        half_width, half_height = (
            np.exp(np.minimum(offsets[:, k], 50)) * side / 2 for k, side in ((3, width), (2, height))
        )
        return np.stack([x - half_width, y - half_height, x + half_width, y + half_height]).T


def _highest(values: np.ndarray, floor: float) -> Ints:
    """The indices of the highest values above `floor`."""
    above = np.flatnonzero(values > floor)
    return above if len(above) <= _CANDIDATES else above[np.argpartition(values[above], -_CANDIDATES)[-_CANDIDATES:]]


def _rows_of(anchors: Ints, *heads: Tensor) -> list[np.ndarray]:
    """From each (9, values, cells) head, (anchors, values). Only those leave the device."""
    shapes, cells = (torch.from_numpy(part).to(heads[0].device) for part in np.divmod(anchors, heads[0].shape[2]))
    return [head[shapes, :, cells].cpu().numpy() for head in heads]
