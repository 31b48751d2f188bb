"""Fine-tunes EfficientDet on single frames."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from effdet import EfficientDet
from pydantic import Field
from torch import Tensor, nn

from vodbench.classes import ClassMap
from vodbench.detectors.efficientdet.architecture import (
    ANCHORS_PER_CELL,
    CLASS_LAYER,
    Architecture,
    Checkpoint,
    read_checkpoint,
)
from vodbench.detectors.efficientdet.model import EfficientDetModel, Normalise
from vodbench.detectors.kinds import EfficientDetName, EfficientDetSettings, WeightsSource
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.backbones import imagenet_download
from vodbench.provenance import Provenance
from vodbench.settings import Size
from vodbench.training.augment import Augmentation
from vodbench.training.detection_loss import DetectionLoss
from vodbench.training.material import Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.training.validation import Detect, detector_ap, plainly
from vodbench.training.views import Viewer
from vodbench.weights import State


class EfficientDetStep(Step):
    train: Literal["efficientdet"]
    model: EfficientDetName | None = None
    weights: WeightsSource = "coco"
    size: Size | None = None
    crop: Size | None = None
    anchor_scale: float | None = Field(default=None, gt=0)
    augment: Augmentation = Augmentation()

    def build(self, material: Material) -> Part:
        return DetectorPart(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.weights)


class _WithLoss(nn.Module):
    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        self.normalise, self.detector, self.loss = Normalise(), detector, DetectionLoss(detector)

    def forward(self, batch: Batch) -> Tensor:
        heads = self.detector(self.normalise(batch["pixels"].contiguous(memory_format=torch.channels_last)))
        return self.loss(heads, batch["boxes"], batch["labels"], batch["ignored"], batch["known"])


class DetectorPart(Part):
    def __init__(self, step: EfficientDetStep, material: Material) -> None:
        self._material, self._frames = material, step.frames_of(material)
        self.classes, self.sample_count = material.classes, len(self._frames)
        start = None if step.weights == "imagenet" else read_checkpoint(step.weights, step.model)
        if start is None and step.model is None:
            raise BadInput("needs a 'model', from d0 to d7")
        base = start.architecture if start else Architecture.standard(step.model or "d0")
        self.tested = base.model_copy(update=step.model_dump(include={"size", "anchor_scale"}, exclude_none=True))
        trained = self.tested.model_copy(update={"size": step.crop or self.tested.size})
        self.viewer = Viewer(self.classes, step.augment, self.tested.size, trained.canvas)
        self.architecture = self.tested.model_dump()
        if start is None:
            detector = _from_imagenet(trained, len(self.classes))
        else:
            detector = _from_checkpoint(start, trained, self.classes)
            self.inherited = start.provenance.trained_on
        for layer in detector.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.05  # effdet's 0.01 leaves the statistics of a short training far behind
        self.module = _WithLoss(detector)
        self.network = detector

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        return self.viewer.view(*self._frames[index], rng)

    def validate(self, device: Device, detect: Detect = plainly) -> dict[str, float | None]:
        detector = self.tested.build(len(self.classes))
        detector.load_state_dict(self.state())
        settings = EfficientDetSettings(backend="torch")  # compiling would outlast a short validation
        model = EfficientDetModel(detector, self.tested, self.classes, Provenance(), settings, device)
        return detector_ap(model, self._material.validation, detect)

    def state(self) -> State:
        return self.network.state_dict()


def _from_imagenet(architecture: Architecture, class_count: int) -> EfficientDet:
    with imagenet_download():
        return architecture.build(class_count, pretrained_backbone=True)


def _from_checkpoint(start: Checkpoint, architecture: Architecture, classes: Sequence[str]) -> EfficientDet:
    """Keeps all but the last layer of the class head. There, a class starts from the first that maps to it."""
    state = start.build(architecture).state_dict()
    detector = architecture.build(len(classes))
    targets = ClassMap.between(start.classes or (), classes).targets.tolist()
    for name in (f"{CLASS_LAYER}.weight", f"{CLASS_LAYER}.bias"):
        old, new = (weights[name].unflatten(0, (ANCHORS_PER_CELL, -1)) for weights in (state, detector.state_dict()))
        for label in set(targets) & set(range(len(classes))):
            new[:, label] = old[:, targets.index(label)]
        state[name] = new.flatten(0, 1)
    detector.load_state_dict(state)
    return detector
