"""Recommends a config for a user's own cameras, and puts it to use."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from time import monotonic
from typing import TYPE_CHECKING, Any

from vodbench.api.arguments import PathLike
from vodbench.api.results import rank_and_store, write_run_report
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.engine.models import models_unloaded_after
from vodbench.errors import BadInput, listed, unknown
from vodbench.experiment import Config, Experiment, read_experiment
from vodbench.files import output_path, write_atomically
from vodbench.hardware import Device, Placement, core_count
from vodbench.paths import AnyPath, parse_path
from vodbench.recommend.request import Budget, Request, regions_by_camera
from vodbench.report.board import Leaderboard
from vodbench.report.recommendation import Recommendation
from vodbench.settings import blamed_on
from vodbench.store import run_paths
from vodbench.store.run_writer import RunWriter

if TYPE_CHECKING:
    from vodbench.engine.live import Pipeline
    from vodbench.recommend.capacity import Capacity

_MOST_THREADS = 8  # one frame gains little from more


@dataclass(frozen=True)
class Recommended:
    path: AnyPath
    row: dict[str, Any]  # the winner's, on the confirmation clips
    findings: Recommendation
    capacities: Sequence["Capacity"]
    leaderboard: Leaderboard

    @property
    def experiment(self) -> AnyPath:
        return self.path / run_paths.WINNER

    @property
    def report(self) -> AnyPath:
        return self.path / run_paths.REPORT


def recommend(
    data: PathLike,
    *,
    min_fps: float | None = None,
    max_gmacs: float | None = None,
    max_lookahead: int | None = None,
    split: str | None = None,
    threads: int | None = None,
    out: PathLike | None = None,
    device: str = "auto",
    **options: Any,
) -> Recommended:
    """`options` are the command's others, such as `detectors`, `reference`, `classes`, `search_time` and `cameras`."""
    started = monotonic()
    with blamed_on("recommend"):
        request = Request(budget=Budget(min_fps=min_fps, max_gmacs=max_gmacs, max_lookahead=max_lookahead), **options)
        footage = DatasetSettings(
            path=data,
            split=split,
            protocol=request.protocol,
            classes=request.classes or None,
            ignore=regions_by_camera(request.ignore),
        )
    writer = RunWriter(folder := output_path(out or f"reports/runs/recommend-{parse_path(data).stem}"))
    from vodbench.recommend.capacity import Stage  # these import torch
    from vodbench.recommend.findings import findings
    from vodbench.recommend.search import CONFIRMATION, search
    from vodbench.recommend.storing import store_search, write_winner

    where = _device(device, threads or min(core_count(), _MOST_THREADS))
    with models_unloaded_after(), writer.locked():
        found = search(footage, request, where, started)
        experiment, cameras = found.trials.plan.experiment, found.trials.footage
        datasets, board = store_search(found, writer), rank_and_store(folder)
        write_winner(found, folder)
        capacities = []
        if request.cameras:
            stage = Stage(
                experiment.detectors, cameras.classes, cameras.videos, request.fps or cameras.videos[0].fps, where.gpu
            )
            with closing(stage):
                capacities = [stage.most_streams(_config(experiment, name)) for name in found.finalists]
        rows = {row.config: row for row in board.rows if row.dataset == CONFIRMATION}
        conclusion = findings(found, rows, capacities)
        write_atomically(folder / run_paths.RECOMMENDATION, conclusion.model_dump_json(indent=1).encode())
        write_run_report(board, replace(experiment, pictures="all" if request.pictures else "none"), datasets[:1])
    return Recommended(folder, rows[found.winner].to_record(), conclusion, capacities, board)


def load(experiment: PathLike, *, config: str | None = None, device: str = "auto") -> "Pipeline":
    """An experiment's only config, or the one that is named, ready for `for boxes in pipeline(images)`."""
    from vodbench.engine.live import Pipeline

    chosen = read_experiment(parse_path(experiment), data_optional=True)
    classes = chosen.datasets[0].classes if chosen.datasets else None
    with models_unloaded_after(), blamed_on(chosen.path):
        return Pipeline.of(_config(chosen, config), chosen.detectors, classes, _device(device, chosen.threads))


def apply(
    experiment: PathLike,
    video: PathLike,
    *,
    out: PathLike = ".",
    config: str | None = None,
    min_score: float = 0.5,
    device: str = "auto",
) -> tuple[AnyPath, AnyPath]:
    """Writes a video's boxes as Parquet, and a copy of it with those of `min_score` or more drawn in."""
    from vodbench.recommend.annotating import annotate

    with blamed_on("apply"):
        footage = read_dataset(DatasetSettings(path=video))
    if len(footage.videos) > 1:
        raise BadInput(f"{video}: holds {len(footage.videos)} videos; give one")
    footage.videos[0].require_images()
    files = [output_path(out) / f"{parse_path(video).stem}.{kind}" for kind in ("boxes.parquet", "annotated.mp4")]
    annotate(load(experiment, config=config, device=device), footage.videos[0], files[0], files[1], min_score)
    return files[0], files[1]


def capacity(
    experiment: PathLike,
    *,
    fps: float | None = None,
    streams: int | None = None,
    seconds: float = 10.0,
    config: str | None = None,
    device: str = "auto",
) -> "Capacity":
    """Plays the experiment's first data set as live streams: that many, or else the most that this machine sustains."""
    from vodbench.recommend.capacity import Stage

    if not all(value is None or value > 0 for value in (fps, streams, seconds)):
        raise BadInput("fps, streams and seconds must be more than 0")
    chosen = read_experiment(parse_path(experiment))
    own, cameras = _config(chosen, config), read_dataset(chosen.datasets[0])
    gpu, rate = _device(device, 1).gpu, fps or cameras.videos[0].fps
    with closing(Stage(chosen.detectors, cameras.classes, cameras.videos, rate, gpu)) as stage:
        return stage.play(own, streams, seconds) if streams else stage.most_streams(own, seconds)


def _device(choice: str, threads: int) -> Device:
    if threads < 1:
        raise BadInput(f"threads must be 1 or more, not {threads}")
    return Device(Placement.checked(0, None, choice).local_gpu(), threads)


def _config(experiment: Experiment, name: str | None) -> Config:
    configs = {config.name: config for config in experiment.configs}
    if name is None and len(configs) > 1:
        raise BadInput(f"has several configs; choose one (--config) from: {listed(map(repr, configs))}")
    if name is not None and name not in configs:
        raise BadInput(unknown("config", name, configs))
    return configs[name or next(iter(configs))]
