"""Each part beside its floor, on large frames and many objects. It needs no data."""

import argparse
import json
import tempfile
from collections import deque
from pathlib import Path

import av
import cv2
import pandas as pd

from harness import keep_to_one_core, run_experiment, seconds, write_experiment
from scenes import KEYS, write_movie, write_scene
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
        files = sorted(data.rglob("*.jpg"))
        movie = write_movie(folder / f"{size[0]}.mp4", files, size)

        def pyav(movie: Path = movie) -> None:
            with av.open(movie) as container:
                deque((frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)), 0)

        floors = {data: lambda files=files: deque((cv2.imread(f, cv2.IMREAD_COLOR_RGB) for f in files), 0), movie: pyav}
        for path, floor in floors.items():
            video = read_dataset(DatasetSettings(path=path)).videos[0]
            with Device().in_use():
                ours = seconds(lambda video=video: deque((frame.pixels for frame in video.frames()), 0))
                bare = seconds(floor)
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engine, readers, scoring)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name:
        for part in parser.parse_args().parts:
            parts[part](Path(name))
