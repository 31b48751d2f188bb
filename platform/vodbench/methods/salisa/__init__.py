"""SALISA: saliency-based input sampling (Ehteshami Bejnordi et al., ECCV 2022)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch

from vodbench.arrays import Floats
from vodbench.detections import Detections
from vodbench.detectors.base import Detector, ImageDetector
from vodbench.errors import BadInput
from vodbench.files import SHIPPED
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, at_any_interval, is_key
from vodbench.methods.salisa.attention import DEFAULT_FLOOR, Floor, attention_field
from vodbench.methods.salisa.saliency import saliency_map
from vodbench.methods.salisa.sampler import learned_field, load_sampler
from vodbench.methods.salisa.warp import Warp, working_size
from vodbench.paths import AnyPath
from vodbench.settings import Fraction, PathSetting

FieldFor = Callable[[Floats], torch.Tensor]  # from a saliency map


@dataclass(frozen=True)
class Salisa(ReadsPixels):
    """Runs a heavy detector on key frames. Each other frame is warped so that the objects of the frame before
    take up more of it, and goes to a light detector, whose boxes are mapped back."""

    detector: Detector
    light_detector: ImageDetector
    interval: Interval
    tau: Fraction = 0.5  # the score above which a box is salient
    alpha: Fraction = 0.005  # the share of the frame below which a box is small
    sampler: Literal["learned", "attention"] = "learned"
    floor: Floor = DEFAULT_FLOOR  # of the attention sampler; a learned one has its own from training
    weights: PathSetting = SHIPPED / "salisa_sampler.safetensors"

    def __post_init__(self) -> None:
        if self.sampler == "learned" and self.floor != DEFAULT_FLOOR:
            raise BadInput("'floor' is for 'sampler: attention'; a learned sampler takes it in its recipe")
        if self.sampler == "attention" and self.weights != Salisa.weights:
            raise BadInput("'weights' is for 'sampler: learned'")

    def weights_file(self) -> AnyPath | None:
        return self.weights if self.sampler == "learned" else None

    def check_weights(self) -> None:
        load_sampler(self.weights)

    def field_maker(self) -> FieldFor:
        return learned_field(self.weights) if self.sampler == "learned" else partial(attention_field, floor=self.floor)

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        field_for, boxes = self.field_maker(), Detections.empty()
        settings = at_any_interval(self)
        for frame in frames:
            if is_key(frame, self.interval):
                boxes = self.detector.detect(frame)
            else:  # other intervals come from the same boxes, until their key frames differ
                boxes = frame.shared((settings, boxes), partial(self.between_keys, frame, boxes, field_for))
            yield boxes

    def between_keys(self, frame: Frame, previous: Detections, field_for: FieldFor) -> Detections:
        salient = previous.xyxy[previous.scores > self.tau]
        if not len(salient):  # the warp would be the identity
            return self.light_detector.detect(frame).made_by("light")
        saliency = saliency_map(salient, frame.width, frame.height, self.alpha)
        size = frame.width, frame.height
        warp = Warp(field_for(saliency), size, working_size(size, self.light_detector.input_size(*size)))
        return warp.to_frame(self.light_detector.detect_image(warp.image(frame.pixels))).made_by("warped")
