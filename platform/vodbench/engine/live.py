"""A config on any stream of images, with the code that was measured, and without Ray or a run's folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vodbench.arrays import Image
from vodbench.classes import own_names
from vodbench.detections import Detections
from vodbench.detectors.kinds import DetectorSettings, ModelSettings
from vodbench.detectors.model import ModelDetector
from vodbench.engine.models import loaded_model
from vodbench.errors import BadInput
from vodbench.experiment import Config
from vodbench.frame import Frame
from vodbench.hardware import Device
from vodbench.methods.base import Method


@dataclass(frozen=True, eq=False)
class Pipeline:
    method: Method
    classes: tuple[str, ...]  # what the boxes' labels index
    device: Device

    @classmethod
    def of(
        cls, config: Config, detectors: Mapping[str, DetectorSettings], classes: Sequence[str] | None, device: Device
    ) -> Self:
        """Without `classes`, it gives those of its key detector."""
        if config.rescoring.rescore != "none":
            raise BadInput(f"{config.name}: rescoring needs the whole video, so it cannot run on a stream")
        bound = {}
        for field, name in config.detectors.items():
            if not isinstance(settings := detectors[name], ModelSettings):
                raise BadInput(f"{config.name}: '{name}' is replayed, so it cannot run on new frames")
            model = loaded_model(settings, device)
            classes = classes or own_names(model.classes, settings.classes)
            bound[field] = ModelDetector(model, classes, settings.classes)
        return cls(config.type.instance(config.settings, bound), tuple(classes or ()), device)

    def __call__(self, images: Iterable[Image], fps: float = 25.0) -> Iterator[Detections]:
        """Yields the boxes of each RGB image of one video. A method that looks ahead first reads some more."""
        return self.run(Frame.of_pixels(index, _own_copy(image), fps) for index, image in enumerate(images))

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        results = self.method.run(frames)
        while True:
            with self.device.in_use():  # and not while the caller's own code runs
                boxes = next(results, None)
            if boxes is None:
                return
            yield boxes


def _own_copy(image: Image) -> Image:
    """A camera may write its next frame into the same array."""
    pixels = np.array(image, order="C")
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise BadInput(f"expected RGB images of uint8, shaped (height, width, 3); got {pixels.dtype} {pixels.shape}")
    return pixels
