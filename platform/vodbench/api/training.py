"""Follows recipes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vodbench.api.arguments import PathLike
from vodbench.cluster.connection import connected
from vodbench.files import local_path, output_path
from vodbench.hardware import Device, Placement, core_count
from vodbench.settings import as_list

if TYPE_CHECKING:
    from vodbench.training.steps import Job


def train(
    recipe: PathLike,
    *,
    data: PathLike | Sequence[PathLike] = (),
    out: PathLike | None = None,
    workers: int | None = None,
    address: str | None = None,
    device: str = "auto",
) -> list[Path]:
    """Follows a recipe file, from where it last stopped. Returns each step's weights."""
    from vodbench.training.recipe import read_recipe
    from vodbench.training.steps import follow_recipe

    placement = Placement.checked(workers, address, device)
    folders = [local_path(folder) for folder in as_list(data)]
    chosen = read_recipe(local_path(recipe), folders, output_path(out) if out else None)
    return follow_recipe(chosen, lambda job: _train(job, placement))


def _train(job: "Job", placement: Placement) -> None:
    from vodbench.training.loop import Worker

    if placement.trains_here():
        job.run(Worker(Device(placement.local_gpu(), core_count())))
        return
    job.build()  # shows bad settings at once, and fetches the starting weights once
    with connected(placement.address, for_training=True):
        from vodbench.cluster.training import train_on_ray

        train_on_ray(job, placement.workers, placement.gpu)
