"""Each trainable part's steps on one core, against the same steps on samples that are already made."""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from harness import keep_to_one_core, write_experiment
from vodbench.datasets.reading import read_datasets
from vodbench.hardware import Device
from vodbench.training.checkpoints import CheckpointFile
from vodbench.training.loop import Worker, fit
from vodbench.training.material import Material
from vodbench.training.recipe import read_recipe

STEPS = {  # with the samples to time
    "efficientdet": ({"weights": "demo", "size": "384x216", "batch_size": 4}, 16),
    "torchvision": ({"weights": "rcnn.pth", "size": "384x216", "batch_size": 1}, 3),
    "salisa": ({"batch_size": 32}, 256),
    "siamfc": ({}, 64),
    "dff": ({"detector": "demo", "size": "384x216", "batch_size": 4}, 16),
    "lattice": ({}, 48),
    "tubes": ({}, 64),
}


class Unsaved(CheckpointFile):
    def save(self, *_: object) -> None:
        """One checkpoint would outweigh these few steps."""


def ms_per_sample(file: Path) -> tuple[float, float]:
    """As it trains, and with no samples to make."""
    recipe = read_recipe(file)
    settings, material = recipe.steps[0].settings, Material.of(read_datasets(recipe.datasets, ("train",)), 0.1)
    part, count = settings.build(material), STEPS[settings.train][1]
    part.prepare(Device())
    settings = settings.model_copy(update={"epochs": count / part.sample_count})
    ready, times = [part.sample(k, np.random.default_rng(k)) for k in range(count)], []
    for name in ("warm-up", "as it is", "ready"):
        if name == "ready":
            part.sample = lambda index, _: ready[index % count]
        checkpoint = Unsaved(file.with_name(f"{settings.train}-{name}.safetensors"), "0" * 12)
        start = time.perf_counter()
        fit(part, settings, 0, checkpoint, Worker(Device()))
        times.append(1000 * (time.perf_counter() - start) / count)
    return times[1], times[2]


if __name__ == "__main__":
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name, Device().in_use():
        torch.save(fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict(), Path(name, "rcnn.pth"))
        for part, (settings, _) in STEPS.items():
            step = {"train": part, "out": "a.safetensors", "epochs": 1, "lr": 1e-6, "validations": 1, **settings}
            datasets = [{"rendered": {"scenes": 12, "frames": 33}}]
            ours, bare = ms_per_sample(write_experiment(Path(name, part), datasets=datasets, steps=[step]))
            print(f"{part}: {ours:.1f} ms a sample, {ours / bare:.2f}x the bare steps", flush=True)
