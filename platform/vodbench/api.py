"""The Python interface. Each command of `vodbench` is one call of it. Bad input raises `BadInput`.

torch, Ray and plotly take seconds to import, so they are imported only by the calls that need them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from vodbench.cluster.connection import connected
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.engine.models import models_unloaded_after
from vodbench.engine.plan import Plan
from vodbench.engine.running import carry_out
from vodbench.engine.tasks import Executor, Failure
from vodbench.engine.worker import InProcess
from vodbench.errors import BadInput, unknown
from vodbench.experiment import DEMO, Experiment, read_experiment
from vodbench.files import local_path, output_path
from vodbench.footage import Protocol
from vodbench.hardware import Device, Placement, core_count
from vodbench.metrics.protocols import score_detections
from vodbench.report.board import Leaderboard
from vodbench.report.ranking import rank_runs
from vodbench.settings import as_list, blamed_on
from vodbench.store import run_paths
from vodbench.store.recordings import open_recording
from vodbench.store.run_reader import StoredRun
from vodbench.store.run_writer import RunWriter

if TYPE_CHECKING:
    from vodbench.training.steps import Job

__all__ = ["BadInput", "Leaderboard", "Run", "dry_run", "leaderboard", "report", "run", "score", "train"]

PathLike = str | Path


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
            stored = [StoredRun(folder)]
            board = Leaderboard(stored, rank_runs(stored, keep_scores=True))
            board.write_parquet(folder / run_paths.LEADERBOARD)
            board.write_report(folder / run_paths.REPORT)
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


def score(
    data: PathLike,
    detections: PathLike,
    *,
    split: str | None = None,
    protocol: str | None = None,
    videos: Sequence[str] = (),
    config: str | None = None,
    allow_missing: bool = False,
) -> dict[str, Any]:
    """Scores stored detections against a data set's labels."""
    with blamed_on("score"):
        settings = DatasetSettings(path=data, split=split, protocol=_protocol(protocol), videos=videos or None)
    dataset = read_dataset(settings)
    boxes = open_recording(local_path(detections), dataset, config, allow_missing=allow_missing).boxes
    dataset = dataset.lengthened_for(boxes)
    return {
        "protocol": dataset.protocol,
        "origin": dataset.origin,
        "videos": len(dataset.videos),
        "frames": sum(video.length for video in dataset.videos),
        **asdict(score_detections(dataset, boxes, dataset.protocol)),
    }


def leaderboard(*runs: PathLike, protocol: str | None = None) -> Leaderboard:
    """Ranks the configs of stored runs. A `protocol` other than their own scores the stored boxes again."""
    stored = [StoredRun(path) for path in dict.fromkeys(map(local_path, runs))]
    return Leaderboard(stored, rank_runs(stored, _protocol(protocol)))


def report(*runs: PathLike, protocol: str | None = None, out: PathLike = run_paths.REPORT) -> Path:
    """Writes one report for stored runs, and returns its path."""
    file = output_path(out)
    leaderboard(*runs, protocol=protocol).write_report(file)
    return file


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


def _protocol(name: Any) -> Protocol | None:
    if name is not None and name not in get_args(Protocol):
        raise BadInput(unknown("protocol", name, get_args(Protocol)))
    return name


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
