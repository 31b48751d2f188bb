"""On a GPU: every method's AP beside the CPU's, and D0 at batch 1 from JPEG to stored boxes beside effdet's loop."""

import argparse
import tempfile
import time
from pathlib import Path

import yaml

from detector import plain_loop
from harness import write_coco_shaped_d0, write_experiment, write_looped_video
from vodbench import api
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes
from vodbench.experiment import DEMO
from vodbench.hardware import core_count


def run(folder: Path, name: str, device: str, **experiment: object) -> api.Run:
    file = write_experiment(folder / name, **experiment, pictures="none")
    done = api.run(file, out=folder / name, workers=0, device=device)
    for failure in done.failures:
        raise SystemExit(failure.cause)
    return done


def accuracy(folder: Path) -> None:
    demo = yaml.safe_load(DEMO.read_text())
    demo["methods"][1]["interval"], demo["methods"][2]["interval"] = 8, 24
    demo["methods"].append({"method": "lattice", "detector": "demo_heavy", "interval": 8, "rescore": "tubes"})
    half = {name: detector | {"precision": "fp16"} for name, detector in demo["detectors"].items()}
    runs = {
        "gpu": run(folder, "gpu", "gpu", **demo),
        "gpu fp16": run(folder, "half", "gpu", **demo | {"detectors": half}),
        "cpu": run(folder, "cpu", "cpu", **demo, threads=min(4, core_count())),
    }
    rows = {name: done.leaderboard.to_pandas().set_index("config") for name, done in runs.items()}
    for config, cpu in rows["cpu"].iterrows():
        others = (
            f"{name} {100 * (own.ap[config] - cpu.ap):+.2f} at {own.ms[config]:.2f} ms" for name, own in rows.items()
        )
        print(f"{config}: AP {100 * cpu.ap:.2f}; {', '.join(others)}", flush=True)


def speed(folder: Path) -> None:
    """A long stretch less a short one leaves out start-up."""
    images = read_dataset(DatasetSettings(rendered=RenderedScenes(scenes=6, frames=65))).videos[0].require_images()
    write_coco_shaped_d0(weights := folder / "d0.pth")
    data = write_looped_video(folder / "looped", images, 3000)
    files = sorted(map(str, (data / "MVI_1").iterdir()))

    def ours(frames: int, precision: str) -> None:
        detectors = {"d0": {"model": "d0", "weights": str(weights), "precision": precision}}
        datasets, methods = [{"path": str(data), "max_frames": frames}], [{"method": "per_frame", "detector": "d0"}]
        done = run(folder, f"{precision}-{frames}", "gpu", datasets=datasets, detectors=detectors, methods=methods)
        print(f"  {frames} frames: {done.leaderboard.rows[0].found.stage_ms}")

    def ms_per_frame(work, long: int) -> float:
        seconds = []
        for frames in (5, 50, long):
            start = time.perf_counter()
            work(frames)
            seconds.append(time.perf_counter() - start)
        return 1000 * (seconds[2] - seconds[1]) / (long - 50)

    theirs = ms_per_frame(lambda frames: plain_loop(str(weights), "cuda", str(folder / "out"), *files[:frames]), 500)
    for precision in ("fp32", "fp16"):
        own = ms_per_frame(lambda frames, precision=precision: ours(frames, precision), len(files))
        print(f"{precision}: {own:.2f} ms a frame against effdet's {theirs:.2f}, {theirs / own:.2f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "accuracy"])
    with tempfile.TemporaryDirectory() as name:
        for part in parser.parse_args().parts:
            {"speed": speed, "accuracy": accuracy}[part](Path(name))
