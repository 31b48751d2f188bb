"""Real Ray. Every start goes through `private_environment`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import jsonschema
import psutil
import pytest
import yaml

from conftest import CHECKOUT
from factories import replay_experiment, table, vodbench, write, write_yaml
from vodbench import api

RAY = Path(sys.executable).with_name("ray")


def python(script, *arguments, **options):
    """Ray reads its token once in a process, so each cluster gets a process of its own."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_a_local_ray_has_a_private_home_and_its_workers_the_real_one():
    seen = python(
        """
        import json, os, pathlib, psutil
        from vodbench.cluster.connection import connected
        before = dict(os.environ)
        with connected():
            import ray
            (dashboard,) = [p for p in psutil.Process().children() if any("dashboard.py" in a for a in p.cmdline())]
            told = dashboard.environ()
            print(json.dumps({
                "config": pathlib.Path(told["HOME"], "ray_bootstrap_config.yaml").read_text(),
                "settings": [told["RAY_USAGE_STATS_ENABLED"], told["RAY_AUTH_MODE"]],
                "homes": [os.environ["HOME"], ray.get(ray.remote(lambda: os.environ["HOME"]).remote())],
            }))
        assert "RAY_AUTH_TOKEN" not in os.environ and os.environ["HOME"] == before["HOME"]
        """,
        env=os.environ | {"SPT_NOENV": "1"},  # or setting a process's title wipes the environment that psutil reads
    )
    assert seen == {"config": "{}\n", "settings": ["0", "token"], "homes": [os.environ["HOME"]] * 2}


def test_two_runs_on_ray_from_one_process_give_the_boxes_of_a_run_without_it(tmp_path):
    experiment = replay_experiment(tmp_path, videos=[f"MVI_{n}" for n in range(5)])
    plain = api.run(experiment, out=tmp_path / "plain", workers=0)

    failures = python(
        """
        import sys
        from vodbench import api
        print([len(api.run(sys.argv[1], out=out, workers=n).failures) for n, out in enumerate(sys.argv[2:], 1)])
        """,
        *(experiment, tmp_path / "one", tmp_path / "two"),
    )

    assert failures == [0, 0]
    for folder in ("one", "two"):
        assert table(tmp_path / folder, "detections").equals(table(plain.path, "detections"))


def test_tasks_take_a_gpu_where_there_is_one_and_keep_their_process(tmp_path, scenes):
    detectors = {"net": {"weights": "demo", "size": "128x128", "backend": "torch"}}
    datasets = [{"path": str(scenes), "split": "train"}]
    experiment = write_yaml(
        tmp_path / "e.yaml",
        datasets=datasets,
        detectors=detectors,
        methods=[{"method": "per_frame", "detector": "net"}],
    )
    hook = write(
        tmp_path / "sitecustomize.py",
        f"""
import os, sys
def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".jpg") and "ray" in sys.argv[0]:
        gpus = sys.modules["ray"].get_gpu_ids()
        with open({str(tmp_path / "log")!r}, "a") as log:
            print(os.getpid(), len(gpus), file=log)
sys.addaudithook(note)
""",
    )

    failures = python(
        """
        import os, pathlib, sys
        from vodbench import api
        from vodbench.cluster.environment import new_token, private_environment
        os.environ.update(private_environment(pathlib.Path(sys.argv[1]).parent, new_token()))
        from ray.cluster_utils import Cluster
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 2, "include_dashboard": False})
        try:
            cluster.add_node(num_cpus=2, num_gpus=1)
            print(len(api.run(sys.argv[1], out=sys.argv[2], address=cluster.address).failures))
        finally:
            cluster.shutdown()
        """,
        *(experiment, tmp_path / "run"),
        env=os.environ | {"PYTHONPATH": str(hook.parent)},
    )

    reads = (tmp_path / "log").read_text().splitlines()
    with_gpu = [read for read in reads if read.endswith(" 1")]  # the check for access reads a frame without one
    assert failures == 0 and len(with_gpu) >= 12 > len(reads) - len(with_gpu) and len(set(with_gpu)) == 1


@pytest.fixture(scope="module")
def submit(tmp_path_factory):
    """Starts a head as a user would, and submits jobs to it with only the exports that it printed.

    Its Python has all that vodbench needs, but not vodbench.
    """
    bare = tmp_path_factory.mktemp("bare")
    venv.create(bare, symlinks=True)
    write(next(bare.glob("lib/*/site-packages")) / "others.pth", sysconfig.get_path("purelib"))
    assert subprocess.run([bare / "bin/python", "-c", "import ray, vodbench"], capture_output=True).returncode
    script = "import sys; sys.path.insert(0, 'platform'); from vodbench.cli import main; main(['cluster', 'start'])"
    started = subprocess.run([bare / "bin/python", "-c", script], cwd=CHECKOUT, capture_output=True, text=True)
    assert started.returncode == 0, started.stderr
    exports = dict(shlex.split(line)[1].split("=", 1) for line in started.stdout.splitlines())
    record = json.loads(Path(exports["RAY_AUTH_TOKEN_PATH"]).with_name("head.json").read_text())
    family = psutil.Process(record["pid"]).children(recursive=True)

    def submit(*command, options=()):
        arguments = [RAY, "job", "submit", *options, "--", *map(str, command)]
        done = subprocess.run(arguments, env=os.environ | exports, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    try:
        assert vodbench("cluster", "start").stdout == started.stdout  # a second start finds the first
        yield submit
    finally:
        assert vodbench("cluster", "stop").returncode == 0
        _, alive = psutil.wait_procs(family, timeout=10)
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_the_main_job_runs_detr_and_five_methods_on_real_video(real_data, submit, tmp_path):
    detr = {"kind": "transformers", "model": "facebook/detr-resnet-50"}
    experiment = write_yaml(
        tmp_path / "real.yaml",
        datasets=[{"path": str(real_data / name), "max_frames": 3} for name in ("PETS09", "ILSVRC2015")],
        detectors={"detr": detr | {"size": "640x480"}, "small": detr | {"size": "384x288"}},
        methods=[
            {
                "method": ["per_frame", "copy", "kalman", "interpolation", "two_detector"],
                "detector": "detr",
                "light_detector": "small",
                "interval": 2,
            }
        ],
    )

    log = submit("jobs/full_eval.py", experiment, "--out", tmp_path / "run")

    rows = api.leaderboard(tmp_path / "run").to_pandas()
    assert len(rows) == 10 and rows.ranked.all() and (rows.ap > 0.1).all() and (rows.gmacs > 10).all()
    assert len(table(tmp_path / "run", "frames")) == 30
    assert "6/6 frames (100%)" in log and f"Report: {tmp_path}/run/report.html" in log


def test_the_main_job_with_no_experiment_runs_the_demo(submit, tmp_path):
    from vodbench.methods.catalogue import method_names

    log = submit("jobs/full_eval.py", "--out", tmp_path)

    rows = api.leaderboard(tmp_path).to_pandas()
    heavy, light = (
        rows[(rows.method == "per_frame") & (rows.detector == name)].iloc[0] for name in ("demo_heavy", "demo_light")
    )
    assert set(rows.method) == set(method_names()) and {8, 16} < set(rows.interval)
    assert set(rows.origin) == {"rendered"} and rows.ranked.all() and "on rendered scenes" in log
    assert 0.70 < heavy.ap < 0.95 and light.ap < heavy.ap - 0.1 and light.gmacs < heavy.gmacs / 2
    assert rows.set_index(["method", "interval"]).ap["copy", 8].item() < 0.75 * heavy.ap


def test_results_are_not_left_in_a_jobs_temporary_copy(submit, tmp_path):
    for name in ("jobs", "platform"):
        shutil.copytree(CHECKOUT / name, tmp_path / "copy" / name, ignore=shutil.ignore_patterns("*.egg-info"))
    replay_experiment(tmp_path / "copy")
    home = json.dumps({"env_vars": {"VODBENCH_REAL_HOME": str(tmp_path)}})

    log = submit(
        "jobs/full_eval.py", "experiment.yaml", options=["--working-dir", tmp_path / "copy", "--runtime-env-json", home]
    )

    kept = tmp_path / "vodbench/reports/runs/experiment"
    assert f"Results: {kept}" in log and len(table(kept, "frames")) == 60


def test_the_cluster_file_fits_rays_schema():
    from importlib.metadata import distribution

    schema = json.loads(distribution("ray").locate_file("ray/autoscaler/ray-schema.json").read_text())
    cluster = yaml.safe_load((CHECKOUT / "ray_cluster.yaml").read_text())
    jsonschema.validate(cluster, schema)
    assert "0.0.0.0" not in str(cluster["head_start_ray_commands"])
