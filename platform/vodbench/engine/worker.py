"""Runs one task, wherever it has been sent."""

import gc
import traceback
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain

from vodbench.datasets.rendered import rendered_here
from vodbench.detectors.base import Detector
from vodbench.detectors.replay import Replay
from vodbench.digests import file_sha256
from vodbench.engine.models import pinned_model
from vodbench.engine.recorder import Recorder
from vodbench.engine.streams import run_in_step
from vodbench.engine.tasks import OnProgress, Outcomes, PinnedModel, VideoResult, VideoTask
from vodbench.errors import BadInput
from vodbench.files import local_copy
from vodbench.footage import Video
from vodbench.frame import Frame
from vodbench.hardware import Device, blas_threads, core_count, has_gpu
from vodbench.paths import parse_path
from vodbench.store.manifest import Failure

_DECODERS_FOR_A_GPU = 3  # threads; one core decodes more slowly than a GPU detects


@dataclass(frozen=True)
class InProcess:
    """The executor of `--workers 0`."""

    gpu: bool

    def check_access(self, samples: Sequence[VideoTask]) -> None:
        """Planning has already read the same files."""

    def run(self, tasks: Iterable[VideoTask], on_progress: OnProgress) -> Outcomes:
        return (run_task(task, self.gpu, on_progress) for task in tasks)


def run_task(task: VideoTask, may_use_gpu: bool, on_progress: OnProgress) -> VideoResult | Failure:
    try:
        device = Device(may_use_gpu and task.runs_networks and has_gpu(), task.threads)
        with device.in_use() if task.uses_pixels else nullcontext(), blas_threads(task.threads):
            return _run(task, device, on_progress)
    except BadInput as error:
        return task.failed(str(error))
    except Exception:
        return task.failed(traceback.format_exc())


def lacking_access(task: VideoTask) -> str | None:
    """What keeps this machine from reading the task's video or weights."""
    models = [given.settings for given in task.detectors.values() if isinstance(given, PinnedModel)]
    try:
        for path in (*task.method_weights, *(parse_path(name) for model in models for name in model.files())):
            if not path.is_dir():
                local_copy(path)
        if task.uses_pixels:
            _video_here(task).frame(0).decode()
    except BadInput as error:
        return str(error)
    return None


@dataclass(frozen=True)
class _Ready:
    """A detector, and where its times come from."""

    detector: Detector
    hardware: set[str]
    precisions: set[str]
    backend: str


def _run(task: VideoTask, device: Device, on_progress: OnProgress) -> VideoResult:
    for file, sha256 in task.method_weights.items():
        if file_sha256(local_copy(file)) != sha256:
            raise BadInput(f"{file}: has changed since the run started")
    video = _video_here(task)
    frames = video.frames(min(_DECODERS_FOR_A_GPU, core_count() - 1) if device.gpu else 0)
    first = next(frames)
    ready = {name: _make_ready(given, task, device, first) for name, given in task.detectors.items()}
    methods, recorders = [], []
    for key, config in task.configs.items():
        used = {field: ready[name] for field, name in config.detectors.items()}
        methods.append(config.type.instance(config.settings, {field: r.detector for field, r in used.items()}))
        columns = {
            "dataset": key.dataset,
            "config": key.config,
            "video": key.video,
            "hardware": _joined(r.hardware | {device.describe()} for r in used.values()),
            "precision": _joined(r.precisions for r in used.values()),
        }
        recorders.append(Recorder(config, task.classes, columns, task.lead_in))

    answers = run_in_step(methods, chain([first], frames), video.length, device.synchroniser())
    gc.freeze()  # a collection would walk all of torch's objects, and charge some frame 100 ms for it
    try:
        for count, answer in enumerate(answers, 1):
            recorders[answer.method].add(answer)
            if count % len(methods) == 0:
                on_progress(1)
        results = {}
        for key, recorder in zip(task.configs, recorders, strict=True):
            results[key] = recorder.finish(video.frame, device.synchroniser())
            on_progress(0)
    finally:
        gc.unfreeze()
    return VideoResult(results, device.describe(), {name: r.backend for name, r in ready.items()})


def _video_here(task: VideoTask) -> Video:
    if task.rendered and task.uses_pixels and task.video.images and not task.video.images.path.exists():
        return replace(task.video, images=rendered_here(*task.rendered, task.video.images.path))
    return task.video


def _make_ready(given: PinnedModel | Replay, task: VideoTask, device: Device, first: Frame) -> _Ready:
    if isinstance(given, Replay):
        return _Ready(given, given.recorded("hardware"), given.recorded("precision"), "replay")
    from vodbench.detectors.model import ModelDetector  # imports torch, which replays do without

    detector = ModelDetector(pinned_model(given, device), task.classes, given.settings.classes)
    detector.warm_up(first)
    return _Ready(detector, set(), {detector.model.precision}, detector.model.backend)


def _joined(sets: Iterable[set[str]]) -> str | None:
    return " + ".join(sorted(set().union(*sets))) or None
