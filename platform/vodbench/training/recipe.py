"""The recipe file: data sets, and steps that each train one part into one file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from vodbench.datasets.reading import DatasetList, DatasetSettings, chosen_datasets
from vodbench.errors import BadInput, unknown
from vodbench.files import output_path
from vodbench.paths import AnyPath
from vodbench.plugins import Plugin, names_a_plugin
from vodbench.settings import Settings, as_list, blamed_on, read_yaml
from vodbench.training.part import Step

# What `train` may name, and the class of its settings in parts/NAME.py.
_STEPS = {
    "efficientdet": "EfficientDetStep",
    "salisa": "SalisaStep",
    "siamfc": "SiamFCStep",
    "dff": "DffStep",
    "lattice": "LatticeStep",
    "tubes": "TubesStep",
    "torchvision": "TorchvisionStep",
}


@dataclass(frozen=True)
class PlannedStep:
    settings: Step
    written: dict[str, Any]  # as in the file, which names no folder of this machine
    file: AnyPath
    plugin: Plugin | None = None


@dataclass(frozen=True)
class Recipe:
    path: AnyPath
    datasets: Sequence[DatasetSettings]
    validation: float
    seed: int
    steps: Sequence[PlannedStep]


class _File(Settings):
    datasets: DatasetList = ()
    out: str | None = None
    validation: float = Field(default=0.1, ge=0, lt=1)
    seed: int = Field(default=0, ge=0)
    steps: Annotated[list[dict[str, Any]], BeforeValidator(as_list), Field(min_length=1)]


def read_recipe(path: AnyPath, data: Sequence[AnyPath] = (), out: AnyPath | None = None) -> Recipe:
    """`data` replaces the file's data sets. `out` is the weights' folder, or the last step's file."""
    content = read_yaml(path)
    with blamed_on(path):
        file = _File.model_validate(content, context={"folder": path.parent})
        datasets = chosen_datasets(file.datasets, data)
        out = out or (output_path(file.out, path.parent) if file.out else output_path(f"weights/{path.stem}"))
        names_a_file = out.suffix == ".safetensors"
        steps: list[PlannedStep] = []
        for number, written in enumerate(file.steps, 1):
            with blamed_on(f"step {number}"):
                earlier = {step.settings.out: str(step.file) for step in steps}
                settings, plugin = _parse_step(written, earlier, path.parent)
            target = (out.parent if names_a_file else out) / settings.out
            is_named = names_a_file and number == len(file.steps)
            steps.append(PlannedStep(settings, written, out if is_named else target, plugin))
        if len({step.file for step in steps}) < len(steps):
            raise BadInput("two steps have the same 'out'")
    return Recipe(path, datasets, file.validation, file.seed, steps)


def with_texts_replaced(settings: dict[str, Any], replacements: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: with_texts_replaced(value, replacements)
        if isinstance(value, dict)
        else replacements.get(str(value), value)
        for key, value in settings.items()
    }


def _parse_step(written: dict[str, Any], earlier: dict[str, str], folder: AnyPath) -> tuple[Step, Plugin | None]:
    part = str(written.get("train"))
    plugin = Plugin.find(part, folder) if names_a_plugin(part) else None
    if plugin is None and part not in _STEPS:
        raise BadInput(f"train: {unknown('part', part, _STEPS)}")
    # A setting that names an earlier step's file means that file, wherever it is written.
    linked = with_texts_replaced({key: value for key, value in written.items() if key != "out"}, earlier)
    step = plugin.load() if plugin else getattr(import_module(f"vodbench.training.parts.{part}"), _STEPS[part])
    if not issubclass(step, Step):
        raise BadInput(f"train: {part} does not derive from vodbench.training.part.Step")
    return step.model_validate(written | linked, context={"folder": folder}), plugin
