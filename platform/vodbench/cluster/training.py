"""Trains a step on several workers, through Ray Train."""

import pickle
import tempfile
from typing import Any

import ray
from ray import train
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue

from vodbench.cluster.resources import slots, uses_gpus
from vodbench.errors import BadInput
from vodbench.hardware import Device, has_gpu
from vodbench.progress import log_to_stderr
from vodbench.training.loop import StoppedTogether, Worker
from vodbench.training.steps import Job

_RESTARTS = 3  # after a worker or a node is lost; each resumes from the last checkpoint


def train_on_ray(job: Job, workers: int | None, wants_gpu: bool | None) -> None:
    """Needs a connection. By default there is a worker for each GPU, or else one. They share the cores evenly."""
    resources = ray.cluster_resources()
    gpu = uses_gpus(wants_gpu)
    count = workers or (max(1, int(resources.get("GPU", 0))) if gpu else 1)
    fitting = (n for n in range(int(resources.get("CPU", 0)), 0, -1) if slots(n, gpu) >= count)
    if (threads := next(fitting, None)) is None:
        raise BadInput(f"the cluster has no room for {count} workers with a core{' and a GPU' if gpu else ''} each")
    faults = Queue(actor_options={"num_cpus": 0})
    with tempfile.TemporaryDirectory(prefix="vodbench-train-") as scratch:  # or Ray writes to ~/ray_results
        trainer = TorchTrainer(
            _train,
            train_loop_config={
                "plugin": job.step.plugin,
                "job": ray.put(pickle.dumps(job)),
                "gpu": gpu,
                "threads": threads,
                "faults": faults,
            },
            scaling_config=train.ScalingConfig(num_workers=count, use_gpu=gpu, resources_per_worker={"CPU": threads}),
            run_config=train.RunConfig(storage_path=scratch, failure_config=train.FailureConfig(_RESTARTS)),
        )
        try:
            trainer.fit()
        except train.WorkerGroupError as error:
            bad_input = (cause for cause in error.worker_failures.values() if isinstance(cause, BadInput))
            raise next(bad_input, error) from None
    if not faults.empty():
        raise faults.get()


def _train(config: dict[str, Any]) -> None:
    log_to_stderr()
    context = train.get_context()
    device = Device(config["gpu"] and has_gpu(), config["threads"])
    if config["plugin"]:
        config["plugin"].load()  # the job cannot be unpickled without it
    try:
        pickle.loads(ray.get(config["job"])).run(Worker(device, context.get_world_rank(), context.get_world_size()))
    except StoppedTogether as fault:  # Ray would print its traceback, and try again
        config["faults"].put(fault)
