"""Made-up footage of any size, which no method was tuned on."""

from collections.abc import Sequence
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

KEYS = {"keys": {"kind": "replay", "path": "keys.parquet"}}  # the detector that `write_scene` leaves beside its data


def write_scene(
    root: Path, size: tuple[int, int], objects: int, length: int, pixels: bool = True, videos: int = 1
) -> Path:
    """Textured patches that swing about, in MOTChallenge's layout, with noisy copies of the labels as detections."""
    rng, side, found = np.random.default_rng(0), size[1] // 16, []
    frame, track = np.indices((length, objects)).reshape(2, -1)
    for name in (f"scene{number}" for number in range(videos)):
        swing = side * np.sin(np.arange(length)[:, None, None] / 20 + rng.uniform(0, 7, (objects, 2)))
        corners = (rng.uniform(side, np.array(size) - 2 * side - 1, (objects, 2)) + swing).astype(int)
        (x, y), folder = corners.reshape(-1, 2).T, root / "data/test" / name
        (folder / "gt").mkdir(parents=True)
        facts = f"frameRate=25\nseqLength={length}\nimWidth={size[0]}\nimHeight={size[1]}"
        (folder / "seqinfo.ini").write_text(f"[Sequence]\n{facts}\n")
        labels = {"frame": frame + 1, "id": track, "x": x + 1, "y": y + 1, "w": side, "h": side, "flag": 1}
        pd.DataFrame(labels).to_csv(folder / "gt/gt.txt", header=False, index=False)
        xyxy = np.array([x, y, x + side, y + side]) + rng.normal(0, side / 40, (4, len(x)))
        boxes = {"video": name, "frame": frame, **dict(zip(("x1", "y1", "x2", "y2"), xyxy, strict=True))}
        found.append(pd.DataFrame(boxes | {"score": rng.uniform(0.3, 1, len(x)), "label": "pedestrian"}))
        if pixels:
            _paint(folder / "img1", size, corners, side, rng)
    pd.concat(found).to_parquet(root / "keys.parquet", index=False)
    return root / "data"


def _paint(folder: Path, size: tuple[int, int], corners: np.ndarray, side: int, rng: np.random.Generator) -> None:
    folder.mkdir()
    ground = cv2.resize(rng.integers(0, 255, (60, 60, 3), np.uint8), size)
    patch = cv2.resize(rng.integers(0, 255, (6, 6, 3), np.uint8), (side, side))
    for index, places in enumerate(corners):
        image = ground.copy()
        for left, top in places:
            image[top : top + side, left : left + side] = patch
        cv2.imwrite(str(folder / f"{index + 1:06d}.jpg"), image)


def write_movie(path: Path, images: Sequence[Path], size: tuple[int, int]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", 25, {"preset": "veryfast"}, width=size[0], height=size[1])
        for file in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(cv2.imread(file), size), "bgr24")))
        container.mux(stream.encode())
    return path
