"""Deep Feature Flow (Zhu et al., CVPR 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, cast

from torch import Tensor

from vodbench import meter
from vodbench.detections import Detections
from vodbench.detectors.base import Features, SplitDetector
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, at_any_interval, is_key
from vodbench.methods.dff.flow_network import SHRINK, FlowNetwork, load_flow_network
from vodbench.methods.dff.warping import warped_by
from vodbench.network.parts import own_network
from vodbench.network.pixels import letterbox
from vodbench.network.wrapper import Network
from vodbench.optical_flow import LEAST_DENSE_SIDE, DenseFlow, Flow, chained
from vodbench.paths import AnyPath
from vodbench.scaling import grey
from vodbench.settings import PathSetting


@dataclass(frozen=True)
class Dff(ReadsPixels):
    """Runs the backbone on key frames only. For each other frame, the key's features are moved along the flow
    between the two, and go through the neck and heads."""

    detector: SplitDetector
    interval: Interval
    flow: Literal["dis", "network"] = "dis"
    weights: PathSetting | None = None  # of the network, which is trained for one detector

    def __post_init__(self) -> None:
        if (self.flow == "network") != (self.weights is not None):
            raise BadInput("'flow: network' and 'weights' go together; `vodbench train` makes the weights")

    def weights_file(self) -> AnyPath | None:
        return self.weights

    def check_weights(self) -> None:
        if self.weights:
            load_flow_network(self.weights)

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        network = own_network(load_flow_network, self.weights, "flow") if self.weights else None
        carrier: ByDis | ByNetwork | None = None
        for frame in frames:
            if is_key(frame, self.interval):
                features = self.detector.features(frame)
                carrier = ByNetwork(network, frame, features) if network else ByDis(frame, features)
                yield self.detector.detect(frame)
            else:
                yield (self._carried(carrier, frame) if carrier else Detections.empty()).made_by("warped")

    def _carried(self, carrier: "ByDis | ByNetwork", frame: Frame) -> Detections:
        """Other intervals that have the same key frame share the work."""
        if isinstance(carrier, ByDis):
            carrier.follow_to(frame)
        same_work = at_any_interval(self), carrier.features
        return frame.shared(same_work, lambda: self.detector.heads(carrier.features_in(frame)))


class ByDis:
    """The flow is chained from frame to frame, since DIS loses a small object that has moved far."""

    def __init__(self, key: Frame, features: Features) -> None:
        self._previous, self.features, self._search = key, features, DenseFlow()
        width, height = features.picture
        self._size = max(width // SHRINK, LEAST_DENSE_SIDE), max(height // SHRINK, LEAST_DENSE_SIDE)
        self._to_key: Flow | None = None

    def follow_to(self, frame: Frame) -> None:
        previous, size = self._previous, self._size
        step = frame.shared(("dense flow", size), lambda: self._search(grey(frame, size), grey(previous, size)))
        self._to_key, self._previous = step if self._to_key is None else chained(step, self._to_key), frame

    def features_in(self, frame: Frame) -> Features:
        """In the frame that it was last followed to."""
        return self.features if self._to_key is None else warped_by(self.features, self._to_key)


class ByNetwork:
    def __init__(self, network: Network, key: Frame, features: Features) -> None:
        channels = [level.shape[1] for level in features.maps]
        if channels != (trained := cast(FlowNetwork, network.module).channels):
            raise BadInput(f"the flow network is for a backbone with the channels {trained}, not {channels}")
        self._network, self._key, self.features = network, key, features

    def features_in(self, frame: Frame) -> Features:
        maps = self.features.maps
        maps_and_flows = self._network(self._input(frame), self._input(self._key), *maps)
        return replace(self.features, maps=maps_and_flows[: len(maps)])

    def _input(self, frame: Frame) -> Tensor:
        picture, canvas = (
            tuple(max(1, n // SHRINK) for n in size) for size in (self.features.picture, self.features.canvas)
        )

        def shrink() -> Tensor:
            pixels = frame.pixels
            with meter.stage("flow"):
                return letterbox(pixels, picture, canvas, self._network.device.torch_name)

        return frame.shared(("letterbox", picture, canvas), shrink)
