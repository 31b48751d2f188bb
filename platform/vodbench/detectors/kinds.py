"""The settings of each kind of detector, as an experiment file gives them."""

import re
from abc import ABC, abstractmethod
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, create_model

from vodbench.detectors.base import Detector, ImageDetector, SplitDetector
from vodbench.errors import BadInput, unknown
from vodbench.files import SHIPPED, local_copy
from vodbench.hardware import Device
from vodbench.network.runtime import Backend, Precision, choose_backend
from vodbench.paths import AnyPath, RemotePath, parse_path
from vodbench.plugins import Plugin, names_a_plugin
from vodbench.settings import Fraction, PathSetting, Settings, Size, as_list, fields_as_settings, folder_of

if TYPE_CHECKING:
    from vodbench.detectors.model import Model


def _model_name(name: Any) -> Any:
    return str(name).lower().removeprefix("tf_efficientdet_") if name else name


def _weights_name_or_path(weights: str, info: ValidationInfo) -> str:
    if weights.lower() == "demo":
        return str(SHIPPED / "demo_detector.safetensors")
    return weights.lower() if weights.lower() in ("coco", "imagenet") else str(parse_path(weights, folder_of(info)))


def _hub_name_or_folder(model: str, info: ValidationInfo) -> str:
    folder = parse_path(model, folder_of(info))
    if isinstance(folder, RemotePath) and "://" in model:
        return str(folder)
    return str(folder) if folder.is_dir() or model.startswith((".", "/", "~")) else model


EfficientDetName = Annotated[Literal["d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7"], BeforeValidator(_model_name)]
FasterRcnnName = Literal["fasterrcnn_resnet50_fpn", "fasterrcnn_resnet101_fpn"]
ClassNames = Annotated[tuple[str, ...], BeforeValidator(as_list)]
WeightsSource = Annotated[str, AfterValidator(_weights_name_or_path)]


class _Described(Settings):
    def files(self) -> list[str]:
        """The paths and URIs among its settings."""
        return [text for text in self.describe().values() if isinstance(text, str) and re.match(r"/|\w+://", text)]

    def describe(self) -> dict[str, Any]:
        """As an experiment file would give it."""
        return self.model_dump(mode="json", exclude_none=True)


class ModelSettings(_Described, ABC):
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
    model: FasterRcnnName | None = None
    weights: WeightsSource = "coco"
    class_names: ClassNames | None = None
    max_detections: int = Field(default=100, ge=1, le=5000)

    def compile_pays(self, gpu: bool) -> bool:
        return not gpu  # its large layers keep a GPU busy without a graph

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.torchvision import FasterRcnn, FasterRcnnModel

        return FasterRcnnModel(FasterRcnn.read(self.weights, self.model, self.class_names), self, device)


class ReplaySettings(_Described):
    offers: ClassVar[tuple[type, ...]] = (Detector,)

    kind: Literal["replay"] = "replay"
    path: PathSetting
    config: str | None = None
    classes: dict[str, str] | None = None
    allow_missing: bool = False


class OnnxSettings(ModelSettings):
    kind: Literal["onnx"] = "onnx"
    model: PathSetting
    layout: Literal[
        "auto", "yolov8", "yolov5", "yolox", "nms", "ultralytics_rtdetr", "detr", "sigmoid_detr", "rtdetr"
    ] = "auto"
    class_names: ClassNames | None = None
    max_detections: int = Field(default=300, ge=1, le=5000)
    precision: Literal["fp32"] = "fp32"  # the file's own types decide
    backend: Literal["auto"] = "auto"

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.onnx.model import OnnxModel

        return OnnxModel(self, device)


class PluginSettings(ModelSettings):
    kind: str
    plugin: Plugin = Field(exclude=True, repr=False)
    options: dict[str, Any]  # the class's own settings, in their JSON form

    @classmethod
    def parse(cls, given: dict[str, Any], folder: AnyPath) -> "PluginSettings":
        plugin, ours = Plugin.find(given["kind"], folder), {key: given[key] for key in given.keys() & _OURS}
        own = _own_settings(plugin).model_validate(
            {k: given[k] for k in given.keys() - _OURS}, context={"folder": folder}
        )
        return cls(**ours, plugin=plugin, options=own.model_dump(mode="json"))

    def checked_options(self) -> dict[str, Any]:
        checked = vars(_own_settings(self.plugin).model_validate(self.options))
        return {key: local_copy(value) if isinstance(value, RemotePath) else value for key, value in checked.items()}

    def describe(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=_OURS, exclude_none=True) | self.options

    def load(self, device: Device) -> "Model":
        from vodbench.detectors.plugin import PluginModel

        return PluginModel(self, device)


_OURS = {"kind", "classes", "min_score"}  # the settings of a user's detector that vodbench applies
_MOST_VARIANTS = 1000


def _own_settings(plugin: Plugin) -> type[Settings]:
    given = plugin.load()
    return create_model(given.__name__, __base__=Settings, **fields_as_settings(given, reserved=_OURS))


DetectorSettings = ModelSettings | ReplaySettings

_KINDS: dict[str, type[DetectorSettings]] = {
    "efficientdet": EfficientDetSettings,
    "torchvision": TorchvisionSettings,
    "transformers": TransformersSettings,
    "onnx": OnnxSettings,
    "replay": ReplaySettings,
}


def parse_detector(given: dict[str, Any], folder: AnyPath) -> DetectorSettings:
    kind = given.get("kind", "efficientdet" if "weights" in given else None)
    if kind is None:
        raise BadInput(f"needs a 'kind': {', '.join(_KINDS)}")
    if isinstance(kind, str) and names_a_plugin(kind):
        return PluginSettings.parse(given, folder)
    if str(kind) not in _KINDS:
        raise BadInput(unknown("kind", kind, _KINDS))
    return _KINDS[kind].model_validate(given, context={"folder": folder})


def parse_detectors(name: str, given: dict[str, Any], folder: AnyPath) -> dict[str, DetectorSettings]:
    """A list where a user's detector takes one value is a sweep. Each variant has a name of its own."""
    swept: dict[str, list[Any]] = {}
    if isinstance(kind := given.get("kind"), str) and names_a_plugin(kind):
        fields = _own_settings(Plugin.find(kind, folder)).model_fields
        single = {key for key, field in fields.items() if not re.search("list|tuple|Sequence", str(field.annotation))}
        swept = {key: values for key, values in given.items() if key in single and isinstance(values, list) and values}
    if prod(map(len, swept.values())) > _MOST_VARIANTS:
        raise BadInput(f"has more than {_MOST_VARIANTS:,} variants")
    choices = (dict(zip(swept, values, strict=True)) for values in product(*swept.values()))
    return {
        name + "".join(f"[{key}={value}]" for key, value in chosen.items()): parse_detector(given | chosen, folder)
        for chosen in choices
    }
