"""From pixels to boxes, through an ONNX file."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from vodbench import meter
from vodbench.arrays import Floats, Image, Ints
from vodbench.boxes import clip, has_area, nms
from vodbench.detections import Detections
from vodbench.detectors.coco import COCO_CLASSES
from vodbench.detectors.kinds import OnnxSettings
from vodbench.detectors.model import Model
from vodbench.detectors.onnx.graph import Feed, Graph
from vodbench.detectors.onnx.layouts import LAYOUTS, Raw, Size, recognise
from vodbench.errors import BadInput, listed
from vodbench.hardware import Device
from vodbench.network.pixels import fitted_size, resize, rounded_up
from vodbench.network.wrapper import Network
from vodbench.provenance import Provenance, WeightsRecord

_GREY, _STRIDE, _MOST_CANDIDATES = 114, 32, 30_000
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int64)": np.int64}
_COCO_80 = tuple(name for name in COCO_CLASSES if name != "N/A")
_COCO_BY_COUNT = {80: _COCO_80, 90: COCO_CLASSES, 91: ("N/A", *COCO_CLASSES)}


class OnnxModel(Model):
    def __init__(self, settings: OnnxSettings, device: Device) -> None:
        super().__init__(settings, device)
        self._settings, self._graph = settings, Graph(settings.model, device)
        about = self._graph.side_settings | self._graph.metadata
        if about.get("task", "detect") != "detect":
            raise BadInput(f"{settings.model}: is a model for the task '{about['task']}', not for boxes")
        self._image_input, self._fixed = self._read_input()
        self._size = self._fixed or settings.size or _stated_size(about)
        if settings.size not in (None, self._size):
            raise BadInput(
                f"{settings.model}: takes only {self._size[0]}x{self._size[1]}; export it again for another size"
            )

        names = _COCO_80 if settings.class_names == ("coco",) else settings.class_names or _stated_names(about)
        canvas = self._fixed or rounded_up(self._size, _STRIDE)
        outputs = self._graph.probe(self._feed(np.full((1, 3, *canvas[::-1]), 0.45)))
        name = recognise(outputs, canvas, about, len(names) or None) if settings.layout == "auto" else settings.layout
        shapes = listed(f"{key} {value.shape}" for key, value in outputs.items())
        try:
            self._layout, self.layout_name = LAYOUTS[name or ""], name
            self.classes = self._checked_names(names, self._layout.decode(outputs, canvas))
        except (LookupError, ValueError) as error:
            wanted = f"the layout {name}" if name else "any layout that is known"
            count = f" with {len(names)} classes" if names else ""
            raise BadInput(f"{settings.model}: its outputs ({shapes}) do not fit {wanted}{count}") from error
        normalised = self._layout.colours == "imagenet" and about.get("do_normalize", True)
        stated = about.get("image_mean", _IMAGENET[0]), about.get("image_std", _IMAGENET[1])
        mean, spread = np.array(stated if normalised else [[0] * 3, [1] * 3], np.float32)[..., None, None]
        unit = np.float32(1 if self._layout.colours == "bgr" else 255)
        self._gain, self._offset = 1 / (unit * spread), -mean / spread
        self.provenance = Provenance(WeightsRecord(sha256=self._graph.sha256()))

    @property
    def backend(self) -> str:
        return f"onnxruntime, as {self.layout_name}"

    @property
    def precision(self) -> str:
        own = "fp16" if "float16" in self._graph.inputs[self._image_input].type else "fp32"
        return f"{own} on the CPU" if self.device.gpu and not self._graph.on_gpu else own

    @property
    def takes_other_sizes(self) -> bool:
        return self._fixed is None

    def build_networks(self) -> Sequence[Network]:
        return ()

    def input_size(self, width: int, height: int) -> Size:
        if self._fixed and self._layout.fit == "stretch":
            return self._fixed
        picture = fitted_size(width, height, self._size)
        return rounded_up(picture, _STRIDE) if self._layout.fit == "stretch" else picture

    def predict(self, image: Image, wanted: Ints) -> Detections:
        size = image.shape[1], image.shape[0]
        picture = self.input_size(*size)
        canvas = self._fixed or rounded_up(picture, _STRIDE)
        corner = (np.subtract(canvas, picture) // 2) * (self._layout.fit == "centre")
        with meter.stage("preprocess"):
            feed = self._feed(self._pixels(image, picture, canvas, corner))
        outputs = self._graph.run(feed)
        with meter.stage("postprocess"):
            xyxy, scores, labels = self._candidates(self._layout.decode(outputs, canvas), wanted)
            xyxy = clip((xyxy - np.tile(corner, 2)) * np.tile(np.divide(size, picture), 2), *size)
            found = Detections.untracked(xyxy, scores, labels)[has_area(xyxy)]
            overlap = self._layout.nms_iou or 1.0  # which suppresses nothing
            return found[nms(found.xyxy, found.scores, found.labels, overlap, self._settings.max_detections)]

    def _pixels(self, image: Image, picture: Size, canvas: Size, corner: Ints) -> np.ndarray:
        """Each family is resized as it was in training: YOLOs by OpenCV, and DETRs with anti-aliasing."""
        if self._layout.fit == "stretch":
            planes = resize(image, *picture).numpy()
        else:
            (left, top), (right, bottom) = corner.tolist(), (np.subtract(canvas, picture) - corner).tolist()
            scaled = cv2.resize(image, picture, interpolation=cv2.INTER_LINEAR)
            padded = cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(_GREY,) * 3)
            planes = np.stack(cv2.split(padded)[:: -1 if self._layout.colours == "bgr" else 1])
        pixels = np.multiply(planes, self._gain, order="C")
        pixels += self._offset
        return pixels[None]

    def _feed(self, pixels: np.ndarray) -> Feed:
        height, width = pixels.shape[2:]
        feed = {self._image_input: pixels, "orig_target_sizes": np.array([[width, height]])}
        if mask := self._graph.inputs.get("pixel_mask"):
            sides = [
                side if isinstance(side, int) else own
                for side, own in zip(mask.shape[1:], (height, width), strict=True)
            ]
            feed["pixel_mask"] = np.ones((1, *sides))
        inputs = self._graph.inputs
        if odd := [name for name in inputs if name not in feed or inputs[name].type not in _TYPES]:
            raise BadInput(
                f"{self._graph.path}: has an input that is not understood: {odd[0]}, a {inputs[odd[0]].type}"
            )
        return {name: feed[name].astype(_TYPES[node.type], copy=False) for name, node in inputs.items()}

    def _candidates(self, raw: Raw, wanted: Ints) -> tuple[Floats, Floats, Ints]:
        least = max(self._settings.min_score, 1e-6)  # padding rows score 0
        if raw.labels is None:
            rows = np.flatnonzero(raw.scores.max(axis=1) >= least)
            places, columns = np.nonzero(raw.scores[rows][:, wanted] >= least)
            rows, labels = rows[places], wanted[columns]
            scores = raw.scores[rows, labels]
        else:
            if self.classes and raw.labels.max(initial=0) >= len(self.classes):
                raise BadInput(
                    f"{self._graph.path}: gave class {raw.labels.max()}, but has only {len(self.classes)} names"
                )
            rows = np.flatnonzero((raw.scores >= least) & np.isin(raw.labels, wanted))
            scores, labels = raw.scores[rows], raw.labels[rows]
        if len(rows) > _MOST_CANDIDATES:
            best = np.argpartition(-scores, _MOST_CANDIDATES)[:_MOST_CANDIDATES]
            rows, scores, labels = rows[best], scores[best], labels[best]
        return raw.xyxy[rows].astype(np.float64), scores.astype(np.float64), labels

    def _read_input(self) -> tuple[str, Size | None]:
        """The image's name, and its size if that is fixed."""
        for name, node in self._graph.inputs.items():
            batch, channels, height, width = [
                side if isinstance(side, int) else None for side in [*node.shape, 0, 0, 0][:4]
            ]
            if len(node.shape) == 4 and batch in (None, 1) and channels in (None, 3):
                return name, (width, height) if width and height else None
        shapes = listed(f"{name} {node.shape}" for name, node in self._graph.inputs.items())
        raise BadInput(f"{self._graph.path}: expected an image input of the shape (1, 3, height, width); got {shapes}")

    def _checked_names(self, names: Sequence[str], raw: Raw) -> Sequence[str] | None:
        if raw.labels is not None:
            if not names:
                raise BadInput(
                    f"{self._graph.path}: does not name its classes; give 'class_names', which may be 'coco'"
                )
            return names
        count = raw.scores.shape[1]
        if not names:
            return _COCO_BY_COUNT.get(count) or (None if count == 1 else [str(label) for label in range(count)])
        last_is_unused = "dets" in self._graph.outputs and len(names) == count - 1  # as in RF-DETR
        if len(names) != count and not last_is_unused:
            raise BadInput(f"{self._graph.path}: has {count} classes as {self.layout_name}, but {len(names)} names")
        return names


def _stated_names(about: dict[str, Any]) -> tuple[str, ...]:
    names = next((about[key] for key in ("names", "id2label", "class_names") if key in about), ())
    if isinstance(names, dict) and all(str(key).isdecimal() and int(key) < 100_000 for key in names):
        by_label = {int(key): name for key, name in names.items()}
        names = [by_label.get(label, "N/A") for label in range(max(by_label, default=-1) + 1)]
    return tuple(map(str, names)) if isinstance(names, list | tuple) else ()


def _stated_size(about: dict[str, Any]) -> Size:
    size, sides = about.get("size"), about.get("imgsz")
    if isinstance(size, dict) and "width" in size:
        return size["width"], size["height"]
    if isinstance(sides, list) and len(sides) == 2:
        return sides[1], sides[0]
    return (1333, 800) if size else (640, 640)
