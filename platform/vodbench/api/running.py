"""Runs experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from vodbench.api.arguments import PathLike, parsed_paths
from vodbench.api.results import rank_and_store, write_run_report
from vodbench.cluster.connection import connected
from vodbench.engine.estimate import task_seconds, wall_seconds
from vodbench.engine.models import models_unloaded_after
from vodbench.engine.plan import Plan
from vodbench.engine.running import carry_out
from vodbench.engine.tasks import Executor
from vodbench.engine.worker import InProcess
from vodbench.experiment import DEMO, Experiment, read_experiment
from vodbench.files import output_path
from vodbench.hardware import Device, Placement, has_gpu
from vodbench.paths import AnyPath, parse_path
from vodbench.report.board import Leaderboard
from vodbench.store import run_paths
from vodbench.store.manifest import Failure
from vodbench.store.run_writer import RunWriter


@dataclass(frozen=True)
class Run:
    path: AnyPath
    leaderboard: Leaderboard
    failures: Sequence[Failure]  # the other videos are stored

    @property
    def report(self) -> AnyPath:
        return self.path / run_paths.REPORT


def run(
    experiment: PathLike | None = None,
    *,
    data: PathLike | Sequence[PathLike] = (),
    out: PathLike | None = None,
    workers: int | None = None,
    address: str | None = None,
    device: str = "auto",
) -> Run:
    """Runs an experiment file, or the demo, into the folder `out`. What is already there is not run again."""
    placement = Placement.checked(workers, address, device)
    chosen, folder = _experiment_and_folder(experiment, data, out)
    writer = RunWriter(folder)
    with models_unloaded_after():
        plan = Plan(chosen)
        with writer.locked():
            failures = carry_out(plan, writer, lambda: _executor(placement, plan))
            write_run_report(board := rank_and_store(folder), chosen, plan.datasets)
    return Run(folder, board, failures)


def dry_run(
    experiment: PathLike | None = None,
    *,
    data: PathLike | Sequence[PathLike] = (),
    out: PathLike | None = None,
    workers: int | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Makes the checks of `run`, fetches the weights, and times a few frames here. It writes no results."""
    placement = Placement.checked(workers, None, device)
    chosen, folder = _experiment_and_folder(experiment, data, out)
    with models_unloaded_after():
        plan = Plan(chosen)
        gpu = plan.runs_networks and placement.gpu is not False and has_gpu()  # a login node may have none
        missing = RunWriter(folder).missing(plan.keys)
        seconds = task_seconds(plan, missing, gpu) if gpu or placement.gpu is not True else None
    count = placement.local_workers(gpu, chosen.threads)
    return {
        "out": str(folder),
        "datasets": {dataset.name: sum(video.length for video in dataset.videos) for dataset in plan.datasets},
        "configs": [config.name for config in chosen.configs],
        "frames_to_run": plan.frames_in(missing),
        "hardware": Device(gpu, chosen.threads).describe(),
        "workers": count,
        "seconds": None if seconds is None else wall_seconds(seconds, count),
    }


def _experiment_and_folder(
    experiment: PathLike | None, data: PathLike | Sequence[PathLike], out: PathLike | None
) -> tuple[Experiment, AnyPath]:
    path, folders = parse_path(experiment or DEMO), parsed_paths(data)
    # The same command gives the same folder, which is what lets it resume.
    default = "reports/runs/" + "-".join([path.stem, *(folder.name for folder in folders)])
    return read_experiment(path, folders), output_path(out or default)


@contextmanager
def _executor(placement: Placement, plan: Plan) -> Iterator[Executor]:
    if placement.workers == 0:
        yield InProcess(gpu=plan.runs_networks and placement.local_gpu())
        return
    with connected(placement.address):
        from vodbench.cluster.executor import OnRay

        wants_gpu = placement.gpu if plan.runs_networks else False
        yield OnRay(placement.workers, plan.experiment.threads, wants_gpu, plan.experiment.stall_seconds)
