"""A detector that runs a network on pixels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from torch import nn

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.classes import ClassMap
from vodbench.detections import Detections
from vodbench.detectors.base import Features
from vodbench.detectors.kinds import ModelSettings
from vodbench.frame import Frame
from vodbench.hardware import Device
from vodbench.network.wrapper import Network, Rewrite
from vodbench.provenance import Provenance


class Model(ABC):
    """Loaded weights with their pre- and post-processing. One serves any number of data sets."""

    classes: Sequence[str] | None  # None for a single class that the weights do not name
    provenance: Provenance

    def __init__(self, settings: ModelSettings, device: Device) -> None:
        self._runtime, self.device = settings, device
        self.warm_sizes: set[tuple[int, int]] = set()

    @cached_property
    def networks(self) -> Sequence[Network]:
        """Built on first use, so that a model can be inspected on a machine that could not run it."""
        return self.build_networks()

    @property
    def backend(self) -> str:
        return " + ".join(sorted({network.backend for network in self.networks})) or "its own"

    @property
    def precision(self) -> str:
        return self._runtime.precision

    @property
    def takes_other_sizes(self) -> bool:
        return True

    @abstractmethod
    def build_networks(self) -> Sequence[Network]: ...

    @abstractmethod
    def input_size(self, width: int, height: int) -> tuple[int, int]: ...

    @abstractmethod
    def predict(self, image: Image, wanted: Ints) -> Detections:
        """Boxes labelled with the model's own classes, of which only `wanted` are needed."""

    def wrap(self, module: nn.Module, stage: str, rewrite: Rewrite | None = None) -> Network:
        backend = self._runtime.backend_on(self.device.gpu)
        return Network(module, stage, self.device, self._runtime.precision, backend, rewrite)


class SplitModel(Model):
    """It always runs in its two halves, so that a method which reuses features shares them with `per_frame`."""

    @abstractmethod
    def features(self, image: Image) -> Features: ...

    @abstractmethod
    def heads(self, features: Features, wanted: Ints) -> Detections: ...

    def predict(self, image: Image, wanted: Ints) -> Detections:
        return self.heads(self.features(image), wanted)


class ModelDetector:
    """A model that answers in one data set's classes."""

    def __init__(self, model: Model, classes: Sequence[str], stated_map: Mapping[str, str] | None = None) -> None:
        self.model = model
        self.class_map = ClassMap.for_model(model.classes, classes, stated_map)

    def detect(self, frame: Frame) -> Detections:
        if isinstance(self.model, SplitModel):
            return frame.shared(self, lambda: self.heads(self.features(frame)))
        return frame.shared(self, lambda: self.detect_image(frame.pixels))

    def detect_image(self, image: Image) -> Detections:
        return self._relabelled(self.model.predict(image, self.class_map.wanted))

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        return self.model.input_size(width, height)

    def features(self, frame: Frame) -> Features:
        return frame.shared(self.model, lambda: self._split().features(frame.pixels))

    def heads(self, features: Features) -> Detections:
        return self._relabelled(self._split().heads(features, self.class_map.wanted))

    def warm_up(self, frame: Frame) -> None:
        """Runs the whole path once for each size of frame, so that no timed call is a first call."""
        if (frame.width, frame.height) not in self.model.warm_sizes:
            self.detect_image(frame.pixels)
            self.model.warm_sizes.add((frame.width, frame.height))

    def _split(self) -> SplitModel:
        if not isinstance(self.model, SplitModel):
            raise TypeError(f"{type(self.model).__name__} cannot be split into backbone and heads")
        return self.model

    def _relabelled(self, boxes: Detections) -> Detections:
        with meter.stage("postprocess"):
            return self.class_map.apply(boxes)
