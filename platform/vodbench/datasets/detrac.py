"""UA-DETRAC: one XML file and one folder of images for each sequence."""

import re
from collections import defaultdict
from functools import partial

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import Layout, Split, Tree, split_named_in
from vodbench.datasets.xml import Element, fault, head_of, number_in, numbers_in, parse_xml
from vodbench.errors import BadInput
from vodbench.footage import MAX_FRAMES, Video
from vodbench.paths import AnyPath
from vodbench.sources.images import ImageFolder

_SIZE = (960, 540)
_FPS = 25.0
# Frames without vehicles have no labels, so a sequence can outlast its XML. All 40 test sequences have 173.
_UNLABELLED_TAIL = 200


def find(tree: Tree) -> Layout:
    files = [
        file
        for file in tree.named(".xml")
        if not file.parent.name.startswith("MVI_")
        and (file.name.startswith("MVI_") or re.search("DETRAC.*XML", file.parent.name, re.IGNORECASE))
        and b"<annotations" not in head_of(file)  # CVAT's labels for such a sequence
    ]
    stems, splits = {file.stem for file in files}, defaultdict[str, Split](lambda: Split(("vehicle",)))
    for file in files:
        name = file.stem.removesuffix("_v3")
        if name == file.stem or name not in stems:  # the v3 files repeat the training labels
            splits[_split(file)].add(name, file, partial(_read, name, file, tree))
    return Layout.of("ua-detrac", "detrac", splits)


def _split(file: AnyPath) -> str:
    return split_named_in(file.parent.name, file.parent.parent.name)


def _read(name: str, file: AnyPath, tree: Tree) -> Video:
    root = parse_xml(file, "sequence")
    rows = []
    last_number = 0
    for frame in root.iterchildren("frame"):
        number = int(number_in(file, frame, "num"))
        if not 1 <= number <= MAX_FRAMES:
            raise fault(file, frame, f"num is {number}, but frames count from 1 to at most {MAX_FRAMES:,}")
        last_number = max(last_number, number)
        for target in frame.iter("target"):
            if (box := next(target.iterchildren("box"), None)) is None:
                raise fault(file, target, "has no <box>")
            rows.append((number - 1, 0, number_in(file, target, "id"), *_corners(file, box)))
    labels = BoxTable.of_rows(rows)
    regions = np.array([_corners(file, box) for box in root.iterfind("ignored_region/box")]).reshape(-1, 4)

    images = _images(file, [folder for folder in tree.within(name) if folder.name == name]) or tree.video_file(name)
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
        ignored_regions=regions,
        weather=about.get("sence_weather"),  # sic
        origin="rendered" if about.get("origin") == "rendered" else "labelled",
        tail=0 if images and images.length == length else _UNLABELLED_TAIL,
    )


def _images(file: AnyPath, folders: list[AnyPath]) -> ImageFolder | None:
    """The fullest folder of that name, within the same split if any is."""
    same_split = [folder for folder in folders if _split(folder) == _split(file)]
    found = [ImageFolder(folder, 1) for folder in same_split or folders]
    return max(found, key=lambda images: len(images.names), default=None)


def _corners(file: AnyPath, box: Element) -> tuple[float, ...]:
    left, top, width, height = numbers_in(file, box, ("left", "top", "width", "height"))
    if width < 0 or height < 0:
        raise fault(file, box, "has a negative width or height")
    return left, top, left + width, top + height
