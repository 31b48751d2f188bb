"""Joins a Ray cluster, or starts one on this machine for the length of a run."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from vodbench.cluster.environment import new_token, private_environment
from vodbench.errors import BadInput
from vodbench.hardware import core_count

_log = logging.getLogger(__name__)
_token_of_this_process = cache(new_token)  # Ray reads the token once and keeps it


@contextmanager
def connected(address: str | None = None, show_logs: bool = False) -> Iterator[None]:
    """Without an address or RAY_ADDRESS, which a job's driver has, Ray is started here."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield  # the caller's own connection
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with _local_ray(show_logs) if address == "local" else _remote_ray(address, show_logs):
        yield


@contextmanager
def _local_ray(show_logs: bool) -> Iterator[None]:
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="vodbench-ray-"))
        token = os.environ.get("RAY_AUTH_TOKEN") or _token_of_this_process()
        variables = private_environment(Path(home), token)
        private_home, real_home = {"HOME": variables.pop("HOME")}, {"HOME": variables["VODBENCH_REAL_HOME"]}
        stack.enter_context(_environment(variables))
        import ray

        stack.callback(ray.shutdown)
        with _environment(private_home):
            ray.init(
                address="local",
                num_cpus=core_count(),
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=show_logs,
                runtime_env={"env_vars": real_home},
            )
        yield


@contextmanager
def _remote_ray(address: str, show_logs: bool) -> Iterator[None]:
    import ray

    _log.info("Connecting to Ray at %s", address)
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=show_logs)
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
