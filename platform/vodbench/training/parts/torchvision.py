"""Trains Faster R-CNN on single frames, with torchvision's own losses."""

import copy
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor
from torchvision.models.detection.image_list import ImageList

from vodbench.classes import ClassMap
from vodbench.detectors.kinds import FasterRcnnName, TorchvisionSettings, WeightsSource
from vodbench.detectors.torchvision import DEFAULT_MODEL, FasterRcnn, FasterRcnnModel, build_faster_rcnn
from vodbench.hardware import Device
from vodbench.network.backbones import resnet
from vodbench.network.pixels import PADDING_COLOUR, rounded_up
from vodbench.provenance import Provenance
from vodbench.settings import Size
from vodbench.training.augment import Augmentation
from vodbench.training.material import Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.training.validation import detector_ap
from vodbench.training.views import Viewer
from vodbench.weights import State, fill

_STRIDE = 32


class TorchvisionStep(Step):
    train: Literal["torchvision"]
    model: FasterRcnnName | None = None
    weights: WeightsSource = "imagenet"
    size: Size = (1000, 600)
    augment: Augmentation = Augmentation(scale=(1.0, 1.0))

    def build(self, material: Material) -> Part:
        return FasterRcnnPart(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.weights)


class _WithLoss(nn.Module):
    def __init__(self, network: FasterRCNN) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Tensor:
        network, sizes = self.network, [(height, width) for width, height in batch["extent"].tolist()]
        targets = [
            {"boxes": boxes[labels >= 0], "labels": labels[labels >= 0] + 1}
            for boxes, labels in zip(batch["boxes"], batch["labels"], strict=True)
        ]
        images = ImageList(network.transform.normalize(batch["pixels"] / 255), sizes)
        maps = network.backbone(images.tensors)
        proposals, proposal_losses = network.rpn(images, maps, targets)
        box_losses = network.roi_heads(maps, proposals, sizes, targets)[1]
        return torch.stack([*proposal_losses.values(), *box_losses.values()]).sum()


class FasterRcnnPart(Part):
    def __init__(self, step: TorchvisionStep, material: Material) -> None:
        self._material, self._frames, self.classes = material, step.frames_of(material), material.classes
        start = _from_imagenet(step, self.classes) if step.weights == "imagenet" else _from_weights(step, self.classes)
        self._loaded = replace(start, size=step.size, classes=self.classes)
        self._viewer = Viewer(self.classes, step.augment, step.size, rounded_up(step.size, _STRIDE))
        self.sample_count = len(self._frames)
        self.architecture = {"model": start.model, "size": step.size, "eps": start.network.backbone.body.bn1.eps}
        self.inherited, self.module = start.provenance.trained_on, _WithLoss(start.network)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        """torchvision's losses cannot ignore a region, so it is painted over, less the objects in it."""
        view = self._viewer.view(*self._frames[index], rng)
        hidden = torch.zeros(view["pixels"].shape[1:], dtype=torch.bool)
        for key in ("ignored", "boxes"):
            for left, top, right, bottom in view[key][:-1].round().long().tolist():
                hidden[top:bottom, left:right] = key == "ignored"
        paint = torch.tensor(PADDING_COLOUR).byte()[:, None, None]
        return view | {"pixels": torch.where(hidden, paint, view["pixels"])}

    def validate(self, device: Device) -> dict[str, float | None]:
        twin = replace(self._loaded, network=copy.deepcopy(self._loaded.network))
        settings = TorchvisionSettings(backend="torch")  # compiling would outlast a short validation
        return detector_ap(FasterRcnnModel(twin, settings, device), self._material.validation)

    def state(self) -> State:
        return self._loaded.network.state_dict()


def _from_imagenet(step: TorchvisionStep, classes: tuple[str, ...]) -> FasterRcnn:
    model = step.model or DEFAULT_MODEL
    network, state = build_faster_rcnn(model, len(classes)), resnet(model.split("_")[1], pretrained=True).state_dict()
    fill(network.backbone.body, {k: v for k, v in state.items() if "num_batches" not in k}, "not a ResNet")
    return FasterRcnn(network, model, None, classes, Provenance())


def _from_weights(step: TorchvisionStep, classes: tuple[str, ...]) -> FasterRcnn:
    """In the last layers, a class starts from the first of the old ones that maps to it."""
    start = FasterRcnn.read(step.weights, step.model)
    old = start.network.roi_heads.box_predictor
    new = start.network.roi_heads.box_predictor = FastRCNNPredictor(old.cls_score.in_features, len(classes) + 1)
    targets = [0, *(t + 1 if t >= 0 else t for t in ClassMap.between(start.classes or (), classes).targets.tolist())]
    for name, weights in new.state_dict().items():
        rows = 4 if name.startswith("bbox_pred") else 1  # for each class
        by_class, old_by_class = (layer.unflatten(0, (-1, rows)) for layer in (weights, old.state_dict()[name]))
        for label in set(targets) & set(range(len(classes) + 1)):
            by_class[label] = old_by_class[targets.index(label)]
    return start
