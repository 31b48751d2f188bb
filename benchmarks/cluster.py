"""Two Ray workers against one; and with --data, replayed sweeps and their report on all of ImageNet-VID val."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from harness import python, write_experiment
from scoring import write_detections

OFFLINE = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
BARE_NETWORK = """
import timeit, numpy, vodbench
from vodbench.detectors.kinds import EfficientDetSettings
from vodbench.hardware import Device
with Device().in_use():
    model, image = EfficientDetSettings(weights="demo", size="896x504").load(Device()), numpy.zeros((540, 960, 3), "u1")
    print(timeit.repeat(lambda: model.predict(image, numpy.array([0])), number=40, repeat=4)[2])
"""


def run(experiment: Path, out: Path, workers: int) -> tuple[float, float]:
    """The seconds, and the driver's own peak memory in GB."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "vodbench", "run", experiment, "--out", out, "--workers", str(workers)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            time.sleep(0.05)
    if driver.returncode:
        sys.exit(f"{experiment} failed")
    return time.perf_counter() - start, peak / 2**30


def workers(folder: Path) -> None:
    """A long run less a short one leaves out the start of Ray and the loading of the network."""
    times = {}
    for frames in (2, 65):
        datasets = [{"rendered": {"scenes": 6, "frames": 65}, "max_frames": frames}]
        sizes = {f"d{width}": {"weights": "demo", "size": f"{width}x{width * 9 // 16}"} for width in (640, 896)}
        methods = [{"method": "per_frame", "detector": list(sizes)}]
        file = write_experiment(folder / "e", datasets=datasets, detectors=sizes, methods=methods, pictures="none")
        times |= {(frames, count): run(file, folder / f"run{frames}-{count}", count)[0] for count in (1, 2)}
    one, two = (times[65, count] - times[2, count] for count in (1, 2))
    print(
        f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}x. With start-up {times[65, 1] / times[65, 2]:.2f}x"
    )


def machine() -> None:
    """The most that two workers could gain here: cores share caches and memory, and virtual ones may share more."""

    def seconds_each(count: int) -> float:
        processes = [
            subprocess.Popen([sys.executable, "-c", BARE_NETWORK], stdout=subprocess.PIPE) for _ in range(count)
        ]
        return max(float(process.communicate()[0]) for process in processes)

    print(f"Two bare processes run the same network {2 * seconds_each(1) / seconds_each(2):.2f}x as fast as one")


def sweep(folder: Path, data: Path, configs: int, frames: int | None) -> None:
    write_detections(data, folder / "found.txt", per_frame=2)
    names = ["copy", "kalman", "interpolation"]
    methods = [{"method": names[k % len(names)], "detector": "d", "interval": 2 + k} for k in range(configs)]
    detectors = {"d": {"kind": "replay", "path": "found.txt"}}
    file, out = (
        write_experiment(
            folder / "e",
            datasets=[{"path": str(data)} | ({"max_frames": frames} if frames else {})],
            detectors=detectors,
            methods=methods,
        ),
        folder / "vid",
    )
    (first, peak), (again, _) = run(file, out, 2), run(file, out, 2)
    print(f"{configs} configs: {first:.0f} s with the driver at {peak:.2f} GB; again {again:.1f} s")

    rebuilt = python("-m", "vodbench", "report", out, "--out", page := folder / "report.html").seconds
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-ready]")
        usable = time.perf_counter() - start
    print(f"Its report: {page.stat().st_size / 1e6:.1f} MB, rebuilt in {rebuilt:.1f} s, and drawn in {usable:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), help="ILSVRC2015; labels are enough")
    parser.add_argument("--configs", type=int, default=20)
    parser.add_argument("--frames", type=int, help="of each video; default: all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.data:
            sweep(Path(name), options.data, options.configs, options.frames)
        else:
            workers(Path(name))
            machine()
