"""`vodbench score` on ImageNet-VID val, motion split included, against only parsing its XML with ElementTree."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from harness import python
from vodbench.datasets.reading import DatasetSettings, read_dataset

PLAIN_LOOP = """
import os, sys, xml.etree.ElementTree as tree
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        tree.parse(os.path.join(folder, name))
"""


def write_detections(data: Path, path: Path, per_frame: int) -> int:
    """Jittered labels, filled up with stray boxes, in the submission format."""
    rng, first_index = np.random.default_rng(0), 1
    with path.open("w") as file:
        for video in read_dataset(DatasetSettings(path=data, split="val")).videos:
            truth, strays = video.labels, max(0, per_frame * video.length - len(video.labels))
            frames = np.concatenate([truth.frames, rng.integers(0, video.length, strays)]) + first_index
            labels = np.concatenate([truth.labels, rng.integers(0, 30, strays)]) + 1
            corners = np.concatenate(
                [truth.xyxy + rng.normal(0, 6, truth.xyxy.shape), rng.uniform(0, 700, (strays, 4))]
            )
            xyxy = np.sort(corners.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
            np.savetxt(
                file, np.column_stack([frames, labels, rng.random(len(frames)), xyxy]), "%d %d %.6f %.1f %.1f %.1f %.1f"
            )
            first_index += video.length
    return first_index - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the ILSVRC2015 folder; labels are enough")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as name:
        command = ("-m", "vodbench", "score", "--data", data, "--detections", found := Path(name) / "found.txt")
        frames = write_detections(data, found, per_frame=2)
        rounds = [
            (python("-c", PLAIN_LOOP, data / "Annotations/VID/val").seconds, python(*command).seconds) for _ in range(5)
        ]
        plain, ours = np.median(rounds, axis=0)
        print(f"{frames:,} frames: ElementTree {plain:.2f} s, vodbench score {ours:.2f} s. Ratio {ours / plain:.2f}")
        measured = python(*command, "--measures").seconds
        inspected = python("-m", "vodbench", "inspect", "--data", data).seconds
        print(f"The interval and the other measures add {measured - ours:.2f} s")
        print(f"inspect: {inspected:.1f} s, {inspected / ours:.2f}x score")
        write_detections(data, found, per_frame=37)
        usage = python(*command)
        print(f"37 detections a frame: {usage.seconds:.1f} s, peak memory {usage.peak_mb / 1024:.2f} GB")


if __name__ == "__main__":
    main()
