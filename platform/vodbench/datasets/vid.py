"""ImageNet-VID: one XML file and one JPEG for each frame."""

import os
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import Layout, xml_files
from vodbench.datasets.xml import Element, fault, parse_xml
from vodbench.errors import BadInput
from vodbench.footage import Video
from vodbench.images import ImageFolder

# In the order of the official class ids, 1 to 30.
CLASSES = {
    "n02691156": "airplane",
    "n02419796": "antelope",
    "n02131653": "bear",
    "n02834778": "bicycle",
    "n01503061": "bird",
    "n02924116": "bus",
    "n02958343": "car",
    "n02402425": "cattle",
    "n02084071": "dog",
    "n02121808": "domestic_cat",
    "n02503517": "elephant",
    "n02118333": "fox",
    "n02510455": "giant_panda",
    "n02342885": "hamster",
    "n02374451": "horse",
    "n02129165": "lion",
    "n01674464": "lizard",
    "n02484322": "monkey",
    "n03790512": "motorcycle",
    "n02324045": "rabbit",
    "n02509815": "red_panda",
    "n02411705": "sheep",
    "n01726692": "snake",
    "n02355227": "squirrel",
    "n02129604": "tiger",
    "n04468005": "train",
    "n01662784": "turtle",
    "n04530566": "watercraft",
    "n02062744": "whale",
    "n02391049": "zebra",
}
_LABELS = {name: label for label, names in enumerate(CLASSES.items()) for name in names}
_NOMINAL_FPS = 30.0  # the labels do not say; the source videos have 25 to 30


def find(folders: list[Path]) -> Layout:
    layout = Layout("imagenet-vid", tuple(CLASSES.values()), "vid")
    for labels in (folder for folder in folders if folder.parts[-2:] == ("Annotations", "VID")):
        root = labels.parent.parent
        for split in _subfolders(labels):
            for snippet in _snippets(split):
                images = root / "Data" / "VID" / snippet.relative_to(labels)
                layout.add(split.name, snippet.name, snippet, partial(_read, snippet, images))
            if (frame_list := root / "ImageSets" / "VID" / f"{split.name}.txt").is_file():
                layout.frame_lists[split.name] = frame_list
    return layout


def _subfolders(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if child.is_dir() and child.name[0] != ".")


def _snippets(folder: Path) -> list[Path]:
    """Train has its snippets one level deeper, in batches."""
    found = []
    for child in _subfolders(folder):
        with os.scandir(child) as entries:
            has_labels = any(entry.name.lower().endswith(".xml") for entry in entries)
        found += [child] if has_labels else _snippets(child)
    return found


def _read(folder: Path, images: Path) -> Video:
    paths = _frame_files(folder)
    rows = []  # frame, label, track, x1, y1, x2, y2
    for frame, path in enumerate(paths):
        for item in parse_xml(path, "annotation").iterchildren("object"):
            rows.append(_read_object(item, frame, path))
    table = np.array(rows, np.float64).reshape(-1, 7)
    frames, labels, tracks = table[:, :3].astype(np.int64).T
    boxes = BoxTable.of_labels(frames, table[:, 3:], labels, tracks)
    return Video(folder.name, len(paths), *_size(paths[0]), _NOMINAL_FPS, boxes, ImageFolder(images, 0))


def _frame_files(folder: Path) -> list[str]:
    names = xml_files(folder)
    try:
        by_frame = {int(name[:-4]): name for name in names}
        return [f"{folder}/{by_frame[frame]}" for frame in range(len(names))]
    except ValueError as error:
        odd = next(name for name in names if not name[:-4].isdecimal())
        raise BadInput(f"{folder / odd}: a label file must be named by its frame number") from error
    except KeyError as error:
        raise BadInput(f"{folder}: the labels of frame {error} are missing") from error


def _read_object(item: Element, frame: int, path: str) -> tuple[float, ...]:
    field = {child.tag: child.text for child in item.iter()}
    try:
        name, track = (field["name"] or "").strip().lower(), int(field["trackid"])
        x1, y1, x2, y2 = (float(field["xmin"]), float(field["ymin"]), float(field["xmax"]), float(field["ymax"]))
    except KeyError as error:
        raise fault(path, item, f"has no <{error.args[0]}>") from error
    except (TypeError, ValueError) as error:
        raise fault(path, item, f"holds a value that is not a number ({error})") from error
    if name not in _LABELS:
        raise fault(path, item, f"'{name}' is not one of ImageNet-VID's 30 classes")
    if not (-inf < x1 <= x2 < inf and -inf < y1 <= y2 < inf):
        raise fault(path, item, f"({x1}, {y1}) to ({x2}, {y2}) is not a box")
    return frame, _LABELS[name], track, x1, y1, x2, y2


def _size(path: str) -> tuple[int, int]:
    root = parse_xml(path, "annotation")
    try:
        return int(root.findtext("size/width")), int(root.findtext("size/height"))
    except (TypeError, ValueError) as error:
        raise fault(path, root, "has no <size> with a whole <width> and <height>") from error
