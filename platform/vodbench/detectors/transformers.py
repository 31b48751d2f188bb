"""Object detection models of the transformers library, from the Hugging Face hub or a folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from vodbench import meter
from vodbench.arrays import Image, Ints
from vodbench.boxes import clip
from vodbench.detections import Detections
from vodbench.detectors.kinds import TransformersSettings
from vodbench.detectors.model import Model
from vodbench.errors import BadInput, listed
from vodbench.files import local_copy
from vodbench.hardware import Device
from vodbench.network.pixels import as_tensor
from vodbench.network.wrapper import Network
from vodbench.paths import listing, parse_path
from vodbench.provenance import Provenance, WeightsRecord
from vodbench.settings import blamed_on


class TransformersModel(Model):
    def __init__(self, settings: TransformersSettings, device: Device) -> None:
        super().__init__(settings, device)
        self.settings = settings
        self.model, self.processor = _load(settings.model)
        names = self.model.config.id2label
        self.classes = [names.get(index, "N/A") for index in range(max(names) + 1)]
        self.provenance = Provenance(WeightsRecord(sha256=_sha256(self.model, self.processor)))
        self._input_sizes: dict[tuple[int, int], tuple[int, int]] = {}

    def build_networks(self) -> Sequence[Network]:
        return [self.wrap(_LogitsAndBoxes(self.model), "detector")]

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        if (width, height) not in self._input_sizes:
            with meter.untimed():
                shape = self._preprocess(np.zeros((height, width, 3), np.uint8))["pixel_values"].shape
            self._input_sizes[width, height] = shape[3], shape[2]
        return self._input_sizes[width, height]

    def predict(self, image: Image, wanted: Ints) -> Detections:
        height, width = image.shape[:2]
        with meter.stage("preprocess"):
            inputs = self._preprocess(image)
        logits, boxes = self.networks[0](*(inputs[key] for key in ("pixel_values", "pixel_mask") if key in inputs))
        with meter.stage("postprocess"):
            found = self.processor.post_process_object_detection(
                SimpleNamespace(logits=logits.cpu(), pred_boxes=boxes.cpu()),
                threshold=self.settings.min_score,
                target_sizes=[(height, width)],
            )[0]
            xyxy = clip(found["boxes"].double().numpy(), width, height)
            labels = found["labels"].numpy().astype(np.int64)
            return Detections.untracked(xyxy, found["scores"].double().numpy(), labels)[np.isin(labels, wanted)]

    def _preprocess(self, image: Image) -> Any:
        size = self.settings.size
        resizing = {"size": {"width": size[0], "height": size[1]}, "do_resize": True} if size else {}
        pixels = as_tensor(image).to(self.device.torch_name)
        return self.processor(pixels, input_data_format="channels_first", return_tensors="pt", **resizing)


class _LogitsAndBoxes(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor, pixel_mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        mask = {} if pixel_mask is None else {"pixel_mask": pixel_mask}
        outputs = self.model(pixel_values=pixel_values, **mask)
        return outputs.logits, outputs.pred_boxes


def _load(name: str) -> tuple[Any, Any]:
    if "://" in name:  # the library needs the files side by side on a disk
        folder = parse_path(name)
        with TemporaryDirectory() as local, blamed_on(name):
            for file in listing(folder).files:
                Path(local, file).symlink_to(local_copy(folder / file))
            return _load(local)
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise BadInput(f"{name}: no such folder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            model, report, processor = _from_pretrained(name, local_files_only=True)
        except OSError:  # the hub is asked only for what the cache lacks
            model, report, processor = _from_pretrained(name, local_files_only=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise BadInput(f"{name}: cannot be loaded as an object detection model: {cause}") from error
    if missing := sorted(report["missing_keys"]):
        raise BadInput(f"{name}: has no weights for {listed(missing, most=3)}, which would stay random")
    return model, processor


def _from_pretrained(name: str, local_files_only: bool) -> tuple[Any, Any, Any]:
    options = {"local_files_only": local_files_only, "trust_remote_code": False}
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **options
    )
    return model, report, transformers.AutoImageProcessor.from_pretrained(name, **options)


def _sha256(model: Any, processor: Any) -> str:
    """Of the weights, and of the settings of the model and its processor."""
    config = model.config.to_json_string().replace(transformers.__version__, "")
    state = hashlib.sha256((config + processor.to_json_string()).encode())
    for _, tensor in sorted(model.state_dict().items()):
        state.update(tensor.numpy().tobytes())
    return state.hexdigest()
