"""Runs commands on one core, and measures their time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import yaml

# A process's peak memory counts its parent's at the fork, so a small one stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - start, usage.ru_maxrss, file=figures)
sys.exit(status != 0)
"""


class Usage(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def keep_to_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(work: Callable[[], object], rounds: int = 3) -> float:
    """The least of several, which leaves out the first call's loading."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments: object) -> Usage:
    with tempfile.NamedTemporaryFile("w+") as figures:
        command = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=keep_to_one_core)
        if done.returncode:
            sys.exit(done.stderr)
        spent, peak_kb = map(float, figures.read().split())
    return Usage(spent, peak_kb / 1024, done.stdout)


def write_experiment(stem: Path, **experiment: object) -> Path:
    (file := stem.with_suffix(".yaml")).write_text(yaml.safe_dump(experiment))
    return file


def run_experiment(out: Path, *options: str, **experiment: object) -> Usage:
    return python("-m", "vodbench", "run", write_experiment(out, **experiment), "--out", out, "--workers", 0, *options)


def write_looped_video(root: Path, images, length: int) -> Path:
    """A data set whose one video is those images, there and back again, as links."""
    (root / "MVI_1").mkdir(parents=True)
    box = '<target id="1"><box left="1" top="1" width="9" height="9"/></target>'
    (root / "MVI_1.xml").write_text(f'<sequence><frame num="1">{box}</frame></sequence>')
    order = [*range(images.length), *range(images.length - 2, 0, -1)]
    for index in range(length):
        os.symlink(images.file(order[index % len(order)]), root / "MVI_1" / f"img{index + 1:05d}.jpg")
    return root


def write_coco_shaped_d0(path: Path) -> None:
    """The shipped D0 with a 90-class head: the cost of effdet's COCO weights, with no download."""
    import torch

    from vodbench.files import SHIPPED
    from vodbench.weights import load_weights

    state = load_weights(SHIPPED / "demo_detector.safetensors")[0]
    for name in ("weight", "bias"):
        layer = f"class_net.predict.conv_pw.{name}"
        state[layer] = state[layer].repeat_interleave(90, dim=0)
    state["class_net.predict.conv_pw.bias"] -= torch.linspace(0, 3, 90).repeat(9)
    torch.save({name: tensor.float() for name, tensor in state.items()}, path)
