"""Trains SiamFC's embedding on pairs of crops from the same track."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from vodbench.arrays import Image
from vodbench.boxes import around, centres, iou, sides
from vodbench.crops import Cropper
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.methods.siamfc.networks import RESPONSE_CELLS, NetworkName, Siamese, load_siamese
from vodbench.methods.siamfc.trackers import Trackers, context_side
from vodbench.settings import Fraction, PathSetting
from vodbench.training.augment import jittered, recolour
from vodbench.training.material import Clip, Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.weights import State, provenance_of

_POSITIVE_CELLS = 2  # the paper's 16 pixels, as an L1 distance
_MOST_SHIFT_CELLS = 4
_VALIDATION_SPANS, _SPAN_FRAMES = 60, 7


class SiamFCStep(Step):
    train: Literal["siamfc"]
    network: NetworkName | None = None  # thin, unless `weights` say otherwise
    weights: PathSetting | None = None
    loss: Literal["logistic", "softmax"] = "logistic"
    max_gap: int = Field(default=10, ge=1)  # frames between template and search
    objects: int = Field(default=8, ge=1)  # pairs from each two frames, since decoding is the slow part
    colour: Fraction = 0.3

    def build(self, material: Material) -> Part:
        return SiamesePart(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.weights)


class _WithLoss(nn.Module):
    def __init__(self, network: Siamese, loss: str) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, batch: Batch) -> Tensor:
        templates, searches, target = (batch[key].flatten(0, 1) for key in ("templates", "searches", "target"))
        responses = self.network(searches, *self.network(templates))[0][0].float()  # (pairs, 17, 17)
        cells = torch.arange(RESPONSE_CELLS, device=target.device) - RESPONSE_CELLS // 2
        x, y = (cells - target[:, :1])[:, None, :], (cells - target[:, 1:])[:, :, None]
        if self.loss == "softmax":
            wanted = (-(x**2 + y**2)).flatten(1).softmax(dim=1)
            return -(wanted * responses.flatten(1).log_softmax(dim=1)).sum(dim=1).mean()
        positive = (x.abs() + y.abs() <= _POSITIVE_CELLS).float()
        balanced = (positive / positive.sum() + (1 - positive) / (1 - positive).sum()) / 2
        return binary_cross_entropy_with_logits(responses, positive, balanced, reduction="sum")


class SiamesePart(Part):
    has_slow_samples = True

    def __init__(self, step: SiamFCStep, material: Material) -> None:
        self._step, self._material = step, material
        self._frames = [(clip, frame) for clip, frame in step.frames_of(material) if len(clip.pairs(frame, frame)[0])]
        if not self._frames:
            raise BadInput("SiamFC learns from tracks, and these labels have no track ids")
        self._network = load_siamese(step.weights) if step.weights else Siamese(step.network or "thin")
        if step.network not in (None, self._network.name):
            raise BadInput(f"{step.weights}: holds the {self._network.name} network, not {step.network}")
        if step.weights:
            self.inherited = provenance_of(step.weights).trained_on
        self.sample_count, self.architecture = len(self._frames), {"network": self._network.name}
        self.module = _WithLoss(self._network, step.loss)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        (clip, frame), geometry = self._frames[index], self._network.geometry
        earlier = clip.frame_before(frame, self._step.max_gap, rng)
        if not len(clip.pairs(earlier, frame)[0]):
            earlier = frame
        ends = [earlier, frame] if rng.random() < 0.5 else [frame, earlier]
        first, second = clip.pairs(*ends)
        chosen = np.resize(rng.permutation(len(first)), self._step.objects)
        first, second = first[chosen], second[chosen]

        # A detector's box is off, and the tracker should keep that same offset and not drift to a centre.
        seen = jittered(first, 0.05, rng)
        centre = centres(second) + (centres(seen) - centres(first)) * sides(second) / sides(first)
        side = context_side(second) * context_side(seen) / context_side(first) * np.exp(rng.normal(0, 0.03, len(seen)))
        target = rng.uniform(-_MOST_SHIFT_CELLS, _MOST_SHIFT_CELLS, centre.shape)
        centre = centre - target * geometry.stride * (side / geometry.template)[:, None]
        before, after = (Cropper(clip.video.frame(end).pixels) for end in ends)
        templates = before.crops(centres(seen), context_side(seen), geometry.template)
        searches = after.crops(centre, side * geometry.search / geometry.template, geometry.search)
        for k in range(len(target)):
            seed = rng.integers(2**32)  # the same change for both crops
            templates[k], searches[k] = (self._restyled(crops[k], seed) for crops in (templates, searches))
        tensors = {"templates": templates, "searches": searches, "target": target.astype(np.float32)}
        return {key: torch.from_numpy(array) for key, array in tensors.items()}

    def _restyled(self, crop: Image, seed: np.integer) -> Image:
        rng = np.random.default_rng(seed)
        return recolour(crop, self._step.colour, rng)[..., rng.permutation(3)] if self._step.colour else crop

    def validate(self, device: Device) -> dict[str, float | None]:
        """Tracks the labels over short spans."""
        clips = self._material.validation
        self._network.eval()
        with torch.no_grad():
            overlaps = [
                overlap
                for clip in clips
                for frame in clip.frames(most=max(1, _VALIDATION_SPANS // len(clips))).tolist()
                for overlap in self._track(clip, frame, min(frame + _SPAN_FRAMES, clip.stop - 1), device)
            ]
        self._network.train()
        return {f"mean IoU after up to {_SPAN_FRAMES} frames": float(np.mean(overlaps)) if overlaps else None}

    def _track(self, clip: Clip, start: int, end: int, device: Device) -> list[float]:
        first, last = clip.pairs(start, end)
        if start == end or not len(first):
            return []
        image = clip.video.frame(start).pixels
        trackers = Trackers(self._network, self._network.geometry, device.torch_name, image, first)
        for frame in range(start + 1, end + 1):
            trackers.advance(clip.video.frame(frame).pixels)
        return iou(around(trackers.centre, sides(first) * trackers.scale[:, None]), last).tolist()

    def state(self) -> State:
        return self._network.state_dict()
