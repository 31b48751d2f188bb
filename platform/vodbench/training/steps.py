"""Goes through a recipe, and passes over the steps whose weights are already there."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from vodbench.datasets.reading import read_datasets
from vodbench.digests import digest, file_sha256
from vodbench.errors import BadInput
from vodbench.files import exclusive
from vodbench.settings import blamed_on
from vodbench.training.checkpoints import CheckpointFile
from vodbench.training.loop import Worker, describe_validation, fit
from vodbench.training.material import Material
from vodbench.training.part import Part
from vodbench.training.recipe import PlannedStep, Recipe
from vodbench.weights import Card, load_weights, save_weights

_log = logging.getLogger(__name__)
_TRAINING_SPLITS = ("train", "all")
_NO_EFFECT_ON_WEIGHTS = ("out", "validations", "checkpoint_seconds")


@dataclass(frozen=True)
class Job:
    """One step, with all that a worker needs to train it."""

    step: PlannedStep
    material: Material
    seed: int
    recipe: dict[str, object]  # for the card
    fingerprint: str

    def build(self) -> Part:
        torch.manual_seed(self.seed)
        return self.step.settings.build(self.material)

    def run(self, worker: Worker) -> None:
        settings, checkpoint = self.step.settings, CheckpointFile(self.step.file, self.fingerprint)
        with worker.device.in_use(tf32=True):
            part = self.build()
            fit(part, settings, self.seed, checkpoint, worker)
            if not worker.leads:
                return
            validation = part.validate(worker.device)
        _log.info(describe_validation(validation, settings.epochs))
        card = Card(
            part=settings.train,
            architecture=part.architecture,
            classes=part.classes,
            recipe=self.recipe,
            trained_on=tuple(dict.fromkeys((*part.inherited, *self.material.seen()))),
            validation=validation,
            fingerprint=self.fingerprint,
        )
        state = part.state()
        if settings.store_half:
            state = {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in state.items()}
        _set_aside(self.step.file)
        save_weights(self.step.file, state, card)
        checkpoint.path.unlink(missing_ok=True)


def follow_recipe(recipe: Recipe, run_job: Callable[[Job], None]) -> list[Path]:
    material = _read_material(recipe)
    files = [step.file for step in recipe.steps]
    for number, step in enumerate(recipe.steps, 1):  # a late step's slip should not wait for the early ones
        for name in step.settings.input_files():
            if Path(name) not in files[: number - 1] and not Path(name).is_file():
                raise BadInput(f"{recipe.path}: step {number}: {name}: no such file")
    for number, step in enumerate(recipe.steps, 1):
        with blamed_on(f"{recipe.path}: step {number}"), exclusive(step.file.with_name(f".{step.file.name}.lock")):
            job = _job(recipe, number, material)
            if _fingerprint_of(step.file) == job.fingerprint:
                _log.info("Step %d of %d: %s is already trained", number, len(files), step.file)
                continue
            _log.info("Step %d of %d: training %s into %s", number, len(files), step.settings.train, step.file)
            run_job(job)
    return files


def _read_material(recipe: Recipe) -> Material:
    datasets = read_datasets(recipe.datasets, _TRAINING_SPLITS)
    for entry, dataset in zip(recipe.datasets, datasets, strict=True):
        if entry.split is None and dataset.split in ("test", "val"):
            raise BadInput(f"{entry.path}: has only the split '{dataset.split}', which is for testing, not training")
    if any(step.settings.reads_images for step in recipe.steps):
        for video in (video for dataset in datasets for video in dataset.videos):
            video.require_images()
    return Material.of(datasets, recipe.validation)


def _job(recipe: Recipe, number: int, material: Material) -> Job:
    step = recipe.steps[number - 1]
    inputs = {name: file_sha256(Path(name)) for name in step.settings.input_files()}
    settings = step.settings.model_dump(mode="json", exclude=set(_NO_EFFECT_ON_WEIGHTS), exclude_defaults=True)
    settings = {key: inputs.get(str(value), value) for key, value in settings.items()}  # so that the files may move
    clips = [(clip.video.labels_digest(), clip.stop) for clip in material.training]
    described: dict[str, object] = {
        "datasets": [entry.model_dump(mode="json", exclude_none=True) for entry in recipe.datasets],
        "validation": recipe.validation,
        "seed": recipe.seed,
        "steps": [earlier.written for earlier in recipe.steps[:number]],
    }
    return Job(step, material, recipe.seed, described, digest(settings, recipe.seed, clips, material.classes))


def _fingerprint_of(file: Path) -> str | None:
    card = load_weights(file)[1] if file.exists() else None
    return card.fingerprint if card else None


def _set_aside(file: Path) -> None:
    """Weights from another recipe may have taken days."""
    if file.exists():
        kept = file.parent / "superseded" / f"{file.stem}.{file_sha256(file)[:12]}{file.suffix}"
        kept.parent.mkdir(exist_ok=True)
        os.replace(file, kept)
        _log.info("The earlier %s is now %s", file.name, kept)
