"""Runs each video as a Ray task."""

from collections.abc import Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vodbench.cluster.resources import slots, uses_gpus
from vodbench.engine.tasks import Failure, OnProgress, VideoResult, VideoTask
from vodbench.engine.worker import run_task
from vodbench.errors import BadInput

_REPORT_EVERY_S = 0.5


class OnRay:
    """Needs a connection. `workers` is the most videos in progress at once; None is all that the cluster fits."""

    def __init__(self, workers: int | None, threads: int, wants_gpu: bool | None) -> None:
        self.gpu = uses_gpus(wants_gpu)
        self._workers = workers
        self._threads = threads
        if not slots(self._threads, self.gpu):
            raise BadInput(f"no node of the cluster has {threads} CPU cores{' and a GPU' if self.gpu else ''}")

    def run(self, tasks: Iterable[VideoTask], on_progress: OnProgress) -> Iterator[VideoResult | Failure]:
        # max_calls=0 keeps a GPU's worker process, and so its models, from one task to the next.
        remote = ray.remote(num_cpus=self._threads, num_gpus=int(self.gpu), max_calls=0)(_run_and_report)
        counter = _start_counter()
        waiting = iter(tasks)
        in_flight: dict[ray.ObjectRef, tuple[str, str]] = {}  # data set and video
        room = self._workers or slots(self._threads, self.gpu)
        while True:
            for task in islice(waiting, max(room - len(in_flight), 0)):
                in_flight[remote.remote(task, self.gpu, counter)] = task.dataset, task.video.name
            if not in_flight:
                return
            finished, _ = ray.wait(list(in_flight), timeout=_REPORT_EVERY_S)
            on_progress(ray.get(counter.take.remote()))
            for reference in finished:
                dataset, video = in_flight.pop(reference)
                try:
                    yield ray.get(reference)
                except ray.exceptions.RayError as error:
                    yield Failure(dataset, video, str(error))
            room = self._workers or max(slots(self._threads, self.gpu), 1)  # nodes come and go


def _start_counter() -> Any:
    """An actor on the driver's node that adds up the frames which workers have finished."""

    class Counter:  # sent by value, so that its process need not import vodbench
        def __init__(self) -> None:
            self.frames = 0

        def add(self, frames: int) -> None:
            self.frames += frames

        def take(self) -> int:
            frames, self.frames = self.frames, 0
            return frames

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    return ray.remote(num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1)(Counter).remote()


def _run_and_report(task: VideoTask, may_use_gpu: bool, counter: Any) -> VideoResult | Failure:
    unreported, reported_at = 0, monotonic()

    def on_progress(frames: int) -> None:
        nonlocal unreported, reported_at
        unreported += frames
        if monotonic() - reported_at >= _REPORT_EVERY_S:
            counter.add.remote(unreported)
            unreported, reported_at = 0, monotonic()

    outcome = run_task(task, may_use_gpu, on_progress)
    ray.get(counter.add.remote(unreported))
    return outcome
