"""A Ray head on this machine that outlives the command, for `ray job submit`."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
from platformdirs import user_state_path

from vodbench.cluster.environment import free_port, new_token, private_environment
from vodbench.errors import BadInput
from vodbench.hardware import core_count

_START_TIMEOUT_S = 120


@dataclass(frozen=True)
class _Head:
    pid: int
    created: float  # tells the process from a later one with the same id
    port: int
    dashboard_port: int

    def process(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.created) < 5 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def start_head() -> dict[str, str]:
    """Starts the head unless it is running. Returns the variables that Ray's commands need to reach it."""
    head = _recorded_head()
    if head is None or head.process() is None:
        head = _start()
    return {
        "RAY_ADDRESS": f"http://127.0.0.1:{head.dashboard_port}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(_folder() / "token"),
    }


def stop_head() -> bool:
    """Stops our head and no other Ray, as `ray stop` would. Returns whether it was running."""
    head = _recorded_head()
    process = head.process() if head else None
    if process is not None:
        family = [process, *process.children(recursive=True)]
        process.terminate()
        psutil.wait_procs([process], timeout=20)
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    if head is not None:
        _forget_address(head.port)
    shutil.rmtree(_folder(), ignore_errors=True)
    return process is not None


def _forget_address(port: int) -> None:
    """Ray notes the last head's address, and a later `ray.init()` of any program would wait for it."""
    from ray._common.utils import get_ray_address_file

    note = Path(get_ray_address_file(None))
    with contextlib.suppress(OSError):
        if note.read_text().strip().endswith(f":{port}"):
            note.unlink()


def _folder() -> Path:
    return user_state_path("vodbench") / f"head-{socket.gethostname()}"  # machines may share a home folder


def _recorded_head() -> _Head | None:
    record = _folder() / "head.json"
    return _Head(**json.loads(record.read_text())) if record.exists() else None


def _start() -> _Head:
    folder, token = _folder(), new_token()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    (folder / "token").touch(mode=0o600)
    (folder / "token").write_text(token)
    environment = os.environ | private_environment(folder, token)
    environment.pop("RAY_ADDRESS", None)
    # A job's `#!/usr/bin/env python3` must find the Python that has vodbench.
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", os.defpath)])
    environment["PYTHONUNBUFFERED"] = "1"
    port, dashboard_port, log = free_port(6379), free_port(8265), folder / "ray.log"
    command = [
        *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block", "--disable-usage-stats"),
        f"--port={port}",
        "--dashboard-host=127.0.0.1",
        f"--dashboard-port={dashboard_port}",
        f"--dashboard-agent-listen-port={free_port(52365)}",
        f"--num-cpus={core_count()}",
    ]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    head = _Head(process.pid, psutil.Process(process.pid).create_time(), port, dashboard_port)
    (folder / "head.json").write_text(json.dumps(asdict(head)))
    deadline = time.monotonic() + _START_TIMEOUT_S
    while "--block" not in (said := log.read_text(errors="replace")):  # Ray prints this heading once it is up
        if process.poll() is not None or time.monotonic() > deadline:
            stop_head()
            raise BadInput(f"Ray did not start:\n{said[-2000:]}")
        time.sleep(0.2)
    return head
