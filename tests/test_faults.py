"""Runs that are disturbed. Every Ray is started through `private_environment`."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from factories import replay_experiment, table, vodbench, write, write_detrac
from vodbench import api
from vodbench.cluster.environment import new_token, private_environment
from vodbench.engine.plan import Plan
from vodbench.engine.worker import lacking_access
from vodbench.experiment import read_experiment

# Videos are told apart by their lengths, since a method sees nothing else of them.
TROUBLED = """
import os, pathlib, time
from dataclasses import dataclass
from vodbench.detectors.base import Detector
from vodbench.methods.kalman import Kalman

@dataclass(frozen=True)
class Troubled:
    detector: Detector
    plan: str = ""

    def run(self, frames):
        folder = pathlib.Path(self.plan) if self.plan else None
        for count, boxes in enumerate(Kalman(self.detector, 3).run(frames), 1):
            if folder and (folder / "slow").exists():
                time.sleep(0.05)
                (folder / f"worker-{os.getpid()}").touch()
            if folder and (trouble := folder / f"at-{count}").exists():
                exec(trouble.read_text())
            yield boxes
"""

CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
try:
    nodes = [cluster.add_node(num_cpus=1) for _ in range(2)]
    print(cluster.address, flush=True)
    for line in sys.stdin:
        cluster.remove_node(nodes.pop(), allow_graceful=False)
        print("removed", flush=True)
finally:
    cluster.shutdown()
"""


def troubled_experiment(folder, lengths, **settings):
    for length in lengths:
        write_detrac(folder / "data", f"MVI_{length}", length)
    write(folder / "troubled.py", TROUBLED)
    methods = [{"method": "troubled:Troubled", "detector": "truth", "plan": str(folder), "name": "t"}]
    return replay_experiment(folder, videos=(), methods=methods, **settings)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored(run):
    return len(list(run.glob("frames/*/*/[!.]*.parquet")))


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "vodbench", "run", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as driver:
        try:
            yield driver
        finally:
            driver.kill()


def test_a_lost_worker_node_and_driver_change_no_box(tmp_path):
    experiment, run = troubled_experiment(tmp_path, range(20, 30)), tmp_path / "run"
    calm = api.run(experiment, out=tmp_path / "calm", workers=0)
    (tmp_path / "slow").touch()
    write(tmp_path / "at-29", "trouble.unlink(); os.kill(os.getpid(), 9)")
    environment = os.environ | private_environment(tmp_path, new_token())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}

    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        arguments = experiment, "--out", run, "--address", cluster.stdout.readline().strip()
        with started(*arguments, env=environment) as driver:
            wait_until(lambda: stored(run) >= 2)
            print(file=cluster.stdin, flush=True)
            assert cluster.stdout.readline() == "removed\n"
            before = stored(run)
            wait_until(lambda: stored(run) > before)
            driver.kill()
            assert "lost its worker, and is run again" in driver.stdout.read() and stored(run) < 10
        resumed = vodbench("run", *arguments, env=environment)

    assert resumed.returncode == 0 and "are already stored" in resumed.stderr
    assert table(run, "detections").equals(table(calm.path, "detections"))
    assert table(run, "frames")[["video", "frame"]].equals(table(calm.path, "frames")[["video", "frame"]])


def test_videos_that_fail_crash_or_hang_are_reported_and_the_others_finish(tmp_path):
    experiment = troubled_experiment(tmp_path, (2, 3, 4, 5), stall_seconds=8)
    write(tmp_path / "at-3", "rest = len(list(frames))\nif rest == 0: 1 / 0\nif rest == 1: os._exit(1)\ntime.sleep(99)")

    done = vodbench("run", experiment, "--out", tmp_path / "run")

    causes = {failure.video: failure.cause for failure in api.leaderboard(tmp_path / "run").runs[0].manifest.failures}
    assert done.returncode == 1 and set(table(tmp_path / "run", "frames").video) == {"MVI_2"}
    assert [
        "ZeroDivisionError" in causes["MVI_3"],
        "lost its worker" in causes["MVI_4"],
        "hung" in causes["MVI_5"],
    ] == [True] * 3
    assert "incomplete: 3 of 4 videos" in done.stdout and "failed: MVI_5 of data: it hung" in done.stderr
    assert done.stdout.splitlines()[-2:] == [f"Results: {tmp_path}/run", f"Report: {tmp_path}/run/report.html"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_a_second_run_is_kept_out(tmp_path, number):
    experiment, run = troubled_experiment(tmp_path, range(20, 26)), tmp_path / "run"
    (tmp_path / "slow").touch()

    with started(experiment, "--out", run, "--workers", 1, start_new_session=True) as driver:
        wait_until(lambda: stored(run))
        with pytest.raises(api.BadInput, match="another vodbench is writing here"):
            api.run(experiment, out=run, workers=0)
        family = psutil.Process(driver.pid).children(recursive=True)
        os.killpg(driver.pid, number)  # as a terminal and Slurm do
        said = driver.communicate(timeout=60)[0]

    assert driver.returncode == 128 + number and "Stopped." in said and "Traceback" not in said, said
    assert [p for p in psutil.wait_procs(family, timeout=10)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    (tmp_path / "slow").unlink()
    assert 0 < stored(run) < 6 and api.run(experiment, out=run, workers=0).leaderboard.rows[0].ranked


def test_a_full_disk_leaves_whole_videos_only(tmp_path):
    """A limit on the size of files fails a write part of the way, as a full disk does."""
    experiment = troubled_experiment(tmp_path, (4000, 10))
    api.run(experiment, out=tmp_path / "calm", workers=0)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))"
    write(tmp_path / "at-4000", limit)

    full = vodbench("run", experiment, "--out", tmp_path / "run", "--workers", 0)

    assert full.returncode == 2 and "cannot be written: File too large" in full.stderr
    assert not list((tmp_path / "run").glob("*/*/*/*.parquet*"))
    (tmp_path / "at-4000").unlink()
    api.run(experiment, out=tmp_path / "run", workers=0)
    assert table(tmp_path / "run", "detections").equals(table(tmp_path / "calm", "detections"))


def test_a_node_that_cannot_read_the_images_says_so(tmp_path):
    write_detrac(tmp_path / "data", images=6)
    plan = Plan(
        read_experiment(
            replay_experiment(tmp_path, videos=(), methods=[{"method": "box_flow", "detector": "truth", "interval": 2}])
        )
    )
    (sent,) = map(pickle.dumps, plan.samples(plan.keys))
    assert lacking_access(pickle.loads(sent)) is None
    shutil.rmtree(tmp_path / "data")
    assert "img00001.jpg: not a readable image (No such file" in lacking_access(pickle.loads(sent))


def test_a_dry_run_estimates_the_time_and_writes_nothing(tmp_path):
    experiment = troubled_experiment(tmp_path, (100, 200, 300))
    (tmp_path / "slow").touch()
    alone, two = (api.dry_run(experiment, out=tmp_path / "run", workers=count) for count in (1, 2))
    assert alone["seconds"] >= 600 * 0.05 and 300 * 0.05 <= two["seconds"] < 0.8 * alone["seconds"]
    assert not (tmp_path / "run").exists()
