"""effdet's loss, with anchors matched for a whole batch on its device, and with parts of it left out."""

import torch
from effdet import EfficientDet
from effdet.anchors import Anchors
from effdet.loss import huber_loss, new_focal_loss
from torch import Tensor, nn
from torch.nn.functional import one_hot

from vodbench.training.overlaps import area, intersection, iou

_POSITIVE_IOU = 0.5
_IGNORED_SHARE = 0.5  # of an anchor's area, as the protocols have it for a box


class DetectionLoss(nn.Module):
    anchors: Tensor

    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        config = detector.config
        self.alpha, self.gamma, self.delta = config.alpha, config.gamma, config.delta
        self.box_weight = config.box_loss_weight
        self.register_buffer("anchors", Anchors.from_config(config).boxes[:, [1, 0, 3, 2]], persistent=False)

    def forward(
        self, heads: tuple[list[Tensor], list[Tensor]], boxes: Tensor, labels: Tensor, ignored: Tensor, known: Tensor
    ) -> Tensor:
        """
        boxes, labels: (B, N, 4) and (B, N), padded with -1.
        ignored: (B, R, 4) regions in which a detection is neither right nor wrong, padded likewise.
        known: (B, classes), whether the image's data set labels that class.
        """
        logits, deltas = (
            torch.cat([level.permute(0, 2, 3, 1).reshape(len(level), -1, width) for level in levels], dim=1).float()
            for levels, width in zip(heads, (known.shape[1], 4), strict=True)
        )
        with torch.autocast(logits.device.type, enabled=False):
            positive, matches = self._match(boxes.detach(), labels)
            targets = one_hot(labels.clamp(min=0).gather(1, matches), known.shape[1]) * positive[..., None]
            in_regions = intersection(self.anchors[:, None], ignored[:, None]).sum(dim=2)
            covered = in_regions >= _IGNORED_SHARE * area(self.anchors)
            counted = (positive | ~covered)[..., None] & known[:, None]
            positives = positive.sum() + 1.0
            class_loss = new_focal_loss(logits, targets, self.alpha, self.gamma, positives, label_smoothing=0.0)

            images, anchors = positive.nonzero(as_tuple=True)
            offsets = _encode(boxes[images, matches[images, anchors]], self.anchors[anchors])
            box_loss = huber_loss(deltas[images, anchors], offsets, self.delta, size_average=False) / (4 * positives)
            return (class_loss * counted).sum() + self.box_weight * box_loss

    def _match(self, boxes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, anchors): whether each anchor has a box, and which. Every box also takes its best anchor."""
        overlap = iou(self.anchors[:, None], boxes[:, None])  # (B, anchors, N)
        best, matches = overlap.max(dim=2)
        images, rows = (labels >= 0).nonzero(as_tuple=True)
        taken = overlap.argmax(dim=1)[images, rows]
        best[images, taken], matches[images, taken] = 1.0, rows
        return best >= _POSITIVE_IOU, matches


def _encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    """y, x, log height and log width, relative to the anchor."""
    sides, anchor_sides = boxes[:, 2:] - boxes[:, :2], anchors[:, 2:] - anchors[:, :2]
    shift = (boxes[:, :2] + sides / 2 - anchors[:, :2] - anchor_sides / 2) / anchor_sides
    return torch.cat([shift.flip(1), (sides / anchor_sides).log().flip(1)], dim=1)
