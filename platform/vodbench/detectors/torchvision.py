"""torchvision's Faster R-CNN, on a ResNet with a feature pyramid."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import FrozenBatchNorm2d

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.detections import Detections
from vodbench.detectors.base import Features
from vodbench.detectors.coco import class_names, download_coco_weights
from vodbench.detectors.kinds import TorchvisionSettings
from vodbench.detectors.model import SplitModel
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.pixels import as_tensor, fitted_size
from vodbench.network.wrapper import Network
from vodbench.weights import fill, load_weights, provenance_of

_CLASS_LAYER = "roi_heads.box_predictor.cls_score.bias"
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


class FasterRcnnModel(SplitModel):
    """Its three networks are wrapped apart, since the last one's cost follows the number of proposals."""

    def __init__(self, settings: TorchvisionSettings, device: Device) -> None:
        super().__init__(settings, device)
        self.settings, from_coco = settings, settings.weights == "coco"
        if from_coco and "resnet50" not in settings.model:
            raise BadInput(f"torchvision has no COCO weights for {settings.model}; give 'weights'")
        path = (
            download_coco_weights(FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url) if from_coco else Path(settings.weights)
        )
        state, card = load_weights(path)
        if _CLASS_LAYER not in state:
            raise BadInput(f"{path}: not the weights of a Faster R-CNN")
        count = len(state[_CLASS_LAYER]) - 1  # less the background
        self.classes, self.provenance = class_names(path, count, settings.class_names), provenance_of(path, card)
        backbone = resnet_fpn_backbone(backbone_name=settings.model.split("_")[1], weights=None)
        self.detector = FasterRCNN(
            backbone, count + 1, box_score_thresh=settings.min_score, box_detections_per_img=settings.max_detections
        ).eval()
        fill(self.detector, state, f"{path}: not weights of {settings.model}")
        for layer in self.detector.modules():
            if from_coco and isinstance(layer, FrozenBatchNorm2d):
                layer.eps = 0.0  # as those weights were trained

    def build_networks(self) -> Sequence[Network]:
        rois = self.detector.roi_heads
        return (
            self.wrap(_Pyramid(self.detector.backbone), "backbone"),
            self.wrap(_ProposalHead(self.detector.rpn.head), "heads"),
            self.wrap(nn.Sequential(rois.box_head, rois.box_predictor), "heads"),
        )

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        standard = (1333, 800) if width >= height else (800, 1333)
        return fitted_size(width, height, self.settings.size or standard)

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
            logits, deltas = self.networks[2](pooled)
            (xyxy,), (scores,), (labels,) = rois.postprocess_detections(logits, deltas, proposals, sizes)
            return Detections.untracked(
                features.in_image(xyxy.cpu().double().numpy()), scores.cpu().double().numpy(), labels.cpu().numpy() - 1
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
