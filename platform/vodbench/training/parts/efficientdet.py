"""Fine-tunes EfficientDet on single frames."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from effdet import EfficientDet
from pydantic import Field
from torch import Tensor, nn

from vodbench.arrays import Floats
from vodbench.boxes import area, clip, sides
from vodbench.classes import ClassMap
from vodbench.detectors.efficientdet.architecture import (
    ANCHORS_PER_CELL,
    CLASS_LAYER,
    Architecture,
    Checkpoint,
    read_checkpoint,
)
from vodbench.detectors.efficientdet.model import PADDING_COLOUR, EfficientDetModel, Normalise
from vodbench.detectors.kinds import EfficientDetName, EfficientDetSettings, WeightsSource
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.provenance import Provenance
from vodbench.settings import Size
from vodbench.training.augment import Augmentation, augment
from vodbench.training.detection_loss import DetectionLoss
from vodbench.training.material import Clip, Material
from vodbench.training.part import Batch, Part, Step
from vodbench.training.validation import Results, validation_ap
from vodbench.weights import State

_VALIDATION_FRAMES = 500
_LEAST_VISIBLE = 0.4  # a box that a crop leaves less of is ignored, not learnt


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
        return [self.weights] if Path(self.weights).is_absolute() else []


class _WithLoss(nn.Module):
    def __init__(self, detector: EfficientDet) -> None:
        super().__init__()
        self.normalise, self.detector, self.loss = Normalise(), detector, DetectionLoss(detector)

    def forward(self, batch: Batch) -> Tensor:
        heads = self.detector(self.normalise(batch["pixels"].contiguous(memory_format=torch.channels_last)))
        return self.loss(heads, batch["boxes"], batch["labels"], batch["ignored"], batch["known"])


class DetectorPart(Part):
    def __init__(self, step: EfficientDetStep, material: Material) -> None:
        self._step, self._material, self._frames = step, material, step.frames_of(material)
        self.classes, self.sample_count = material.classes, len(self._frames)
        start = None if step.weights == "imagenet" else read_checkpoint(step.weights, step.model)
        if start is None and step.model is None:
            raise BadInput("needs a 'model', from d0 to d7")
        base = start.architecture if start else Architecture.standard(step.model or "d0")
        self._tested = base.model_copy(update=step.model_dump(include={"size", "anchor_scale"}, exclude_none=True))
        self._trained = self._tested.model_copy(update={"size": step.crop or self._tested.size})
        self.architecture = self._tested.model_dump()
        if start is None:
            detector = _from_imagenet(self._trained, len(self.classes))
        else:
            detector = _from_checkpoint(start, self._trained, self.classes)
            self.inherited = start.provenance.trained_on
        for layer in detector.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.05  # effdet's 0.01 leaves the statistics of a short training far behind
        self.module = _WithLoss(detector)
        self._detector = detector

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        source, frame = self._material.training[self._frames[index][0]], self._frames[index][1]
        video, truth = source.video, source.video.labels.in_frame(frame)
        unscored = video.unscored.in_frame(frame)
        regions = np.concatenate([video.ignored_regions, unscored.xyxy[unscored.labels == 1]])
        everything = clip(np.concatenate([truth.xyxy, regions]), video.width, video.height)
        sizes = self._tested.size, self._trained.canvas
        view = augment(video.frame(frame).pixels, everything, self._step.augment, *sizes, PADDING_COLOUR, rng)

        visible = clip(view.xyxy, *view.extent)
        learnt = (area(visible) >= _LEAST_VISIBLE * area(view.xyxy)) & (sides(visible) >= 1).all(axis=1)
        learnt[len(truth) :] = False
        own_classes = np.array([self.classes.index(name) for name in source.dataset.classes])
        return {
            "pixels": view.pixels,
            "boxes": _with_padding_row(visible[learnt]),
            "labels": torch.from_numpy(np.append(own_classes[truth.labels[learnt[: len(truth)]]], -1)),
            "ignored": _with_padding_row(visible[~learnt & (area(visible) > 0)]),
            "known": torch.from_numpy(np.isin(np.arange(len(self.classes)), own_classes)),
        }

    def validate(self, device: Device) -> dict[str, float | None]:
        detector = self._tested.build(len(self.classes))
        detector.load_state_dict(self.state())
        settings = EfficientDetSettings(backend="torch")  # compiling would outlast a short validation
        model = EfficientDetModel(detector, self._tested, self.classes, Provenance(), settings, device)
        clips = self._material.validation

        def predict(held_out: Clip) -> Results:
            detect = ModelDetector(model, held_out.dataset.classes).detect
            frames = held_out.frames(most=max(1, _VALIDATION_FRAMES // len(clips)))
            return frames, [detect(held_out.video.frame(index)) for index in frames.tolist()]

        with device.in_use():
            return validation_ap(clips, predict)

    def state(self) -> State:
        return self._detector.state_dict()


def _with_padding_row(xyxy: Floats) -> Tensor:
    """So that a batch without boxes still has a box to take the best of."""
    return torch.from_numpy(np.concatenate([xyxy, np.full((1, 4), -1.0)])).float()


def _from_imagenet(architecture: Architecture, class_count: int) -> EfficientDet:
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier's weights go unused
    try:
        return architecture.build(class_count, pretrained_backbone=True)
    except (OSError, RuntimeError) as error:
        raise BadInput(f"cannot download the backbone's ImageNet weights: {error}") from error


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
