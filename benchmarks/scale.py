"""Each part beside its floor, on large frames, many objects, long videos and many configs. It needs no data."""

import argparse
import json
import tempfile
from collections import deque
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from harness import keep_to_one_core, python, run_experiment, seconds, write_experiment
from vodbench import api
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.detectors.replay import Replay
from vodbench.engine.plan import Plan
from vodbench.engine.worker import run_task
from vodbench.experiment import read_experiment
from vodbench.hardware import Device
from vodbench.store.manifest import Failure

TRACKERS = ["copy", "kalman", "interpolation", "box_flow", "siamfc", "scout", "lattice"]
WITH_A_NETWORK = ["per_frame", "two_detector", "salisa", "dff"]
KEYS = {"keys": {"kind": "replay", "path": "keys.parquet"}}


def write_scene(root: Path, size: tuple[int, int], objects: int, length: int, pixels: bool = True) -> Path:
    """Textured patches that swing about, in MOTChallenge's layout, with noisy copies of the labels as detections."""
    rng, folder = np.random.default_rng(0), root / "data/test/scene"
    side, frames = size[1] // 16, np.arange(length)
    swing = side * np.sin(frames[:, None, None] / 20 + rng.uniform(0, 7, (objects, 2)))
    corners = (rng.uniform(side, np.array(size) - 2 * side - 1, (objects, 2)) + swing).astype(int)
    (folder / "gt").mkdir(parents=True)
    facts = f"frameRate=25\nseqLength={length}\nimWidth={size[0]}\nimHeight={size[1]}"
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{facts}\n")
    x, y, frame = *corners.reshape(-1, 2).T, frames.repeat(objects)
    labels = {"f": frame + 1, "id": np.tile(np.arange(objects), length), "x": x + 1, "y": y + 1, "w": side, "h": side}
    pd.DataFrame(labels | {"flag": 1, "class": 1, "seen": 1}).to_csv(folder / "gt/gt.txt", header=False, index=False)
    xyxy = np.array([x, y, x + side, y + side]) + rng.normal(0, side / 40, (4, len(x)))
    found = {"video": "scene", "frame": frame, **dict(zip(("x1", "y1", "x2", "y2"), xyxy, strict=True))}
    pd.DataFrame(found | {"score": rng.uniform(0.3, 1, len(x)), "label": "pedestrian"}).to_parquet(
        root / "keys.parquet"
    )
    if pixels:
        (folder / "img1").mkdir()
        ground, patch = (
            cv2.resize(rng.integers(0, 255, (n, n, 3), np.uint8), s) for n, s in ((60, size), (6, (side, side)))
        )
        for index, places in enumerate(corners):
            image = ground.copy()
            for left, top in places:
                image[top : top + side, left : left + side] = patch
            cv2.imwrite(str(folder / f"img1/{index + 1:06d}.jpg"), image)
    return root / "data"


def engine(folder: Path) -> None:
    """A method through the engine, with its results encoded, against a bare loop over the method."""
    for size, objects, frames in (((1920, 1080), 20, 49), ((3840, 2160), 20, 17), ((960, 540), 200, 49)):
        for method in TRACKERS + WITH_A_NETWORK * (size[0] > 960):
            pixels = method not in TRACKERS[:3]
            root, length = folder / f"engine{size[0]}{pixels}", frames if pixels else 1000
            data = root / "data" if root.exists() else write_scene(root, size, objects, length, pixels)
            entry = {"method": method, "detector": "net" if method in ("per_frame", "dff") else "keys"}
            entry |= {} if method == "per_frame" else {"interval": 8}
            entry |= {"light_detector": "net"} if method in ("two_detector", "salisa") else {}
            net = {"net": {"weights": "demo", "size": "384x216", "classes": {"vehicle": "pedestrian"}}}
            file = write_experiment(root / "e", datasets=[str(data)], detectors=KEYS | net, methods=[entry])
            bare, ours = (1000 * total / length for total in bare_and_ours(Plan(read_experiment(file))))
            print(f"{size[0]}x{size[1]}, {objects} objects, {method}: {bare:.2f} ms bare, engine {ours - bare:+.2f}")


def bare_and_ours(plan: Plan) -> tuple[float, float]:
    from vodbench.detectors.model import ModelDetector
    from vodbench.engine.models import pinned_model

    (task,), (config,) = plan.tasks(set(plan.keys)), plan.experiment.configs
    bound = {
        field: given
        if isinstance(given := task.detectors[name], Replay)
        else ModelDetector(pinned_model(given, Device()), task.classes, given.settings.classes)
        for field, name in config.detectors.items()
    }

    def ours() -> None:
        if isinstance(result := run_task(task, False, lambda _: None), Failure):
            raise SystemExit(result.cause)

    with Device().in_use():
        return seconds(
            lambda: deque(config.type.instance(config.settings, bound).run(task.video.frames()), 0)
        ), seconds(ours)


def readers(folder: Path) -> None:
    """Frames as RGB arrays, against the bare decoder."""
    for size in ((1920, 1080), (3840, 2160)):
        data = write_scene(folder / f"readers{size[0]}", size, 20, 30)
        files, movie = sorted(map(str, data.rglob("*.jpg"))), folder / f"{size[0]}.mp4"
        with av.open(movie, "w") as container:
            stream = container.add_stream("h264", 25, {"preset": "veryfast"}, width=size[0], height=size[1])
            for file in [*files, None]:
                container.mux(stream.encode(file and av.VideoFrame.from_ndarray(cv2.imread(file), "bgr24")))

        def pyav(movie: Path = movie) -> None:
            with av.open(movie) as container:
                deque((frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)), 0)

        floors = {data: lambda files=files: deque((cv2.imread(f, cv2.IMREAD_COLOR_RGB) for f in files), 0), movie: pyav}
        for path, floor in floors.items():
            video = read_dataset(DatasetSettings(path=path)).videos[0]
            ours, bare = (
                seconds(lambda video=video: deque((frame.pixels for frame in video.frames()), 0)),
                seconds(floor),
            )
            print(
                f"{size[1]}p {path.suffix or 'JPEG'}: {1000 * ours / 30:.1f} ms a frame, {ours / bare:.2f}x the decoder"
            )


def scoring(folder: Path) -> None:
    """Each form of detections and each protocol through the Python interface, and `coco` against pycocotools."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    data = write_scene(root := folder / "scoring", (1920, 1080), 20, 2000, pixels=False)
    run_experiment(
        root / "run", datasets=[str(data)], detectors=KEYS, methods=[{"method": "per_frame", "detector": "keys"}]
    )
    pd.read_parquet(root / "keys.parquet").to_csv(root / "keys.csv", index=False)
    for form in ("detrac", "mot", "vid", "coco"):
        api.export(root / "run", format=form, out=root / form / {"vid": "a.txt", "coco": "a.json"}.get(form, ""))
    for form in ("keys.parquet", "keys.csv", "detrac", "mot", "vid/a.txt", "coco/a.json"):
        print(f"40,000 boxes as {form}: {seconds(lambda form=form: api.score(data, root / form)):.2f} s")
    times = {
        p: seconds(lambda p=p: api.score(data, root / "coco/a.json", protocol=p)) for p in ("vid", "detrac", "coco")
    }

    found = json.loads((root / "coco/a.json").read_text())
    labels = [box | {"id": k + 1, "area": box["bbox"][2] * box["bbox"][3], "iscrowd": 0} for k, box in enumerate(found)]
    images = [{"id": image} for image in {box["image_id"] for box in found}]
    (root / "gt.json").write_text(
        json.dumps(
            {"info": {}, "images": images, "annotations": labels, "categories": [{"id": found[0]["category_id"]}]}
        )
    )

    def peer() -> None:
        evaluation = COCOeval(truth := COCO(root / "gt.json"), truth.loadRes(str(root / "coco/a.json")), "bbox")
        evaluation.evaluate(), evaluation.accumulate()

    print(", ".join(f"{name} {time:.2f} s" for name, time in times.items()), f"; pycocotools {seconds(peer, 1):.2f} s")


def growth(folder: Path) -> None:
    """Whole commands, at one size and at ten times that."""
    for length, count in ((10_000, 3), (100_000, 3), (200, 50), (200, 500)):
        data = write_scene(root := folder / f"growth{length}-{count}", (1920, 1080), 10, length, pixels=False)
        entry = (
            {"method": TRACKERS[:3], "interval": 8}
            if count == 3
            else {"method": "kalman", "interval": [*range(1, count + 1)]}
        )
        usages = {
            "run": run_experiment(
                root / "run", datasets=[str(data)], detectors=KEYS, methods=[entry | {"detector": "keys"}]
            )
        }
        commands = {"leaderboard": [root / "run"], "report": [root / "run", "--out", root / "report.html"]}
        if count == 3:
            commands |= {"score": ["--data", data, "--detections", root / "keys.parquet"], "inspect": ["--data", data]}
        usages |= {name: python("-m", "vodbench", name, *arguments) for name, arguments in commands.items()}
        spent = (f"{name} {usage.seconds:.1f} s and {usage.peak_mb:.0f} MB" for name, usage in usages.items())
        print(f"{length:,} frames, {count} configs: {', '.join(spent)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engine, readers, scoring, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name:
        for part in parser.parse_args().parts:
            parts[part](Path(name))
