"""Runs experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vodbench.api.arguments import PathLike
from vodbench.api.results import summarise
from vodbench.cluster.connection import connected
from vodbench.engine.models import models_unloaded_after
from vodbench.engine.plan import Plan
from vodbench.engine.running import carry_out
from vodbench.engine.tasks import Executor, Failure
from vodbench.engine.worker import InProcess
from vodbench.experiment import DEMO, Experiment, read_experiment
from vodbench.files import local_path, output_path
from vodbench.hardware import Placement
from vodbench.report.board import Leaderboard
from vodbench.settings import as_list
from vodbench.store import run_paths
from vodbench.store.run_writer import RunWriter


@dataclass(frozen=True)
class Run:
    path: Path
    leaderboard: Leaderboard
    failures: Sequence[Failure]  # the other videos are stored

    @property
    def report(self) -> Path:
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
            board = summarise(folder, plan)
    return Run(folder, board, failures)


def dry_run(
    experiment: PathLike | None = None, *, data: PathLike | Sequence[PathLike] = (), out: PathLike | None = None
) -> dict[str, Any]:
    """Makes the checks of `run` and fetches the weights, then says what a run would do."""
    chosen, folder = _experiment_and_folder(experiment, data, out)
    with models_unloaded_after():
        plan = Plan(chosen)
    return {
        "out": str(folder),
        "datasets": {dataset.name: sum(video.length for video in dataset.videos) for dataset in plan.datasets},
        "configs": [config.name for config in chosen.configs],
        "frames_to_run": plan.frames_in(RunWriter(folder).missing(plan.keys)),
    }


def _experiment_and_folder(
    experiment: PathLike | None, data: PathLike | Sequence[PathLike], out: PathLike | None
) -> tuple[Experiment, Path]:
    path, folders = local_path(experiment or DEMO), [local_path(folder) for folder in as_list(data)]
    # The same command gives the same folder, which is what lets it resume.
    default = Path("reports", "runs", "-".join([path.stem, *(folder.name for folder in folders)]))
    return read_experiment(path, folders), output_path(out or default)


@contextmanager
def _executor(placement: Placement, plan: Plan) -> Iterator[Executor]:
    if placement.workers == 0:
        yield InProcess(gpu=plan.runs_networks and placement.local_gpu())
        return
    with connected(placement.address):
        from vodbench.cluster.executor import OnRay

        yield OnRay(placement.workers, plan.experiment.threads, placement.gpu if plan.runs_networks else False)
