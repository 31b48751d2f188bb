"""Estimates how long a plan will take, from a short sample of it."""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import replace
from time import perf_counter

from vodbench.engine.plan import Plan
from vodbench.engine.tasks import VideoTask
from vodbench.engine.worker import run_task
from vodbench.errors import BadInput
from vodbench.store.manifest import Failure
from vodbench.store.run_paths import ResultKey

_WARM_UP_FRAMES = 3
_SAMPLE_FRAMES = 16, 32  # one whole interval, within these bounds
_LEAST_SAMPLE_S = 0.5


def task_seconds(plan: Plan, wanted: Collection[ResultKey], gpu: bool) -> list[float]:
    """For each video that has work left, at this machine's speed on its data set's longest."""
    rates: dict[str, float] = {}
    seconds = []
    for task in plan.tasks(wanted):
        if task.dataset not in rates:
            rates[task.dataset] = _seconds_per_frame(task, gpu)
        seconds.append(rates[task.dataset] * task.video.length)
    return seconds


def wall_seconds(tasks: Iterable[float], workers: int) -> float:
    """Longest first, each to the first worker that is free."""
    busy_until = [0.0] * workers
    for seconds in sorted(tasks, reverse=True):
        heapq.heapreplace(busy_until, busy_until[0] + seconds)
    return max(busy_until)


def _seconds_per_frame(task: VideoTask, gpu: bool) -> float:
    def timed(frames: int) -> float:
        start = perf_counter()
        outcome = run_task(replace(task, video=task.video.excerpt(0, frames)), gpu, lambda _: None)
        if isinstance(outcome, Failure):
            raise BadInput(f"{outcome.video} of {outcome.dataset} failed: {outcome.cause}")
        return (perf_counter() - start) / min(frames, task.video.length)

    timed(_WARM_UP_FRAMES)
    intervals = [n for config in task.configs.values() if isinstance(n := config.settings.get("interval"), int)]
    frames = min(max([_SAMPLE_FRAMES[0], *intervals]), _SAMPLE_FRAMES[1])
    while (rate := timed(frames)) * frames < _LEAST_SAMPLE_S and frames < task.video.length:
        frames *= 4
    return rate
