"""Goes through a recipe, and passes over the steps whose weights are already there."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import torch

from vodbench.datasets.reading import read_datasets
from vodbench.digests import digest, file_sha256
from vodbench.errors import BadInput
from vodbench.files import local_copy, move
from vodbench.locks import exclusive
from vodbench.paths import AnyPath, parse_path
from vodbench.settings import blamed_on
from vodbench.training.checkpoints import CheckpointFile
from vodbench.training.loop import Worker, describe_validation, fit
from vodbench.training.material import Material
from vodbench.training.part import Part
from vodbench.training.recipe import PlannedStep, Recipe, with_texts_replaced
from vodbench.weights import Card, card_in, save_weights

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
            part.prepare(worker.device)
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


def follow_recipe(recipe: Recipe, run_job: Callable[[Job], None]) -> list[AnyPath]:
    material = _read_material(recipe)
    files = [step.file for step in recipe.steps]
    for number, step in enumerate(recipe.steps, 1):  # a late step's slip should not wait for the early ones
        for name in step.settings.input_files():
            if parse_path(name) not in files[: number - 1] and not parse_path(name).exists():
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
        if dataset.origin == "unlabelled":
            raise BadInput(f"{entry.path}: no labels found, only {dataset.format}, so there is nothing to train on")
        if entry.split is None and dataset.split in ("test", "val"):
            raise BadInput(f"{entry.path}: has only the split '{dataset.split}', which is for testing, not training")
    if any(step.settings.reads_images for step in recipe.steps):
        for video in (video for dataset in datasets for video in dataset.videos):
            video.require_images()
    return Material.of(datasets, recipe.validation)


def _job(recipe: Recipe, number: int, material: Material) -> Job:
    step = recipe.steps[number - 1]
    inputs = {name: file_sha256(local_copy(name)) for name in step.settings.input_files() if parse_path(name).is_file()}
    settings = step.settings.model_dump(mode="json", exclude=set(_NO_EFFECT_ON_WEIGHTS), exclude_defaults=True)
    settings = with_texts_replaced(settings, inputs)  # so that the files may move
    settings |= {"code": step.plugin.digest} if step.plugin else {}
    clips = [(clip.video.labels_digest(), clip.stop) for clip in material.training]
    described: dict[str, object] = {
        "datasets": [entry.model_dump(mode="json", exclude_none=True) for entry in recipe.datasets],
        "validation": recipe.validation,
        "seed": recipe.seed,
        "steps": [earlier.written for earlier in recipe.steps[:number]],
    }
    return Job(step, material, recipe.seed, described, digest(settings, recipe.seed, clips, material.classes))


def _fingerprint_of(file: AnyPath) -> str | None:
    card = card_in(file) if file.exists() else None
    return card.fingerprint if card else None


def _set_aside(file: AnyPath) -> None:
    """Weights from another recipe may have taken days."""
    if file.exists():
        kept = file.parent / "superseded" / f"{file.stem}.{file_sha256(local_copy(file))[:12]}{file.suffix}"
        move(file, kept)
        _log.info("The earlier %s is now %s", file.name, kept)
