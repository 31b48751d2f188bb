"""torchvision's Faster R-CNN, on a ResNet with a feature pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import FrozenBatchNorm2d

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.boxes import clip, nms, sides
from vodbench.detections import Detections
from vodbench.detectors.base import Features
from vodbench.detectors.coco import class_names, download_coco_weights
from vodbench.detectors.kinds import TorchvisionSettings
from vodbench.detectors.model import SplitModel
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.pixels import as_tensor, fitted_size
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance
from vodbench.weights import fill, load_weights, provenance_of

DEFAULT_MODEL = "fasterrcnn_resnet50_fpn"
CLASS_LAYER = "roi_heads.box_predictor.cls_score.bias"
_LEAST_SIDE = 0.01  # as in torchvision
_LEVELS = ("0", "1", "2", "3", "pool")


class _Pyramid(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.backbone(pixels).values())


class _ProposalHead(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, *maps: Tensor) -> tuple[Tensor, ...]:
        objectness, deltas = self.head(list(maps))
        return (*objectness, *deltas)


@dataclass(frozen=True, eq=False)
class FasterRcnn:
    """A network with what its weights say of it."""

    network: FasterRCNN
    model: str
    size: tuple[int, int] | None
    classes: Sequence[str] | None
    provenance: Provenance

    @classmethod
    def read(cls, weights: str, model: str | None, given_names: Sequence[str] | None = None) -> Self:
        """`weights` is `coco` or a file. Only a file of ours says which model it is."""
        if weights == "imagenet":
            raise BadInput("'weights: imagenet' leaves the heads random, so it can only start a training")
        if weights == "coco" and model not in (None, DEFAULT_MODEL):
            raise BadInput(f"torchvision has no COCO weights for {model}; give 'weights'")
        path = download_coco_weights(FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url) if weights == "coco" else weights
        state, card = load_weights(path)
        if CLASS_LAYER not in state:
            raise BadInput(f"{path}: not the weights of a Faster R-CNN")
        described, count = card.architecture if card else {}, len(state[CLASS_LAYER]) - 1  # less the background
        name = model or described.get("model", DEFAULT_MODEL)
        network = build_faster_rcnn(name, count)
        fill(network, state, f"{path}: not weights of {name}")
        for layer in network.modules():
            if isinstance(layer, FrozenBatchNorm2d):  # COCO's weights were trained with no epsilon
                layer.eps = 0.0 if weights == "coco" else described.get("eps", layer.eps)
        names = class_names(path, count, given_names or (card.classes if card else None))
        return cls(network, name, described.get("size"), names, provenance_of(path))


def build_faster_rcnn(model: str, class_count: int) -> FasterRCNN:
    """Its five levels and three shapes make the paper's 15 anchors."""
    return FasterRCNN(resnet_fpn_backbone(backbone_name=model.split("_")[1], weights=None), class_count + 1)


class FasterRcnnModel(SplitModel):
    """Its three networks are wrapped apart, since the last one's cost follows the number of proposals."""

    def __init__(self, loaded: FasterRcnn, settings: TorchvisionSettings, device: Device) -> None:
        super().__init__(settings, device)
        self.detector, self.classes, self.provenance = loaded.network.eval(), loaded.classes, loaded.provenance
        self._settings, self._size = settings, settings.size or loaded.size

    def build_networks(self) -> Sequence[Network]:
        rois = self.detector.roi_heads
        return (
            self.wrap(_Pyramid(self.detector.backbone), "backbone"),
            self.wrap(_ProposalHead(self.detector.rpn.head), "heads"),
            self.wrap(nn.Sequential(rois.box_head, rois.box_predictor), "heads"),
        )

    @cached_property
    def _box_head_for_fewer(self) -> Network:
        """Nearly every frame has the most proposals allowed. Any other number would be compiled anew."""
        return Network(self.networks[2].module, "heads", self.device, self._settings.precision)

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        standard = (1333, 800) if width >= height else (800, 1333)
        return fitted_size(width, height, self._size or standard)

    def features(self, image: Image) -> Features:
        size = image.shape[1], image.shape[0]
        picture, transform = self.input_size(*size), self.detector.transform
        with meter.stage("preprocess"):
            pixels = transform.normalize(as_tensor(image).to(self.device.torch_name) / 255)
            pixels = nn.functional.interpolate(pixels[None], picture[::-1], mode="bilinear")  # as torchvision does
            canvas = transform.batch_images(list(pixels))
        return Features(self.networks[0](canvas), size, picture, (canvas.shape[3], canvas.shape[2]))

    @torch.no_grad()
    def heads(self, features: Features, wanted: Ints) -> Detections:
        rois, sizes = self.detector.roi_heads, [features.picture[::-1]]
        with meter.stage("postprocess"):
            proposals = self._proposals(features)
            pooled = rois.box_roi_pool(dict(zip(_LEVELS, features.maps, strict=True)), proposals, sizes)
            is_full = len(pooled) == self.detector.rpn.post_nms_top_n()
            logits, deltas = (self.networks[2] if is_full else self._box_head_for_fewer)(pooled)
            found = self._candidates(proposals[0], logits, deltas, wanted)
            xyxy = clip(found.xyxy, *features.picture)
            found = replace(found, xyxy=features.in_image(xyxy))[sides(xyxy).min(axis=1) >= _LEAST_SIDE]
            return found[nms(found.xyxy, found.scores, found.labels, rois.nms_thresh, self._settings.max_detections)]

    def _candidates(self, proposals: Tensor, logits: Tensor, deltas: Tensor, wanted: Ints) -> Detections:
        """Each proposal as each wanted class, on the canvas. The network's class 0 is the background."""
        classes = torch.from_numpy(wanted + 1).to(logits.device)
        scores = logits.softmax(dim=1)[:, classes]
        rows, columns = (scores > self._settings.min_score).nonzero(as_tuple=True)
        offsets = deltas.unflatten(1, (-1, 4))[rows, classes[columns]]
        xyxy = self.detector.roi_heads.box_coder.decode_single(offsets, proposals[rows])
        return Detections.untracked(
            xyxy.cpu().double().numpy(), scores[rows, columns].cpu().double().numpy(), wanted[columns.cpu().numpy()]
        )

    def _proposals(self, features: Features) -> list[Tensor]:
        rpn, sizes = self.detector.rpn, [features.picture[::-1]]
        outputs = list(self.networks[1](*features.maps))
        by_level = outputs[: len(_LEVELS)], outputs[len(_LEVELS) :]
        canvas = ImageList(torch.empty(1, 0, *features.canvas[::-1]), sizes)  # only its size is read
        anchors = rpn.anchor_generator(canvas, list(features.maps))
        objectness, deltas = concat_box_prediction_layers(*by_level)
        boxes = rpn.box_coder.decode(deltas, anchors).view(1, -1, 4)
        return rpn.filter_proposals(boxes, objectness, sizes, [level.numel() for level in by_level[0]])[0]
