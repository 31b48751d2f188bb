"""SiamFC (Bertinetto et al., 2016) as a way to carry boxes between key frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from pydantic import PositiveInt
from torch import nn

from vodbench.boxes import sides
from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.files import SHIPPED
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels, is_key
from vodbench.methods.following import Leaders
from vodbench.methods.siamfc.networks import Siamese, load_siamese
from vodbench.methods.siamfc.trackers import Trackers
from vodbench.network.backbones import with_norms_folded
from vodbench.network.parts import own_network
from vodbench.paths import AnyPath
from vodbench.settings import PathSetting


@dataclass(frozen=True)
class SiamFC(ReadsPixels):
    """Starts a tracker on each confident box of a key frame. A box keeps its class, its score and its shape."""

    detector: Detector
    interval: Interval
    min_score: float = 0.3  # of a box that is tracked
    max_tracks: PositiveInt = 100
    weights: PathSetting = SHIPPED / "siamfc_thin.safetensors"

    def weights_file(self) -> AnyPath:
        return self.weights

    def check_weights(self) -> None:
        load_siamese(self.weights)

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        network = own_network(_load_folded, self.weights, "tracker", fixed_shapes=False)
        geometry = cast(Siamese, network.module).geometry
        key, leaders, trackers = None, Leaders(Detections.empty(), 0, 1), None
        for frame in frames:
            if is_key(frame, self.interval):
                found = self.detector.detect(frame)
                key, leaders, trackers = frame, Leaders(found, self.min_score, self.max_tracks), None
                yield found
            elif key is None or not len(leaders.xyxy):
                yield leaders.boxes.made_by("tracked")
            else:
                # Templates are embedded only now, so that interval 1 costs what `per_frame` does.
                trackers = trackers or Trackers(network, geometry, network.device.torch_name, key.pixels, leaders.xyxy)
                trackers.advance(frame.pixels)
                size = sides(leaders.xyxy) * trackers.scale[:, None]
                yield leaders.boxes_in(frame, trackers.centre, size).made_by("tracked")


def _load_folded(file: AnyPath) -> nn.Module:
    return with_norms_folded(load_siamese(file))
