"""Small data sets, detections and detectors for tests."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
import PIL.Image
import yaml

from vodbench.box_table import BoxTable
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.detections import Detections
from vodbench.footage import Dataset, Video
from vodbench.frame import Frame
from vodbench.store.tables import FRAMES

COLUMNS = ["video", "frame", "x1", "y1", "x2", "y2", "score", "label"]


def boxes(*xyxy, score=0.9, label=0):
    count = len(xyxy)
    return Detections.untracked(
        np.array(xyxy, np.float64).reshape(-1, 4), np.zeros(count) + score, np.zeros(count, np.int64) + label
    )


def blank_frames(count, width=960, height=540):
    return (
        Frame(index, index / 25, width, height, lambda: np.zeros((height, width, 3), np.uint8))
        for index in range(count)
    )


@dataclass(frozen=True, eq=False)
class Scripted:
    """A detector whose boxes are a function of the frame's index."""

    script: object

    def detect(self, frame):
        return frame.shared(self, lambda: self.script(frame.index))


def video_of(frames, name="v", **facts):
    """`frames` has each frame's labels. A box's place in its frame is its track."""
    table = BoxTable.of_frames(frames)
    tracks = np.concatenate([np.arange(len(frame)) for frame in frames])
    return Video(
        name, len(frames), 960, 540, 25.0, BoxTable.of_labels(table.frames, table.xyxy, table.labels, tracks), **facts
    )


def dataset_of(*videos, classes=("a", "b")):
    return Dataset("test", "memory", "test", classes, "coco", videos)


def read(path, **settings):
    return read_dataset(DatasetSettings(path=path, **settings))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_image(path, size=(96, 64), shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", size, (shade, 80, 160)).save(path)


def write_detrac(root, name="MVI_1", frames=6, split="Test", images=0, regions=()):
    """One vehicle of 40x30 that drives 4 pixels a frame to the right from (10, 20)."""
    ignored = "".join(f'<box left="{x}" top="{y}" width="{w}" height="{h}"/>' for x, y, w, h in regions)
    body = "".join(
        f'<frame num="{f + 1}"><target_list><target id="7">\n<box left="{10 + 4 * f}" top="20" width="40" height="30"/>'
        "</target></target_list></frame>\n"
        for f in range(frames)
    )
    for frame in range(images):
        write_image(root / f"Insight-MVT_Annotation_{split}" / name / f"img{frame + 1:05d}.jpg", shade=frame)
    return write(
        root / f"DETRAC-{split}-Annotations-XML" / f"{name}.xml",
        '<sequence><sequence_attribute sence_weather="sunny"/>'
        f"<ignored_region>{ignored}</ignored_region>\n{body}</sequence>",
    )


def write_vid(root, snippet="val/s0", frames=3, wnid="n02958343"):
    for frame in range(frames):
        write(
            root / "Annotations" / "VID" / snippet / f"{frame:06d}.xml",
            "<annotation><size><width>96</width><height>64</height></size>"
            f"<object><trackid>3</trackid><name>{wnid}</name><bndbox><xmax>{50 + frame}</xmax><xmin>{10 + frame}</xmin>"
            "<ymax>60</ymax><ymin>20</ymin></bndbox></object></annotation>",
        )


def write_mot(folder, rows, length=3):
    write(folder / "seqinfo.ini", f"[Sequence]\nframeRate=7\nseqLength={length}\nimWidth=640\nimHeight=480\n")
    return write(folder / "gt" / "gt.txt", rows)


def labels_as_detections(dataset):
    rows = [
        (video.name, frame, *xyxy, 0.9, dataset.classes[label])
        for video in dataset.videos
        for frame, xyxy, label in zip(video.labels.frames, video.labels.xyxy, video.labels.labels, strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def write_yaml(path, **content):
    return write(path, yaml.safe_dump(content, default_flow_style=None, sort_keys=False))


def replay_experiment(folder, videos=("MVI_1", "MVI_2"), frames=10, methods=None, **more):
    """An experiment that replays a small data set's own labels."""
    for name in videos:
        write_detrac(folder / "data", name, frames)
    labels_as_detections(read(folder / "data")).to_parquet(folder / "boxes.parquet")
    methods = methods or [
        {"method": "per_frame", "detector": "truth"},
        {"method": ["copy", "interpolation"], "detector": "truth", "interval": 4},
    ]
    content = {"datasets": ["data"], "detectors": {"truth": {"kind": "replay", "path": "boxes.parquet"}}}
    return write_yaml(folder / "experiment.yaml", **content | more, methods=methods)


def table(run, name):
    rows = pd.read_parquet(run / name)
    return rows.sort_values(["dataset", "config", "video", "frame"], kind="stable", ignore_index=True)


def set_costs(folder, config, **columns):
    """Rewrites stored costs, which a test cannot otherwise choose."""
    for file in (folder / "frames").glob(f"*/{config}*/*.parquet"):
        rows = pd.read_parquet(file).assign(ms_complete=True, **columns)
        rows.to_parquet(file, schema=FRAMES, index=False)
    shutil.rmtree(folder / "scores", ignore_errors=True)


def vodbench(*arguments, **options):
    command = [sys.executable, "-m", "vodbench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def texture(seed, width=640, height=360):
    noise = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def patch_at(index, xyxy):
    """A textured patch over a dim background that stays put."""
    scale = (xyxy[2:] - xyxy[:2]) / (80, 60)
    placing = np.column_stack([np.diag(scale), xyxy[:2] + (scale - 1) / 2])
    image = cv2.warpAffine(
        texture(1, 80, 60), placing, (640, 360), texture(2) // 4 + 96, borderMode=cv2.BORDER_TRANSPARENT
    )
    return Frame.of_pixels(index, image)


def random_rcnn(folder):
    """In the form of torchvision's COCO weights."""
    import torch
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    torch.manual_seed(0)
    network = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None)
    for layer in network.backbone.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):  # or the maps grow with every block
            layer.weight.data.fill_(0.5)
    torch.save(network.state_dict(), folder / "rcnn.pth")
    return folder / "rcnn.pth"
