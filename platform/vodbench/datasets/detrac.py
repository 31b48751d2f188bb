"""UA-DETRAC: one XML file and one folder of images for each sequence."""

import re
from functools import partial
from math import isfinite
from pathlib import Path

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.boxes import xywh_to_xyxy
from vodbench.datasets.layout import Layout, xml_files
from vodbench.datasets.xml import Element, fault, parse_xml
from vodbench.errors import BadInput
from vodbench.footage import MAX_FRAMES, Video
from vodbench.images import ImageFolder

_SIZE = (960, 540)
_FPS = 25.0
# Frames without vehicles have no labels, so a sequence can outlast its XML. All 40 test sequences have 173.
_UNLABELLED_TAIL = 200


def find(folders: list[Path]) -> Layout:
    layout = Layout("ua-detrac", ("vehicle",), "detrac")
    files = [
        folder / name
        for folder in folders
        if not folder.name.startswith("MVI_")
        for name in xml_files(folder)
        if name.startswith("MVI_") or re.search("DETRAC.*XML", folder.name, re.IGNORECASE)
    ]
    stems = {file.stem for file in files}
    for file in files:
        name = file.stem.removesuffix("_v3")
        if name == file.stem or name not in stems:  # the v3 files repeat the training labels
            images = [folder for folder in folders if folder.name == name]
            layout.add(_split(file), name, file, partial(_read, name, file, images))
    return layout


def _split(file: Path) -> str:
    """From the nearest folder that names one, as in DETRAC-Test-Annotations-XML."""
    for folder in file.parents[:2]:
        if match := re.search(r"(?<![a-z])(train|val|test)", folder.name.lower()):
            return match[1]
    return "all"


def _read(name: str, file: Path, folders: list[Path]) -> Video:
    root = parse_xml(file, "sequence")
    rows = []  # frame, track, left, top, width, height
    last_number = 0
    for frame in root.iterchildren("frame"):
        number = int(_number(file, frame, "num"))
        if not 1 <= number <= MAX_FRAMES:
            raise fault(file, frame, f"num is {number}, but frames count from 1 to at most {MAX_FRAMES:,}")
        last_number = max(last_number, number)
        for target in frame.iter("target"):
            if (box := next(target.iterchildren("box"), None)) is None:
                raise fault(file, target, "has no <box>")
            rows.append((number - 1, _number(file, target, "id"), *_box(file, box)))
    table = np.array(rows, np.float64).reshape(-1, 6)
    frames, tracks = table[:, :2].astype(np.int64).T
    labels = BoxTable.of_labels(frames, xywh_to_xyxy(table[:, 2:]), np.zeros_like(frames), tracks)
    regions = np.array([_box(file, box) for box in root.iterfind("ignored_region/box")]).reshape(-1, 4)

    images = _images(file, folders)
    size = (images.size() if images else None) or _SIZE
    if size != _SIZE and (labels.xyxy[:, :2] > size).any():
        raise BadInput(f"{file}: has boxes outside its {size[0]}x{size[1]} images. Were the images resized?")
    length = max(last_number, images.length if images else 0)
    if length == 0:
        raise BadInput(f"{file}: has no frames")
    about: dict[str, str] = next((element.attrib for element in root.iterchildren("sequence_attribute")), {})
    return Video(
        name,
        length,
        *size,
        _FPS,
        labels,
        images,
        ignored_regions=xywh_to_xyxy(regions),
        weather=about.get("sence_weather"),  # sic
        origin="rendered" if about.get("origin") == "rendered" else "labelled",
        tail=0 if images and images.length == length else _UNLABELLED_TAIL,
    )


def _images(file: Path, folders: list[Path]) -> ImageFolder | None:
    """The fullest folder of that name, within the same split if any is."""
    same_split = [folder for folder in folders if _split(folder) == _split(file)]
    found = [ImageFolder(folder, 1) for folder in same_split or folders]
    return max(found, key=lambda images: len(images.names), default=None)


def _box(file: Path, box: Element) -> list[float]:
    values = [_number(file, box, key) for key in ("left", "top", "width", "height")]
    if min(values[2:]) < 0:
        raise fault(file, box, "has a negative width or height")
    return values


def _number(file: Path, element: Element, key: str) -> float:
    text = element.get(key)
    try:
        if isfinite(value := float(text)):
            return value
    except (TypeError, ValueError):
        pass
    raise fault(file, element, f"has no {key}" if text is None else f"{key} is '{text}', not a number")
