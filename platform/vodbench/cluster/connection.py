"""Joins a Ray cluster, or starts one on this machine for the length of a run."""

import json
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from vodbench.cluster.environment import free_port, new_token, private_environment
from vodbench.errors import BadInput
from vodbench.files import SHIPPED
from vodbench.hardware import core_count

_log = logging.getLogger(__name__)
_STORE_SETTINGS = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)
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
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with _local_ray(for_training) if address == "local" else _remote_ray(address, for_training):
        if callable(on_sigterm) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own in place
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
        ray.init(
            address=address, logging_level=logging.ERROR, log_to_driver=for_training, runtime_env=_for_other_nodes()
        )
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise BadInput(f"cannot connect to Ray at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _for_other_nodes() -> dict[str, Any]:
    """Workers get this very code, installed there or not, and reach the same object store. No secret is sent."""
    of_the_job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env", {})
    given = of_the_job.get("env_vars", {})  # Ray refuses what the job has set already
    variables = {name: os.environ[name] for name in _STORE_SETTINGS if name in os.environ and name not in given}
    return {"env_vars": variables} | ({} if "py_modules" in of_the_job else {"py_modules": [str(SHIPPED.parent)]})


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
