"""Tells the driver how far each task has come."""

from dataclasses import dataclass
from time import monotonic
from typing import Any, Self

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vodbench.engine.tasks import OnProgress

REPORT_EVERY_S = 0.5


@dataclass(frozen=True)
class Tally:
    actor: Any

    @classmethod
    def start(cls) -> Self:
        class Counts:  # sent by value, so that its process need not import vodbench
            def __init__(self) -> None:
                self.frames: dict[int, int] = {}

            def put(self, attempt: int, frames: int) -> None:
                self.frames[attempt] = frames

            def take(self) -> dict[int, int]:
                frames, self.frames = self.frames, {}
                return frames

        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        return cls(
            ray.remote(num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1)(Counts).remote()
        )

    def take(self) -> dict[int, int]:
        """The frames finished by each attempt that has been heard from since the last call."""
        return ray.get(self.actor.take.remote())


def reporting_to(tally: Tally, attempt: int) -> OnProgress:
    finished, reported_at = 0, -REPORT_EVERY_S

    def on_progress(frames: int) -> None:
        nonlocal finished, reported_at
        finished += frames
        if monotonic() - reported_at >= REPORT_EVERY_S:
            tally.actor.put.remote(attempt, finished)
            reported_at = monotonic()

    on_progress(0)
    return on_progress
