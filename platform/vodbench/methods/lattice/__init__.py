"""The Scale-Time Lattice (Chen et al., 2018). docs/lattice.md says which parts are the paper's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.files import SHIPPED
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels
from vodbench.methods.key_frames import DEFAULT_EASINESS, Keys, keyed_spans
from vodbench.methods.lattice.networks import load_networks
from vodbench.methods.lattice.plan import plan_nodes
from vodbench.methods.lattice.span import Span, chosen_boxes
from vodbench.methods.lattice.unit import NetworkRegressors, Regressors
from vodbench.methods.tracking.tracker import Tracker
from vodbench.network.parts import own_module
from vodbench.paths import AnyPath
from vodbench.settings import PathSetting, Side


@dataclass(frozen=True)
class Lattice(ReadsPixels):
    """Carries the key frames' boxes to the midpoints, from coarse to fine, and interpolates the rest."""

    detector: Detector
    interval: Interval
    stages: Annotated[int, Field(ge=1, le=8)] = 2
    refine: bool = True
    keys: Keys = "uniform"
    easiness: NonNegativeFloat = DEFAULT_EASINESS
    size: Side | None = None  # the longest side of the finest scale; by default as in training
    min_score: float = 0.1  # of an object that goes through the networks
    max_tracks: PositiveInt = 32
    weights: PathSetting = SHIPPED / "lattice_thin.safetensors"

    def weights_file(self) -> AnyPath:
        return self.weights

    def check_weights(self) -> None:
        load_networks(self.weights)

    def regressors(self) -> Regressors:
        networks = own_module(load_networks, self.weights)
        return NetworkRegressors(networks, self.size or networks.architecture.size, self.refine)

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        regressors, tracker, last_key = self.regressors(), Tracker(), None
        for *between, key in keyed_spans(frames, self.detector, self.interval, self.keys, self.easiness):
            found = self.detector.detect(key)
            if last_key is None or not between:
                tracker.update(key, found)
            else:
                guess = tracker.trial(key, found)
                nodes = plan_nodes(len(between) + 1, self.stages)
                chosen = chosen_boxes(guess, self.min_score, self.max_tracks)
                span = Span([last_key, *between, key], nodes, guess, chosen, regressors)
                yield from span.results(tracker.update(key, found, span.links))
            last_key = key
            yield tracker.tracks.boxes
