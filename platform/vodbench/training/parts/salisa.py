"""Trains SALISA's sampler: alone, to follow the attention sampler, or end to end with a detector."""

from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import grid_sample, interpolate, pad

from vodbench.arrays import Floats
from vodbench.boxes import around, centres, clip, has_area, sides
from vodbench.detections import Detections
from vodbench.detectors.kinds import WeightsSource
from vodbench.detectors.model import ModelDetector
from vodbench.footage import Video
from vodbench.hardware import Device
from vodbench.methods.salisa import Salisa
from vodbench.methods.salisa.attention import DEFAULT_FLOOR, Floor, attention_field
from vodbench.methods.salisa.field import FIELD_CELLS, identity_grid, jacobian, warp_pixels, warped_boxes
from vodbench.methods.salisa.saliency import saliency_map
from vodbench.methods.salisa.sampler import Sampler, load_sampler
from vodbench.methods.salisa.warp import WORKING_SCALE
from vodbench.network.pixels import PADDING_COLOUR
from vodbench.settings import Fraction, PathSetting
from vodbench.training.augment import Augmentation, jittered
from vodbench.training.material import Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.training.parts.efficientdet import DetectorPart, EfficientDetStep
from vodbench.weights import State, load_part

_BACKGROUND_WEIGHT = 0.1  # beside the saliency map's own 1 and 0.5
_VALIDATION_MAPS = 256


class SalisaStep(Step):
    train: Literal["salisa"]
    weights: PathSetting | None = None  # a sampler to start from
    detector: WeightsSource | None = None  # an EfficientDet to train together with it
    alpha: Fraction = 0.005
    floor: Floor = DEFAULT_FLOOR  # of the teacher
    regularisation: float = Field(default=100.0, ge=0)
    sampler_lr_scale: Fraction = 0.01  # end to end; at the detector's rate, the detection loss folds the warp
    augment: Augmentation = Augmentation()

    def build(self, material: Material) -> Part:
        return EndToEnd(self, material) if self.detector else SamplerAlone(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.weights, self.detector)

    @property
    def reads_images(self) -> bool:
        return self.detector is not None


class _Regularised(nn.Module):
    def __init__(self, sampler: Sampler, weight: float) -> None:
        super().__init__()
        self.sampler, self.weight = sampler, weight

    def forward(self, batch: Batch) -> Tensor:
        return self.weight * regularisation_loss(self.sampler(batch["saliency"])[0], batch)


def regularisation_loss(fields: Tensor, batch: Batch) -> Tensor:
    """The squared distance from the teacher's grid, weighted by what the teacher samples there.

    Errors in the slope count too. The slope is the zoom, and a grid that is merely near the teacher's can fold.
    """
    teacher = batch["teacher"]
    sources = identity_grid(FIELD_CELLS, FIELD_CELLS).to(teacher) + teacher.permute(0, 2, 3, 1)
    sampled = grid_sample(batch["saliency"][:, None], sources, "nearest", align_corners=False)
    weights = sampled.clamp(min=_BACKGROUND_WEIGHT)
    error = fields - teacher
    slopes = sum(slope.square() for slope in torch.gradient(error, spacing=2 / FIELD_CELLS, dim=(2, 3)))
    return (weights * (error.square() + 0.03 * slopes)).mean()


def _targets(xyxy: Floats, width: float, height: float, step: SalisaStep) -> Batch:
    saliency = saliency_map(xyxy, width, height, step.alpha)
    return {"saliency": torch.from_numpy(saliency).float(), "teacher": attention_field(saliency, step.floor)}


class SamplerAlone(Part):
    """The appendix's first stage. It needs labels only."""

    def __init__(self, step: SalisaStep, material: Material) -> None:
        self._step, self._material, self._frames = step, material, step.frames_of(material)
        self.sample_count, self.architecture = len(self._frames), {}
        self.sampler = load_sampler(step.weights) if step.weights else Sampler()
        self.inherited = load_part(step.weights, "salisa")[1].trained_on if step.weights else ()
        self.module = _Regularised(self.sampler, step.regularisation)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        source, frame = self._frames[index]
        return _targets(_rearranged(source.video, frame, rng), 1, 1, self._step)

    def validate(self, device: Device) -> dict[str, float | None]:
        clips = self._material.validation
        most = max(1, _VALIDATION_MAPS // max(len(clips), 1))
        samples = [
            _targets(held.video.labels.in_frame(frame).xyxy, held.video.width, held.video.height, self._step)
            for held in clips
            for frame in held.frames(most=most)
        ]
        if not samples:
            return {}
        batch = {key: torch.stack([sample[key] for sample in samples]).to(device.torch_name) for key in samples[0]}
        with torch.no_grad():
            (fields,) = self.sampler.to(device.torch_name)(batch["saliency"])
        left, at_first = (float(regularisation_loss(field, batch)) for field in (fields, 0 * fields))
        return {
            "of the teacher's warp learnt": 1 - left / at_first if at_first else None,
            "of cells unfolded": float((jacobian(fields) > 0).float().mean()),
        }

    def state(self) -> State:
        return self.sampler.state_dict(prefix="sampler.")


def _rearranged(video: Video, frame: int, rng: np.random.Generator) -> Floats:
    """A frame's boxes in a unit square: thinned, scaled, moved and mirrored, since other cameras look otherwise."""
    xyxy = video.labels.in_frame(frame).xyxy / np.tile((video.width, video.height), 2)
    xyxy = xyxy[rng.random(len(xyxy)) < rng.uniform(0.1, 1.3)]
    scale = np.exp(rng.uniform(-0.5, 0.5, 2)) * rng.choice([-1, 1], 2)
    centre = ((centres(xyxy) - 0.5) * scale + 0.5 + rng.uniform(-0.3, 0.3, 2)) % 1
    moved = around(centre, sides(xyxy) * np.exp(rng.uniform(-0.7, 0.7, 2)))
    return moved[:, [1, 0, 3, 2]] if rng.random() < 0.5 else moved


class _ThroughTheWarp(nn.Module):
    def __init__(self, sampler: Sampler, detector: DetectorPart, weight: float) -> None:
        super().__init__()
        self.sampler, self.detector, self.weight = sampler, detector.module, weight
        self._canvas = detector.tested.canvas

    def forward(self, batch: Batch) -> Tensor:
        (fields,) = self.sampler(batch["saliency"])
        with torch.autocast(fields.device.type, enabled=False):
            warped = [
                self._warp(field, {key: rows[k] for key, rows in batch.items()}) for k, field in enumerate(fields)
            ]
        changed = {key: torch.stack([sample[key] for sample in warped]) for key in warped[0]}
        return self.detector(batch | changed) + self.weight * regularisation_loss(fields, batch)

    def _warp(self, field: Tensor, sample: Batch) -> Batch:
        """As at test time: warp the picture, shrink it, and only then pad it."""
        width, height = sample["extent"].tolist()
        columns, rows = max(1, width // WORKING_SCALE), max(1, height // WORKING_SCALE)
        picture = warp_pixels(field, sample["pixels"][:, :height, :width].float())
        picture = interpolate(picture[None], (rows, columns), mode="bilinear", antialias=True)[0]
        colour = picture.new_tensor(PADDING_COLOUR)[:, None, None]
        pixels = pad(picture - colour, (0, self._canvas[0] - columns, 0, self._canvas[1] - rows)) + colour

        both = torch.cat([sample["boxes"], sample["ignored"]])
        moved = warped_boxes(field, 2 * both / both.new_tensor([width, height] * 2) - 1)
        moved = (moved + 1) / 2 * both.new_tensor([columns, rows] * 2)
        moved = torch.cat([moved[:, :2], torch.maximum(moved[:, 2:], moved[:, :2] + 0.5)], dim=1)  # even if folded
        boxes, ignored = torch.where(both < 0, both, moved).split([len(sample["boxes"]), len(sample["ignored"])])
        return {"pixels": pixels, "boxes": boxes, "ignored": ignored}


class EndToEnd(Part):
    """The appendix's third stage. The detection loss reaches the sampler through the pixels and the labels."""

    def __init__(self, step: SalisaStep, material: Material) -> None:
        self._step, self._frames = step, step.frames_of(material)
        self._alone = SamplerAlone(step, material)
        shared = step.model_dump(include={"out", "epochs", "augment"})
        self._detector = DetectorPart(EfficientDetStep(train="efficientdet", weights=step.detector, **shared), material)
        size = WORKING_SCALE * self._detector.tested.size[0], WORKING_SCALE * self._detector.tested.size[1]
        self._viewer = replace(self._detector.viewer, fit=size, canvas=size)
        self.sample_count, self.classes = len(self._frames), self._detector.classes
        self.architecture = self._detector.architecture
        self.inherited = (*self._alone.inherited, *self._detector.inherited)
        self.lr_scales = {self._alone.sampler: step.sampler_lr_scale}
        self.module = _ThroughTheWarp(self._alone.sampler, self._detector, step.regularisation)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        """The map comes from the frame before, with a detector's errors and misses."""
        source, frame = self._frames[index]
        before = source.video.labels.in_frame(max(frame - 1, 0)).xyxy
        view = self._viewer.view(source, frame, rng, jittered(before[rng.random(len(before)) > 0.15], 0.05, rng))
        width, height = view["extent"].tolist()
        salient = clip(view.pop("carried").double().numpy(), width, height)
        return view | _targets(salient[has_area(salient)], width, height, self._step)

    def validate(self, device: Device) -> dict[str, float | None]:
        """Each frame is zoomed on what the detector found in the plain frame before it."""

        def field_for(saliency: Floats) -> Tensor:
            with torch.no_grad():
                return self._alone.sampler(torch.from_numpy(saliency).float()[None].to(device.torch_name))[0][0].cpu()

        def detect(detector: ModelDetector, video: Video, index: int) -> Detections:
            method = Salisa(detector, detector, interval=2, alpha=self._step.alpha)
            return method.between_keys(video.frame(index), detector.detect(video.frame(max(index - 1, 0))), field_for)

        return self._alone.validate(device) | self._detector.validate(device, detect)

    def state(self) -> State:
        return self._alone.state() | {f"detector.{name}": tensor for name, tensor in self._detector.state().items()}
