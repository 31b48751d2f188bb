"""Runs one task, wherever it has been sent."""

import gc
import traceback
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain

from threadpoolctl import threadpool_limits

from vodbench.detectors.base import Detector
from vodbench.detectors.replay import Replay
from vodbench.digests import file_sha256
from vodbench.engine.models import pinned_model
from vodbench.engine.streams import run_in_step
from vodbench.engine.tasks import Failure, OnProgress, PinnedModel, VideoResult, VideoTask
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.hardware import Device, has_gpu
from vodbench.methods.catalogue import find_method
from vodbench.store.tables import ResultEncoder


@dataclass(frozen=True)
class InProcess:
    """The executor of `--workers 0`."""

    gpu: bool

    def run(self, tasks: Iterable[VideoTask], on_progress: OnProgress) -> Iterator[VideoResult | Failure]:
        return (run_task(task, self.gpu, on_progress) for task in tasks)


def run_task(task: VideoTask, may_use_gpu: bool, on_progress: OnProgress) -> VideoResult | Failure:
    try:
        device = Device(may_use_gpu and task.runs_networks and has_gpu(), task.threads)
        with device.in_use() if task.uses_pixels else nullcontext(), threadpool_limits(task.threads):
            return _run(task, device, on_progress)
    except BadInput as error:
        return Failure(task.dataset, task.video.name, str(error))
    except Exception:
        return Failure(task.dataset, task.video.name, traceback.format_exc())


@dataclass(frozen=True)
class _Ready:
    """A detector, and where its times come from."""

    detector: Detector
    hardware: set[str]
    precisions: set[str]
    backend: str


def _run(task: VideoTask, device: Device, on_progress: OnProgress) -> VideoResult:
    for file, sha256 in task.method_weights.items():
        if file_sha256(file) != sha256:
            raise BadInput(f"{file}: has changed since the run started")
    frames = task.video.frames()
    first = next(frames)
    ready = {name: _make_ready(given, task, device, first) for name, given in task.detectors.items()}
    methods, encoders = [], []
    for key, config in task.configs.items():
        used = {field: ready[name] for field, name in config.detectors.items()}
        methods.append(find_method(config.method).instance(config.settings, {f: r.detector for f, r in used.items()}))
        columns = {
            "dataset": key.dataset,
            "config": key.config,
            "video": key.video,
            "hardware": _joined(r.hardware | {device.describe()} for r in used.values()),
            "precision": _joined(r.precisions for r in used.values()),
        }
        encoders.append(ResultEncoder(task.classes, columns))

    answers = run_in_step(methods, chain([first], frames), task.video.length, device.synchroniser())
    gc.freeze()  # a collection would walk all of torch's objects, and charge some frame 100 ms for it
    try:
        for count, answer in enumerate(answers, 1):
            encoders[answer.method].add(answer.boxes, answer.cost, answer.newest_frame_read)
            if count % len(methods) == 0:
                on_progress(1)
    finally:
        gc.unfreeze()
    results = {key: encoder.finish() for key, encoder in zip(task.configs, encoders, strict=True)}
    return VideoResult(results, device.describe(), {name: r.backend for name, r in ready.items()})


def _make_ready(given: PinnedModel | Replay, task: VideoTask, device: Device, first: Frame) -> _Ready:
    if isinstance(given, Replay):
        return _Ready(given, given.recorded("hardware"), given.recorded("precision"), "replay")
    from vodbench.detectors.model import ModelDetector  # imports torch, which replays do without

    detector = ModelDetector(pinned_model(given, device), task.classes, given.settings.classes)
    detector.warm_up(first)
    backends = _joined({network.backend} for network in detector.model.networks)
    return _Ready(detector, set(), {given.settings.precision}, str(backends))


def _joined(sets: Iterable[set[str]]) -> str | None:
    return " + ".join(sorted(set().union(*sets))) or None
