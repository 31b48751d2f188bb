"""The recipe file: data sets, and steps that each train one part into one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from vodbench.datasets.reading import DatasetList, DatasetSettings, chosen_datasets
from vodbench.errors import BadInput, unknown
from vodbench.files import output_path
from vodbench.settings import Settings, as_list, blamed_on, read_yaml
from vodbench.training.part import Step

# What `train` may name, and the class of its settings in parts/NAME.py.
_STEPS = {"efficientdet": "EfficientDetStep", "salisa": "SalisaStep", "siamfc": "SiamFCStep", "dff": "DffStep"}


@dataclass(frozen=True)
class PlannedStep:
    settings: Step
    written: dict[str, Any]  # as in the file, which names no folder of this machine
    file: Path


@dataclass(frozen=True)
class Recipe:
    path: Path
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


def read_recipe(path: Path, data: Sequence[Path] = (), out: Path | None = None) -> Recipe:
    """`data` replaces the file's data sets. `out` is the weights' folder, or the last step's file."""
    content = read_yaml(path)
    with blamed_on(path):
        file = _File.model_validate(content, context={"folder": path.parent})
        datasets = chosen_datasets(file.datasets, data)
        out = out or (output_path(file.out, path.parent) if file.out else output_path(Path("weights", path.stem)))
        names_a_file = out.suffix == ".safetensors"
        steps: list[PlannedStep] = []
        for number, written in enumerate(file.steps, 1):
            with blamed_on(f"step {number}"):
                settings = _parse_step(written, {step.settings.out: step.file for step in steps}, path.parent)
            target = (out.parent if names_a_file else out) / settings.out
            steps.append(PlannedStep(settings, written, out if names_a_file and number == len(file.steps) else target))
        if len({step.file for step in steps}) < len(steps):
            raise BadInput("two steps have the same 'out'")
    return Recipe(path, datasets, file.validation, file.seed, steps)


def _parse_step(written: dict[str, Any], earlier: dict[str, Path], folder: Path) -> Step:
    part = str(written.get("train"))
    if part not in _STEPS:
        raise BadInput(f"train: {unknown('part', part, _STEPS)}")
    # A setting that names an earlier step's file means that file, wherever it is written.
    linked = {key: str(earlier[value]) for key, value in written.items() if key != "out" and str(value) in earlier}
    step: type[Step] = getattr(import_module(f"vodbench.training.parts.{part}"), _STEPS[part])
    return step.model_validate(written | linked, context={"folder": folder})
