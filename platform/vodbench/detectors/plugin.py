"""A user's own detector: a dataclass with `classes` and `detect_image`."""

from collections.abc import Sequence
from pathlib import Path

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.detections import Detections
from vodbench.detectors.kinds import PluginSettings
from vodbench.detectors.model import Model
from vodbench.digests import digest, file_sha256
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance, WeightsRecord
from vodbench.settings import files_among
from vodbench.weights import card_in


class PluginModel(Model):
    def __init__(self, settings: PluginSettings, device: Device) -> None:
        super().__init__(settings, device)
        self._settings, options = settings, settings.checked_options()
        with device.in_use():
            self._detector = settings.plugin.load()(**options)
        self.classes = self._names = tuple(getattr(self._detector, "class_names", ()))
        if not self._names or not callable(getattr(self._detector, "detect_image", None)):
            raise BadInput(f"{settings.kind}: a detector needs class_names, and a detect_image(self, image)")
        files: list[Path] = files_among(options.values())
        record = WeightsRecord(sha256=digest(settings.plugin.digest, [file_sha256(file) for file in files]))
        self.provenance = Provenance(
            record, [seen for file in files if (card := card_in(file)) for seen in card.trained_on]
        )

    @property
    def precision(self) -> str:
        return getattr(self._detector, "precision", "fp32")

    @property
    def takes_other_sizes(self) -> bool:
        return False

    def build_networks(self) -> Sequence[Network]:
        return ()

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        return getattr(self._detector, "input_size", lambda *size: size)(width, height)

    def predict(self, image: Image, wanted: Ints) -> Detections:
        with meter.Stopwatch() as cost, meter.stage("detector"):
            found = self._detector.detect_image(image)
        if not cost.macs:  # none of its work went through a Network
            cost.macs, cost.macs_complete = None, False
        meter.charge(cost)
        if not isinstance(found, Detections) or not set(found.labels.tolist()) <= set(range(len(self._names))):
            raise BadInput(f"{self._settings.kind}: must return Detections whose labels index its class_names")
        return found[found.scores >= self._settings.min_score]
