"""Runs each video as a Ray task, and again if it was lost."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from time import monotonic

import ray
from ray.exceptions import NodeDiedError, ObjectLostError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vodbench.cluster.resources import nodes_with_room, slots, uses_gpus
from vodbench.cluster.tally import REPORT_EVERY_S, Tally, reporting_to
from vodbench.engine.tasks import OnProgress, Outcomes, VideoResult, VideoTask
from vodbench.engine.worker import lacking_access, run_task
from vodbench.errors import BadInput
from vodbench.store.manifest import Failure

_log = logging.getLogger(__name__)

# How often a video may meet each mishap. A lost node is seldom the video's fault.
_TRIES = {"failed": 2, "hung": 2, "lost its worker": 4, "lost its node": 20}
_ACCESS_TIMEOUT_S = 300


@dataclass
class _Attempt:
    task: VideoTask
    number: int
    mishaps: Counter[str] = field(default_factory=Counter)  # of the video's earlier attempts
    frames: int = 0
    heard_at: float | None = None  # None while it waits for a worker


class OnRay:
    """Needs a connection. `workers` is the most videos in progress at once; None is all that the cluster fits."""

    def __init__(self, workers: int | None, threads: int, wants_gpu: bool | None, stall_seconds: float) -> None:
        self.gpu = uses_gpus(wants_gpu)
        self._workers, self._threads, self._stall_seconds = workers, threads, stall_seconds
        if not slots(self._threads, self.gpu):
            raise BadInput(f"no node of the cluster has {threads} CPU cores{' and a GPU' if self.gpu else ''}")

    def check_access(self, samples: Sequence[VideoTask]) -> None:
        own = ray.get_runtime_context().get_node_id()
        checks = {}
        for node in nodes_with_room(self._threads, self.gpu):
            if node["NodeID"] != own:
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                check = ray.remote(num_cpus=0, scheduling_strategy=there)(_first_lack).remote(samples)
                checks[check] = node["NodeManagerHostname"]
        if not checks:
            return
        for check in ray.wait(list(checks), num_returns=len(checks), timeout=_ACCESS_TIMEOUT_S)[0]:
            try:
                lack = ray.get(check)
            except RayTaskError as error:
                lack = str(error).splitlines()[-1]
            except RayError:  # the node has gone, so it will get no work
                continue
            if lack:
                raise BadInput(f"the node {checks[check]} cannot run this: {lack}. Use a shared disk or a URI")

    def run(self, tasks: Iterable[VideoTask], on_progress: OnProgress) -> Outcomes:
        # max_calls=0 keeps a GPU's worker process, and so its models, from one task to the next.
        remote = ray.remote(num_cpus=self._threads, num_gpus=int(self.gpu), max_calls=0, max_retries=0)(_run_and_report)
        tally, numbers, waiting = Tally.start(), count(), iter(tasks)
        in_flight: dict[ray.ObjectRef, _Attempt] = {}

        def submit(task: VideoTask, mishaps: Counter[str]) -> None:
            attempt = _Attempt(task, next(numbers), mishaps)
            in_flight[remote.remote(task, self.gpu, tally, attempt.number)] = attempt

        try:
            while True:
                for task in islice(waiting, max(self._room() - len(in_flight), 0)):
                    submit(task, Counter())
                if not in_flight:
                    return
                finished = ray.wait(list(in_flight), timeout=REPORT_EVERY_S)[0]
                on_progress(_note_progress(in_flight.values(), tally.take()))
                for reference in {*finished, *self._hung(in_flight)}:
                    attempt = in_flight.pop(reference)
                    outcome, mishap = self._outcome(reference, attempt.task, hung=reference not in finished)
                    if isinstance(outcome, Failure) and attempt.mishaps[mishap] + 1 < _TRIES[mishap]:
                        _log.warning("%s of %s %s, and is run again", outcome.video, outcome.dataset, mishap)
                        on_progress(-attempt.frames)
                        submit(attempt.task, attempt.mishaps + Counter([mishap]))
                    else:
                        on_progress(attempt.task.video.length - attempt.frames)
                        yield outcome
        finally:
            for reference in in_flight:  # on a cluster that outlives the run, they would go on
                ray.cancel(reference, force=True)

    def _room(self) -> int:
        """Without a limit, some tasks wait in Ray's queue, which is what makes an autoscaler add nodes."""
        return self._workers or 2 * slots(self._threads, self.gpu) + 1

    def _hung(self, in_flight: dict[ray.ObjectRef, _Attempt]) -> list[ray.ObjectRef]:
        limit = monotonic() - self._stall_seconds
        return [reference for reference, attempt in in_flight.items() if attempt.heard_at and attempt.heard_at < limit]

    def _outcome(self, reference: ray.ObjectRef, task: VideoTask, hung: bool) -> tuple[VideoResult | Failure, str]:
        if hung:
            ray.cancel(reference, force=True)
            return task.failed(f"it hung: no frame was finished in {self._stall_seconds:g} s (stall_seconds)"), "hung"
        try:
            return ray.get(reference), "failed"
        except RayTaskError as error:
            return task.failed(str(error)), "failed"
        except RayError as error:
            mishap = "lost its node" if isinstance(error, NodeDiedError | ObjectLostError) else "lost its worker"
            return task.failed(f"it {mishap} again and again: {' '.join(str(error).split())[:500]}"), mishap


def _note_progress(attempts: Iterable[_Attempt], reported: dict[int, int]) -> int:
    """Returns the frames that are new."""
    new = 0
    for attempt in attempts:
        if attempt.number in reported:
            new += reported[attempt.number] - attempt.frames
            attempt.frames, attempt.heard_at = reported[attempt.number], monotonic()
    return new


def _run_and_report(task: VideoTask, may_use_gpu: bool, tally: Tally, attempt: int) -> VideoResult | Failure:
    return run_task(task, may_use_gpu, reporting_to(tally, attempt))


def _first_lack(samples: Sequence[VideoTask]) -> str | None:
    return next(filter(None, map(lacking_access, samples)), None)
