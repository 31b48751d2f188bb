"""Every command on one core, from the command line and as a warm Python call, on small and large inputs.

The floor of a command is Python with the libraries that it must import. It needs no data.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import keep_to_one_core, python, seconds, write_experiment
from scenes import KEYS, write_movie, write_scene
from vodbench import api
from vodbench.datasets.rendered import RenderedScenes, render

Commands = dict[str, tuple[list[object], Callable[[], object]]]  # the arguments, and the same as a call

SIZES = {  # videos, the frames of each, objects, and configs
    "small": (1, 200, 10, 3),
    "10,000 frames": (1, 10_000, 10, 3),
    "100,000 frames": (1, 100_000, 10, 3),
    "200 objects": (1, 1000, 200, 3),
    "100 videos": (100, 10, 10, 3),
    "1,000 videos": (1000, 10, 10, 3),
    "50 configs": (1, 200, 10, 50),
    "500 configs": (1, 200, 10, 500),
}


def on_stored_boxes(root: Path, videos: int, frames: int, objects: int, configs: int) -> Commands:
    data = write_scene(root, (1920, 1080), objects, frames, pixels=False, videos=videos)
    methods = [{"method": "kalman", "detector": "keys", "interval": [*range(8, 8 + configs)]}]
    file = write_experiment(root / "e", datasets=[str(data)], detectors=KEYS, methods=methods)
    run, keys, page, export = root / "run", root / "keys.parquet", root / "report.html", root / "export"
    a, b = (f"kalman detector=keys interval={interval}" for interval in (8, 9))
    return {
        "run": (["run", file, "--out", run, "--workers", 0], partial(api.run, file, out=root / "other", workers=0)),
        "run again": (["run", file, "--out", run], partial(api.run, file, out=run, workers=0)),
        "score": (["score", "--data", data, "--detections", keys], partial(api.score, data, keys)),
        "inspect": (["inspect", "--data", data], partial(api.inspect, data)),
        "leaderboard": (["leaderboard", run], lambda: repr(api.leaderboard(run))),
        "report": (["report", run, "--out", page], partial(api.report, run, out=page)),
        "compare": (["compare", run, "--config", a, "--config", b], lambda: repr(api.leaderboard(run).compare(a, b))),
        "check": (["check", run, "--baseline", run], partial(api.check, run, run)),
        "export": (
            ["export", run, "--config", a, "--format", "mot", "--out", export],
            partial(api.export, run, config=a, format="mot", out=export),
        ),
    }


def on_footage(root: Path, size: tuple[int, int]) -> Commands:
    scene = min(render(RenderedScenes(scenes=6, frames=65), "test").glob("*/MVI_*/"))
    movie, out = write_movie(root / "camera.mp4", sorted(scene.iterdir()), size), root / "chosen"
    methods = [{"method": "box_flow", "detector": "demo_light", "interval": 8}]
    file = write_experiment(root / "e", datasets=[str(movie)], methods=methods)
    return {
        "recommend": (
            ["recommend", "--data", movie, "--detector", "demo_light", "--out", out],
            partial(api.recommend, movie, detectors="demo_light", out=out),
        ),
        "run --dry-run": (["run", file, "--dry-run"], partial(api.dry_run, file)),
        "apply": (["apply", file, movie, "--out", root], partial(api.apply, file, movie, out=root)),
        "capacity": (
            ["capacity", file, "--streams", 1, "--fps", 5, "--seconds", 5],
            partial(api.capacity, file, streams=1, fps=5, seconds=5),
        ),
    }


def measure(title: str, commands: Commands) -> None:
    for name, (arguments, call) in commands.items():
        usage = python("-m", "vodbench", *arguments)
        spent = f"{usage.seconds:.1f} s in {usage.peak_mb / 1024:.2f} GB"
        print(f"{title}, {name}: {spent}; as a call {seconds(call, rounds=1):.2f} s", flush=True)


def main(folder: Path) -> None:
    inputs = {title: partial(on_stored_boxes, folder / title, *size) for title, size in SIZES.items()}
    for title, size in {"540p": (960, 540), "4K": (3840, 2160)}.items():
        inputs[title] = partial(on_footage, folder / title, size)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=list(inputs), help="; ".join(inputs))
    titles = parser.parse_args().inputs
    for libraries in ("numba, pyarrow.parquet, pydantic, typer", "effdet, onnxruntime, torchvision"):
        print(f"import {libraries}: {python('-c', f'import {libraries}').seconds:.1f} s")
    for name, (_, call) in on_stored_boxes(folder / "warm-up", *SIZES["small"]).items():
        if name != "run":
            call()
    for title in titles:
        measure(title, inputs[title]())


if __name__ == "__main__":
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
