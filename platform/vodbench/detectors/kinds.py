"""The settings of each kind of detector, as an experiment file gives them."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from vodbench.detectors.base import Detector, ImageDetector, SplitDetector
from vodbench.errors import BadInput, unknown
from vodbench.files import SHIPPED, local_path
from vodbench.hardware import Device
from vodbench.network.runtime import Backend, Precision, choose_backend
from vodbench.settings import Fraction, LocalPath, Settings, Size, as_list, folder_of

if TYPE_CHECKING:
    from vodbench.detectors.model import Model


def _model_name(name: Any) -> Any:
    return str(name).lower().removeprefix("tf_efficientdet_") if name else name


def _weights_name_or_path(weights: str, info: ValidationInfo) -> str:
    if weights.lower() == "demo":
        return str(SHIPPED / "demo_detector.safetensors")
    return weights.lower() if weights.lower() in ("coco", "imagenet") else str(local_path(weights, folder_of(info)))


def _hub_name_or_folder(model: str, info: ValidationInfo) -> str:
    folder = local_path(model, folder_of(info))
    return str(folder) if folder.is_dir() or model.startswith((".", "/", "~")) else model


EfficientDetName = Annotated[Literal["d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7"], BeforeValidator(_model_name)]
ClassNames = Annotated[tuple[str, ...], BeforeValidator(as_list)]
WeightsSource = Annotated[str, AfterValidator(_weights_name_or_path)]


class ModelSettings(Settings, ABC):
    offers: ClassVar[tuple[type, ...]] = (Detector, ImageDetector)

    size: Size | None = None
    classes: dict[str, str] | None = None
    min_score: Fraction = 0.001
    precision: Precision = "fp32"
    backend: Backend = "auto"

    def compile_pays(self, gpu: bool) -> bool:
        return True

    def backend_on(self, gpu: bool) -> str:
        return choose_backend(self.backend, self.precision, gpu, self.compile_pays(gpu))

    @abstractmethod
    def load(self, device: Device) -> "Model": ...

    def identity(self) -> dict[str, Any]:
        """The settings that results depend on. The model counts by the hash of its weights, so it may move."""
        return self.model_dump(mode="json", exclude={"model", "weights"})


class EfficientDetSettings(ModelSettings):
    offers = (Detector, ImageDetector, SplitDetector)

    kind: Literal["efficientdet"] = "efficientdet"
    model: EfficientDetName | None = None
    weights: WeightsSource = "coco"
    class_names: ClassNames | None = None
    max_detections: int = Field(default=100, ge=1, le=5000)

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.efficientdet.model import EfficientDetModel

        return EfficientDetModel.load(self, device)


class TransformersSettings(ModelSettings):
    kind: Literal["transformers"] = "transformers"
    model: Annotated[str, AfterValidator(_hub_name_or_folder)]

    def compile_pays(self, gpu: bool) -> bool:
        return not gpu  # many of these models wait for the GPU mid-way, which a CUDA graph cannot hold

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.transformers import TransformersModel

        return TransformersModel(self, device)


class TorchvisionSettings(ModelSettings):
    offers = (Detector, ImageDetector, SplitDetector)

    kind: Literal["torchvision"] = "torchvision"
    model: Literal["fasterrcnn_resnet50_fpn", "fasterrcnn_resnet101_fpn"] = "fasterrcnn_resnet50_fpn"
    weights: WeightsSource = "coco"
    class_names: ClassNames | None = None
    max_detections: int = Field(default=100, ge=1, le=5000)

    def compile_pays(self, gpu: bool) -> bool:
        return False  # each number of proposals would be compiled anew

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.torchvision import FasterRcnnModel

        return FasterRcnnModel(self, device)


class ReplaySettings(Settings):
    offers: ClassVar[tuple[type, ...]] = (Detector,)

    kind: Literal["replay"] = "replay"
    path: LocalPath
    config: str | None = None
    classes: dict[str, str] | None = None
    allow_missing: bool = False


DetectorSettings = EfficientDetSettings | TorchvisionSettings | TransformersSettings | ReplaySettings

_KINDS: dict[str, type[DetectorSettings]] = {
    "efficientdet": EfficientDetSettings,
    "torchvision": TorchvisionSettings,
    "transformers": TransformersSettings,
    "replay": ReplaySettings,
}


def parse_detector(given: dict[str, Any], folder: Path) -> DetectorSettings:
    kind = given.get("kind", "efficientdet" if "weights" in given else None)
    if kind is None:
        raise BadInput(f"needs a 'kind': {', '.join(_KINDS)}")
    if str(kind) not in _KINDS:
        raise BadInput(unknown("kind", kind, _KINDS))
    return _KINDS[kind].model_validate(given, context={"folder": folder})
