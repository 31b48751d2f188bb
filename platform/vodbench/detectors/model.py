"""A detector that runs a network on pixels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.classes import ClassMap
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.hardware import Device
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance


class Model(ABC):
    """Loaded weights with their pre- and post-processing. One serves any number of data sets."""

    classes: Sequence[str] | None  # None for a single class that the weights do not name
    provenance: Provenance
    device: Device

    def __init__(self, device: Device) -> None:
        self.device = device
        self.warm_sizes: set[tuple[int, int]] = set()

    @cached_property
    def network(self) -> Network:
        """Built on first use, so that a model can be inspected on a machine that could not run it."""
        return self.build_network()

    @abstractmethod
    def build_network(self) -> Network: ...

    @abstractmethod
    def predict(self, image: Image, wanted: Ints) -> Detections:
        """Boxes labelled with the model's own classes, of which only `wanted` are needed."""


class ModelDetector:
    """A model that answers in one data set's classes."""

    def __init__(self, model: Model, classes: Sequence[str], stated_map: Mapping[str, str] | None = None) -> None:
        self.model = model
        self.class_map = ClassMap.for_model(model.classes, classes, stated_map)

    def detect(self, frame: Frame) -> Detections:
        return frame.shared(self, lambda: self.detect_image(frame.pixels))

    def detect_image(self, image: Image) -> Detections:
        boxes = self.model.predict(image, self.class_map.wanted)
        with meter.stage("postprocess"):
            return self.class_map.apply(boxes)

    def warm_up(self, frame: Frame) -> None:
        """Runs the whole path once for each size of frame, so that no timed call is a first call."""
        if (frame.width, frame.height) not in self.model.warm_sizes:
            self.detect_image(frame.pixels)
            self.model.warm_sizes.add((frame.width, frame.height))
