"""What a sweep adds to its detectors' time, whether it changes a config's `ms`, and how memory follows length."""

import argparse
import tempfile
from pathlib import Path

from harness import run_experiment, write_looped_video
from vodbench import api
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes, render

PER_FRAME = {"method": "per_frame", "detector": ["heavy", "light"]}
KEY_FRAME_METHODS = ["copy", "kalman", "interpolation", "two_detector"]
SWEEP = [
    PER_FRAME,
    {"method": KEY_FRAME_METHODS, "detector": "heavy", "light_detector": "light", "interval": [2, 4, 8, 16]},
]


def detectors(heavy: str, light: str, **settings: object) -> dict[str, object]:
    return {name: {"weights": "demo", "size": size, **settings} for name, size in (("heavy", heavy), ("light", light))}


def time_and_charges(folder: Path, data: Path) -> None:
    common = {"datasets": [str(data)], "detectors": detectors("640x360", "384x216")}
    alone = run_experiment(folder / "per_frame", **common, methods=[PER_FRAME]).seconds
    swept = run_experiment(folder / "sweep", **common, methods=SWEEP).seconds
    print(f"18 configs: {swept:.1f} s. Their two per_frame configs: {alone:.1f} s. Ratio {swept / alone:.2f}")

    in_sweep = api.leaderboard(folder / "sweep").to_pandas().set_index("config").ms
    for method, interval in [("per_frame", None), *zip(KEY_FRAME_METHODS, (16, 8, 4, 2), strict=True)]:
        settings = {"interval": interval} if interval else {}
        settings |= {"light_detector": "light"} if method == "two_detector" else {}
        run_experiment(
            folder / f"only-{method}", **common, methods=[{"method": method, "detector": "heavy", **settings}]
        )
        (row,) = api.leaderboard(folder / f"only-{method}").to_records()
        print(f"{row['config']}: {in_sweep[row['config']]:.2f} ms in the sweep, {row['ms']:.2f} alone")


def memory(folder: Path, data: Path) -> None:
    """A long video is the short one's images over and over. Small networks keep the wait down."""
    images = read_dataset(DatasetSettings(path=data)).videos[0].require_images()
    for length in (200, 5000):
        root = write_looped_video(folder / f"video{length}", images, length)
        small = detectors("256x128", "128x128", max_detections=10)
        usage = run_experiment(folder / f"run{length}", datasets=[str(root)], detectors=small, methods=SWEEP)
        boxes_mb = sum(file.stat().st_size for file in (folder / f"run{length}").rglob("*.parquet")) / 2**20
        print(f"{length} frames: peak memory {usage.peak_mb:.0f} MB, with {boxes_mb:.0f} MB of stored results")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=400)
    data = render(RenderedScenes(scenes=1, frames=parser.parse_args().frames), "test")
    with tempfile.TemporaryDirectory() as name:
        time_and_charges(Path(name), data)
        memory(Path(name), data)


if __name__ == "__main__":
    main()
