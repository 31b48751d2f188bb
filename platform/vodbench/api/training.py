"""Follows recipes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vodbench.api.arguments import PathLike, parsed_paths
from vodbench.cluster.connection import connected
from vodbench.files import output_path
from vodbench.hardware import Device, Placement, core_count
from vodbench.paths import AnyPath, parse_path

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
) -> list[AnyPath]:
    """Follows a recipe file, from where it last stopped. Returns each step's weights."""
    from vodbench.training.recipe import read_recipe
    from vodbench.training.steps import follow_recipe

    placement = Placement.checked(workers, address, device)
    chosen = read_recipe(parse_path(recipe), parsed_paths(data), output_path(out) if out else None)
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
