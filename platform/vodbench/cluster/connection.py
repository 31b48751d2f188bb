"""Joins a Ray cluster, or starts one on this machine for the length of a run."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from vodbench.cluster.environment import free_port, new_token, private_environment
from vodbench.errors import BadInput
from vodbench.hardware import core_count

_log = logging.getLogger(__name__)
_token_of_this_process = cache(new_token)  # Ray reads the token once and keeps it


@contextmanager
def connected(address: str | None = None, for_training: bool = False) -> Iterator[None]:
    """Without an address or RAY_ADDRESS, which a job's driver has, Ray is started here.

    Ray Train needs the dashboard, which stays on loopback, and its workers' output is the progress.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield  # the caller's own connection
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with _local_ray(for_training) if address == "local" else _remote_ray(address, for_training):
        yield


@contextmanager
def _local_ray(for_training: bool) -> Iterator[None]:
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="vodbench-ray-"))
        token = os.environ.get("RAY_AUTH_TOKEN") or _token_of_this_process()
        variables = private_environment(Path(home), token)
        private_home = {"HOME": variables.pop("HOME")}
        variables["RAY_GCS_SERVER_PORT"] = port = str(free_port())
        # Without an address, Ray Train's helpers turn to whichever Ray was last started on this machine.
        for_workers = {"HOME": variables["VODBENCH_REAL_HOME"], "RAY_ADDRESS": f"127.0.0.1:{port}"}
        stack.enter_context(_environment(variables))
        import ray

        stack.callback(ray.shutdown)
        with _environment(private_home):
            ray.init(
                address="local",
                num_cpus=core_count(),
                include_dashboard=for_training,
                dashboard_host="127.0.0.1",
                dashboard_port=free_port(),
                logging_level=logging.ERROR,
                log_to_driver=for_training,
                runtime_env={"env_vars": for_workers},
            )
        yield


@contextmanager
def _remote_ray(address: str, for_training: bool) -> Iterator[None]:
    import ray

    _log.info("Connecting to Ray at %s", address)
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=for_training)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise BadInput(f"cannot connect to Ray at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
