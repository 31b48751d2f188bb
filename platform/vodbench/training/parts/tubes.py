"""Trains the tube classifier as a Temporal Segment Network: on the mean logits of a few crops of each tube."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from vodbench.arrays import Floats, Ints
from vodbench.boxes import around, centres, iou, iou_matrix, sides
from vodbench.detections import NO_TRACK
from vodbench.hardware import Device
from vodbench.methods.rescoring.classifier import ClassifierName, TubeClassifier
from vodbench.settings import Fraction
from vodbench.training.augment import jittered, recolour
from vodbench.training.material import Clip, Material
from vodbench.training.part import Batch, Part, Step
from vodbench.weights import State

_VALIDATION_SAMPLES = 100
_UNSURE = -1  # a tube that is neither on an object nor clear of all


class TubesStep(Step):
    train: Literal["tubes"]
    network: ClassifierName = "thin"
    imagenet: bool = False  # start a ResNet from ImageNet's weights
    segments: int = Field(default=3, ge=1)
    max_gap: int = Field(default=30, ge=1)  # frames that a tube spans
    objects: int = Field(default=8, ge=2)  # tubes from each few frames; half are made to be false
    colour: Fraction = 0.3

    def build(self, material: Material) -> Part:
        return ClassifierPart(self, material)


class _WithLoss(nn.Module):
    def __init__(self, classifier: TubeClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def logits(self, crops: Tensor) -> Tensor:
        """(tubes, segments, S, S, 3) to (tubes, classes + 1)."""
        return self.classifier(crops.flatten(0, 1))[0].unflatten(0, crops.shape[:2]).mean(dim=1)

    def forward(self, batch: Batch) -> Tensor:
        labels = batch["labels"].flatten()
        loss = cross_entropy(self.logits(batch["crops"].flatten(0, 1)), labels, ignore_index=_UNSURE, reduction="sum")
        return loss / (labels != _UNSURE).sum().clamp(min=1)


class ClassifierPart(Part):
    has_slow_samples = True

    def __init__(self, step: TubesStep, material: Material) -> None:
        self._step, self._material, self.classes = step, material, material.classes
        self._frames = _with_labels(step.frames_of(material))
        self._classifier = TubeClassifier(step.network, self.classes, step.imagenet)
        self.sample_count, self.architecture = len(self._frames), {"network": step.network}
        self.module = self._with_loss = _WithLoss(self._classifier)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        return self._tubes_at(*self._frames[index], rng)

    def _tubes_at(self, clip: Clip, frame: int, rng: np.random.Generator) -> Batch:
        step, truth = self._step, clip.video.labels.in_frame(frame)
        rows = np.resize(rng.permutation(len(truth)), step.objects)
        # A false tube follows an object at a distance, or has the wrong size.
        error = np.where(np.arange(step.objects) % 2, rng.uniform(0.2, 2, step.objects), 0.04)[:, None]
        shift = rng.normal(0, error, (step.objects, 2))
        growth = rng.lognormal(0, error.clip(max=0.5), (step.objects, 2))
        stop = min(frame + step.max_gap + 1, clip.stop)
        crops, fits, clear = [], [], []
        for part in np.array_split(np.arange(frame, stop), step.segments):
            at = int(rng.choice(part)) if len(part) else frame
            labels = clip.video.labels.in_frame(at)
            own = _same_tracks(truth.tracks[rows], truth.xyxy[rows], labels.tracks, labels.xyxy)
            xyxy = jittered(around(centres(own) + shift * sides(own), sides(own) * growth), 0.03, rng)
            others = np.concatenate([labels.xyxy, own])
            fits.append(iou(xyxy, own) * (iou_matrix(own, labels.xyxy) > 0.99).any(axis=1))
            clear.append(iou_matrix(xyxy, others).max(axis=1) < 0.4)
            cut = self._classifier.crops(clip.video.frame(at).pixels, xyxy)
            crops.append(np.stack([recolour(crop, step.colour, rng)[:, :: rng.choice([-1, 1])] for crop in cut]))
        names = np.array([self.classes.index(name) for name in clip.dataset.classes])
        false = np.where(np.all(clear, axis=0), len(self.classes), _UNSURE)
        wanted = np.where(np.mean(fits, axis=0) >= 0.6, names[truth.labels[rows]], false)
        return {"crops": torch.from_numpy(np.stack(crops, axis=1)), "labels": torch.from_numpy(wanted)}

    def validate(self, device: Device) -> dict[str, float | None]:
        clips, rng, right = self._material.validation, np.random.default_rng(0), []
        most = max(1, _VALIDATION_SAMPLES // max(len(clips), 1))
        self._classifier.eval()
        with torch.no_grad():
            for clip, frame in _with_labels([(c, f) for c in clips for f in c.frames(most=most).tolist()]):
                tubes = self._tubes_at(clip, frame, rng)
                found = self._with_loss.logits(tubes["crops"].to(device.torch_name)).argmax(dim=1).cpu()
                right += (found == tubes["labels"])[tubes["labels"] != _UNSURE].tolist()
        self._classifier.train()
        return {"tubes classified rightly": float(np.mean(right)) if right else None}

    def state(self) -> State:
        return self._classifier.state_dict()


def _with_labels(frames: list[tuple[Clip, int]]) -> list[tuple[Clip, int]]:
    return [(clip, frame) for clip, frame in frames if len(clip.video.labels.in_frame(frame))]


def _same_tracks(tracks: Ints, xyxy: Floats, later_tracks: Ints, later_xyxy: Floats) -> Floats:
    """Each track's later box, or its own where it has none."""
    moved = xyxy.copy()
    rows, later = np.nonzero((tracks[:, None] == later_tracks) & (tracks[:, None] != NO_TRACK))
    moved[rows] = later_xyxy[later]
    return moved
