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
from vodbench.detectors.efficientdet.architecture import ANCHORS_PER_CELL, Architecture, read_checkpoint
from vodbench.detectors.efficientdet.rewrite import rewrite
from vodbench.detectors.kinds import EfficientDetSettings
from vodbench.detectors.model import Model
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.pixels import fitted_size, resize
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance

PADDING_COLOUR = tuple(round(255 * mean) for mean in IMAGENET_DEFAULT_MEAN)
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


class _FromPixels(nn.Module):
    """(1, 3, H, W) to logits (9, classes, cells) and deltas (9, 4, cells), an order that needs no transposing."""

    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        self.normalise, self.detector = Normalise(), detector

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        heads = self.detector(self.normalise(pixels))
        joined = (torch.cat([level.flatten(2) for level in levels], dim=2) for levels in heads)
        return tuple(head.reshape(ANCHORS_PER_CELL, -1, head.shape[2]) for head in joined)


class EfficientDetModel(Model):
    def __init__(
        self,
        detector: EfficientDet,
        architecture: Architecture,
        classes: Sequence[str] | None,
        provenance: Provenance,
        settings: EfficientDetSettings,
        device: Device,
    ) -> None:
        super().__init__(device)
        self.detector, self.architecture, self.settings = detector, architecture, settings
        self.classes, self.provenance = classes, provenance
        yxyx = Anchors.from_config(detector.config).boxes.double().numpy()
        anchors = yxyx[:, [1, 0, 3, 2]].reshape(-1, ANCHORS_PER_CELL, 4).swapaxes(0, 1).reshape(-1, 4)
        self._anchor_centres, self._anchor_sides = centres(anchors), sides(anchors)
        self._min_logit = float(torch.tensor(settings.min_score).logit())

    @classmethod
    def load(cls, settings: EfficientDetSettings, device: Device) -> Self:
        checkpoint = read_checkpoint(settings.weights, settings.model)
        classes, count = settings.class_names or checkpoint.classes, checkpoint.class_count
        if count != (len(classes) if classes else 1):
            raise BadInput(f"{checkpoint.path}: has {count} classes; name them in order in 'class_names'")
        architecture = checkpoint.architecture
        architecture = architecture.model_copy(update={"size": settings.size or architecture.size})
        return cls(checkpoint.build(architecture), architecture, classes, checkpoint.provenance, settings, device)

    def build_network(self) -> Network:
        precision, backend = self.settings.precision, self.settings.backend_on(self.device.gpu)
        return Network(_FromPixels(self.detector), "detector", self.device, precision, backend, rewrite)

    def predict(self, image: Image, wanted: Ints) -> Detections:
        with meter.stage("preprocess"):
            canvas, scales = self._letterbox(image)
        logits, deltas = self.network(canvas)
        with meter.stage("postprocess"):
            anchors, labels, scores, offsets = self._candidates(logits, deltas, wanted)
            xyxy = clip(self._decode(anchors, offsets) / np.tile(scales, 2), image.shape[1], image.shape[0])
            visible = np.flatnonzero(has_area(xyxy))  # not wholly in the padding
            best = nms(xyxy[visible], scores[visible], labels[visible], most=self.settings.max_detections)
            return Detections.untracked(xyxy, scores, labels)[visible[best]]

    def _letterbox(self, image: Image) -> tuple[Tensor, Floats]:
        """Scales the image to fit and pastes it top left. Returns the canvas and the scales of x and y."""
        width, height = fitted_size(image.shape[1], image.shape[0], self.architecture.size)
        device = self.device.torch_name
        canvas = torch.empty((1, 3, *self.architecture.canvas[::-1]), device=device)
        for channel, value in enumerate(PADDING_COLOUR):
            canvas[0, channel].fill_(value)
        canvas[0, :, :height, :width] = resize(image, width, height, device)
        return canvas, np.array([width / image.shape[1], height / image.shape[0]])

    def _candidates(self, logits: Tensor, deltas: Tensor, wanted: Ints) -> tuple[Ints, Ints, Floats, Floats]:
        """The anchors, classes, scores and deltas of the best pairs of anchor and class."""
        if len(wanted) < logits.shape[1]:
            logits = logits.index_select(1, torch.from_numpy(wanted).to(logits.device))
        # The best pairs lie within the best anchors, and there are far fewer anchors to rank.
        best = logits.amax(dim=1).flatten()
        anchors = (best > self._min_logit).nonzero()[:, 0]
        if len(anchors) > _CANDIDATES:
            anchors = anchors[best[anchors].topk(_CANDIDATES, sorted=False).indices].sort().values
        shapes, cells = anchors // logits.shape[2], anchors % logits.shape[2]
        pairs, offsets = (head[shapes, :, cells].cpu().numpy() for head in (logits, deltas))
        chosen = np.flatnonzero(pairs > self._min_logit)
        if len(chosen) > _CANDIDATES:
            chosen = np.sort(chosen[np.argpartition(pairs.flat[chosen], -_CANDIDATES)[-_CANDIDATES:]])
        rows, columns = np.divmod(chosen, len(wanted))
        scores = 1 / (1 + np.exp(-pairs[rows, columns].astype(np.float64)))
        return anchors.cpu().numpy()[rows], wanted[columns], scores, offsets[rows].astype(np.float64)

    def _decode(self, anchors: Ints, offsets: Floats) -> Floats:
        """`offsets` are y, x, log height and log width, relative to the anchor."""
        anchor_sides = self._anchor_sides[anchors]
        centre = self._anchor_centres[anchors] + offsets[:, 1::-1] * anchor_sides
        half = np.exp(np.minimum(offsets[:, :1:-1], 50)) * anchor_sides / 2
        return np.concatenate([centre - half, centre + half], axis=1)
