"""The configs that a search chooses among."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from vodbench.classes import ClassMap, own_names
from vodbench.datasets.reading import DatasetSettings
from vodbench.detectors.kinds import ModelSettings, parse_detector
from vodbench.detectors.model import ModelDetector
from vodbench.engine.bindings import with_classes
from vodbench.engine.models import loaded_model
from vodbench.errors import BadInput, listed, unknown
from vodbench.experiment import Experiment, parse_experiment
from vodbench.footage import Dataset
from vodbench.hardware import Device
from vodbench.paths import parse_path
from vodbench.recommend.request import DEFAULT_MODEL, Budget, Request, detector_named
from vodbench.settings import blamed_on

_log = logging.getLogger(__name__)

_CAUSAL, _LOOKING_AHEAD = ["copy", "kalman", "box_flow", "siamfc", "scout"], ["interpolation", "lattice"]
_INTERVALS = (2, 4, 8, 16, 32)
_SMALLER = (0.75, 0.5)  # input sizes, as shares of the model's own


@dataclass(frozen=True)
class Detectors:
    """Loaded, warm, and timed on one frame."""

    dataset: Dataset  # with its classes
    entries: dict[str, dict[str, Any]]  # as in an experiment file
    seconds: dict[str, float]
    candidates: list[str]
    reference: str | None  # None where there are labels

    @classmethod
    def of(cls, request: Request, dataset: Dataset, device: Device, has_time: Callable[[], bool]) -> "Detectors":
        """Smaller input sizes are added while `has_time`, since each must be compiled."""
        models = list(dict.fromkeys(request.detectors or [request.reference or DEFAULT_MODEL]))
        reference = (request.reference or models[0]) if dataset.origin == "unlabelled" else None
        entries, names = dict[str, dict[str, Any]](), {}
        for model in dict.fromkeys(filter(None, [*models, reference])):
            name, entry = detector_named(model)
            names[model] = next(
                (n for n in entries if entries[n] == entry), f"{name}-{len(entries) + 1}" if name in entries else name
            )
            entries[names[model]] = entry
        candidates = list(dict.fromkeys(names[model] for model in models))
        dataset = _with_common_classes(dataset, list(entries.values()), device)
        seconds = {name: _warm_seconds(name, entry, dataset, device) for name, entry in entries.items()}
        for name, share in [(name, share) for share in _SMALLER[::-1] for name in candidates]:
            if (size := _scaled_input(entries[name], share, dataset, device)) and has_time():
                candidates.append(smaller := f"{name}@{size}")
                entries[smaller] = entries[name] | {"size": size}
                seconds[smaller] = _warm_seconds(smaller, entries[smaller], dataset, device)
        return cls(dataset, entries, seconds, candidates, names[reference] if reference else None)

    def experiment(self, footage: DatasetSettings, budget: Budget, longest: int, threads: int) -> Experiment:
        """Without the configs that cannot be within the budget."""
        intervals = [interval for interval in _INTERVALS if interval <= longest]
        ahead = [k for k in intervals if budget.max_lookahead is None or k - 1 <= budget.max_lookahead]
        methods: list[dict[str, Any]] = [{"method": "per_frame", "detector": list(self.entries)}]
        for name in self.candidates:
            least = self.seconds[name] * (budget.min_fps or 0) / 1.5  # one frame's time is a rough guide
            for group, own in ((_CAUSAL, intervals), (_LOOKING_AHEAD, ahead)):
                if affordable := [interval for interval in own if interval >= min(least, longest)]:
                    methods.append({"method": group, "detector": name, "interval": affordable})
        content = {"datasets": [footage.model_dump(mode="json", exclude_none=True)], "threads": threads}
        return parse_experiment(content | {"detectors": self.entries, "methods": methods}, parse_path("recommend"))


def _settings(entry: dict[str, Any]) -> Any:
    return parse_detector(entry, parse_path("."))


def _with_common_classes(dataset: Dataset, entries: list[dict[str, Any]], device: Device) -> Dataset:
    """Footage without labels gets the classes that every detector has, of those that were chosen."""
    if dataset.origin != "unlabelled":
        return dataset
    chosen, dataset = dataset.classes, replace(dataset, classes=())
    owns = [with_classes(dataset, [_settings(entry)], device).classes for entry in entries]
    wanted = own_names(chosen or min(owns, key=len), None)
    common = [name for name in wanted if all(ClassMap.between(own, [name]).covered([name]) for own in owns)]
    if name := next((name for name in chosen if name not in common), None):
        lacking = next(own for own in owns if not ClassMap.between(own, [name]).covered([name]))
        raise BadInput(f"classes: {unknown('class of a detector', name, lacking)}")
    if not common:
        raise BadInput(f"the detectors and the reference share no class: {'; '.join(map(listed, owns))}")
    return replace(dataset, classes=tuple(common))


def _warm_seconds(name: str, entry: dict[str, Any], dataset: Dataset, device: Device) -> float:
    with blamed_on(f"detector '{name}'"):
        if not isinstance(settings := _settings(entry), ModelSettings):
            return 0.0
        _log.info("Preparing %s", name)
        detector = ModelDetector(loaded_model(settings, device), dataset.classes, settings.classes)
        frame = dataset.videos[0].frame(0)
        with device.in_use():
            detector.warm_up(frame)
            start = perf_counter()
            detector.detect(frame)
            return perf_counter() - start


def _scaled_input(entry: dict[str, Any], share: float, dataset: Dataset, device: Device) -> str | None:
    settings, video = _settings(entry), dataset.videos[0]
    if not (isinstance(settings, ModelSettings) and (model := loaded_model(settings, device)).takes_other_sizes):
        return None
    width, height = (round(share * side) for side in model.input_size(video.width, video.height))
    return f"{width}x{height}" if min(width, height) >= 96 else None
