"""The environment in which every local Ray is started.

Ray's dashboard process asks the cloud's metadata addresses which cloud it is on, even with the dashboard
and usage statistics off. It skips that when its home folder holds `ray_bootstrap_config.yaml`. So Ray gets a
private home with that file, and a token, since anyone who reaches a Ray without one can run commands on it.
"""

import os
import secrets
import site
import socket
from pathlib import Path


def new_token() -> str:
    return secrets.token_hex(32)


def private_environment(home: Path, token: str) -> dict[str, str]:
    """Fills `home`, an empty private folder, and returns the variables to start Ray with."""
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "VODBENCH_REAL_HOME": os.path.expanduser("~"),  # importing vodbench puts it back
        "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` is found through the home folder
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        "ORT_DISABLE_TELEMETRY": "1",
    }


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("", preferred))
        except OSError:
            probe.bind(("", 0))
        return probe.getsockname()[1]
