"""What the methods that read pixels cost between key frames, at 960x540 with 20 objects, beside one pass of D0."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from harness import run_experiment, write_coco_shaped_d0
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes, render

OBJECTS = 20


def main() -> None:
    data = render(RenderedScenes(scenes=6, frames=65), "test")
    video = max(read_dataset(DatasetSettings(path=data)).videos, key=lambda video: len(video.labels))
    # The busiest scene's vehicles, topped up with boxes on its background.
    spare = np.array([[40.0 * k, 400, 40 * k + 60, 450] for k in range(OBJECTS)])
    rows = [
        (video.name, frame, *box, 0.9, "vehicle")
        for frame in range(video.length)
        for box in np.concatenate([video.labels.in_frame(frame).xyxy, spare])[:OBJECTS]
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_coco_shaped_d0(folder / "d0.pth")
        pd.DataFrame(rows, columns=["video", "frame", "x1", "y1", "x2", "y2", "score", "label"]).to_parquet(
            folder / "keys.parquet"
        )
        methods = ["two_detector", "salisa", "box_flow", "siamfc", "scout", "lattice"]
        run_experiment(
            folder / "run",
            datasets=[{"path": str(data), "videos": [video.name]}],
            detectors={"keys": {"kind": "replay", "path": "keys.parquet"}, "d0": {"model": "d0", "weights": "d0.pth"}},
            methods=[
                {"method": m, "detector": "keys", "interval": 8, "name": m}
                | ({"light_detector": "d0"} if m in methods[:2] else {})
                for m in methods
            ],
        )
        frames = pd.read_parquet(folder / "run" / "frames")
    costs = frames[frames.source != "key"].groupby("config")[["ms", "macs"]].mean()
    d0 = costs.loc["two_detector"]
    shares = costs / d0
    print(f"D0 at 512x512: {d0.ms:.1f} ms, {d0.macs / 1e9:.3f} GMACs")
    print(f"salisa adds {shares.ms['salisa'] - 1:.1%} to its time and {shares.macs['salisa'] - 1:.1%} to its MACs")
    for method in methods[2:]:
        print(f"{method}: {costs.ms[method]:.2f} ms, which is {shares.ms[method]:.2f} of D0's")


if __name__ == "__main__":
    main()
