"""What a user asks `recommend` for."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from vodbench.errors import BadInput
from vodbench.experiment import DEMO
from vodbench.files import plain_suffix
from vodbench.footage import Protocol
from vodbench.paths import parse_path
from vodbench.plugins import names_a_plugin
from vodbench.settings import Settings, as_list, parse_yaml, read_yaml
from vodbench.store import run_paths

# It is open, accurate on crowded scenes without NMS, takes any size, and is on the hub.
DEFAULT_MODEL = "facebook/detr-resnet-50"


def _parted_by_commas(given: Any) -> list[str]:
    return [name.strip() for text in as_list(given) for name in str(text).split(",") if name.strip()]


class Budget(Settings):
    min_fps: PositiveFloat | None = None
    max_gmacs: PositiveFloat | None = None
    max_lookahead: int | None = Field(default=None, ge=0)

    @property
    def limits_cost(self) -> bool:
        return bool(self.min_fps or self.max_gmacs)

    def __str__(self) -> str:
        limits = {"{:g} frames/s or more": self.min_fps, "{:g} GMACs or less": self.max_gmacs}
        limits["a look-ahead of {} frames or less"] = self.max_lookahead
        return " and ".join(form.format(value) for form, value in limits.items() if value is not None)


class Request(Settings):
    detectors: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    reference: str | None = None
    threshold: float = Field(default=0.5, gt=0, lt=1)
    budget: Budget = Budget()
    classes: Annotated[tuple[str, ...], BeforeValidator(_parted_by_commas)] = ()
    ignore: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    protocol: Protocol | None = None
    search_time: PositiveFloat | None = None
    cameras: PositiveInt | None = None
    fps: PositiveFloat | None = None
    pictures: bool = False

    @model_validator(mode="after")
    def _fps_is_the_cameras(self) -> Self:
        if self.fps and not self.cameras:
            raise ValueError("--fps is the rate of --cameras; for a budget in frames per second, use --min-fps")
        return self


def regions_by_camera(texts: Sequence[str]) -> dict[str, list[list[str]]] | None:
    """From [CAMERA:]X1,Y1,X2,Y2."""
    regions: dict[str, list[list[str]]] = {}
    for text in texts:
        camera, _, corners = text.rpartition(":")
        if len(values := re.split(r"[,;\s]+", corners.strip())) != 4:
            raise BadInput(f"ignore: expected CAMERA:X1,Y1,X2,Y2 in pixels; got '{text}'")
        regions.setdefault(camera or "*", []).append(values)
    return regions or None


def detector_named(model: str) -> tuple[str, dict[str, Any]]:
    """A short name, and its entry in an experiment file."""
    if model.lstrip().startswith("{"):
        settings = parse_yaml(model, "the detector's settings")
        return Path(str(settings.get("model") or settings.get("weights") or settings.get("kind"))).stem, settings
    if model in (built_in := read_yaml(DEMO)["detectors"]):
        return model, built_in[model]
    if match := re.fullmatch(r"(?:(?:tf_)?efficientdet[-_])?(d[0-7])", model.lower()):
        return match[1], {"kind": "efficientdet", "model": match[1], "weights": "coco"}
    if names_a_plugin(model) and "://" not in model:
        return model.partition(":")[2], {"kind": model}
    path = parse_path(model)
    if path.suffix.lower() == ".onnx":
        return path.stem, {"kind": "onnx", "model": str(path)}
    if path.suffix.lower() in (".safetensors", ".pth", ".pt"):
        from vodbench.weights import card_in  # imports torch

        if (card := card_in(path)) is None:
            raise BadInput(f"{path}: was not trained by vodbench. Export it to ONNX, or give its settings in braces")
        return path.stem, {
            "kind": "torchvision" if card.part == "torchvision" else "efficientdet",
            "weights": str(path),
        }
    if plain_suffix(path.name) in (".parquet", ".csv", ".txt", ".json") or (path / run_paths.MANIFEST).is_file():
        return path.stem, {"kind": "replay", "path": str(path)}
    return path.name, {"kind": "transformers", "model": str(path) if path.is_dir() else model}
