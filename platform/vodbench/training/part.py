"""What the loop needs of a trainable part, and the settings that every step of a recipe has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from vodbench.hardware import Device
from vodbench.provenance import SeenVideo
from vodbench.settings import Settings, as_list
from vodbench.training.material import Clip, Material

if TYPE_CHECKING:
    from torch import Tensor, nn

    from vodbench.weights import State

Batch = dict[str, "Tensor"]


class Part(ABC):
    """A network with its samples, its loss and its validation."""

    module: "nn.Module"  # takes a batch, and returns the loss
    sample_count: int  # in one epoch
    architecture: dict[str, Any]  # what the weights' card needs to rebuild the network
    classes: tuple[str, ...] = ()
    lr_scales: Mapping["nn.Module", float] = MappingProxyType({})  # for submodules that should learn more slowly
    has_slow_samples: bool = False  # they take about as long to make as to learn from
    inherited: Sequence[SeenVideo] = ()  # what the starting weights were trained on

    def prepare(self, device: Device) -> None:  # noqa: B027 (most parts need none)
        """Slow work before the first sample, done where the training runs."""

    @abstractmethod
    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        """Tensors whose first dimension may differ between samples. A batch pads them with -1."""

    def validate(self, device: Device) -> dict[str, float | None]:
        """Figures on the held-out clips."""
        return {}

    @abstractmethod
    def state(self) -> "State":
        """The weights to publish."""


def weights_files(*sources: object) -> list[str]:
    """Those of a step's starting weights that are files."""
    return [str(source) for source in sources if source not in (None, "coco", "imagenet")]


class Step(Settings, ABC):
    train: str
    out: str = Field(pattern=r"^[^/\\.][^/\\]*\.safetensors$")
    epochs: float = Field(gt=0)
    batch_size: int = Field(default=8, ge=1)  # for each worker
    optimizer: Literal["adamw", "sgd"] = "adamw"
    lr: float = Field(default=1e-3, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(default=4e-5, ge=0)
    lr_drops: Annotated[tuple[float, ...], BeforeValidator(as_list)] | None = None  # epochs; None is a cosine
    warmup: float = Field(default=0.03, ge=0, le=1)  # share of the step
    clip_gradients: float = Field(default=10.0, gt=0)
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    every: int = Field(default=1, ge=1)
    frames_per_video: int | None = Field(default=None, ge=1)
    validations: int = Field(default=4, ge=1)  # the last is at the end
    checkpoint_seconds: float = Field(default=60.0, ge=0)
    store_half: bool = False

    @abstractmethod
    def build(self, material: Material) -> Part: ...

    def input_files(self) -> list[str]:
        """The weights that it starts from."""
        return []

    @property
    def reads_images(self) -> bool:
        return True

    def lr_at(self, progress: float) -> float:
        """`progress` runs from 0 to 1."""
        if self.lr_drops is None:
            decay = (1 + math.cos(math.pi * progress)) / 2
        else:
            decay = 0.1 ** sum(progress * self.epochs >= epoch for epoch in self.lr_drops)
        return self.lr * decay * (min(1.0, 0.05 + progress / self.warmup) if self.warmup else 1.0)

    def frames_of(self, material: Material) -> list[tuple[Clip, int]]:
        """The clip and the frame of each sample."""
        clips = material.training
        return [(clip, frame) for clip in clips for frame in clip.frames(self.every, self.frames_per_video).tolist()]
