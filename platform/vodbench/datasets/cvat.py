"""CVAT's XML, for video and for images. Each file is one video."""

import logging
import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import NOMINAL_FPS, Layout, Split, Tree, split_named_in, unlabelled_video
from vodbench.datasets.xml import Element, fault, head_of, number_in, numbers_in, parse_xml
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput, listed, unknown
from vodbench.footage import MAX_FRAMES, Video
from vodbench.paths import AnyPath
from vodbench.sources import FrameSource
from vodbench.sources.images import ImageFolder, in_natural_order, is_image
from vodbench.sources.video_file import VideoFile, is_video_file

_log = logging.getLogger(__name__)

Row = tuple[float, ...]  # frame, label, track, x1, y1, x2, y2


def find(tree: Tree) -> Layout:
    splits = defaultdict[str, list[AnyPath]](list)
    for folder, names in tree.files.items():
        files = [folder / name for name in names if name.lower().endswith(".xml")]
        if len(files) < 1000 or b"<annotations" in head_of(files[0]):  # not a file for each image
            for file in (file for file in files if b"<annotations" in head_of(file)):
                splits[split_named_in(*reversed(tree.below_root(file).parts[:-1]))].append(file)
    return Layout("cvat", "coco", {name: partial(_list, files, tree) for name, files in splits.items()})


def _list(files: list[AnyPath], tree: Tree) -> Split:
    roots = {file: parse_xml(file, "annotations") for file in files}
    names = (name.strip() for root in roots.values() for name in root.xpath("meta/*/labels/label/name/text()"))
    split = Split(tuple(dict.fromkeys(names)))
    for file, root in roots.items():
        tasks = root.xpath("meta/task | meta/job | meta/project/tasks/task")
        if len(tasks) != 1:
            raise BadInput(f"{file}: describes {len(tasks)} tasks; export each task to a file of its own")
        name = file.stem
        if name.lower() == "annotations":  # CVAT calls them all that
            source = PurePosixPath(root.findtext(".//source") or "").stem
            name = source or tasks[0].findtext("name") or file.parent.name
        split.add(name, file, partial(_read, name, file, root, tasks[0], split.classes, tree))
    return split


def _read(name: str, file: AnyPath, root: Element, task: Element, classes: tuple[str, ...], tree: Tree) -> Video:
    start, count = _whole(file, task, "start_frame", 0), _whole(file, task, "size")
    stated_step = re.search(r"step\s*=\s*(\d+)", task.findtext("frame_filter") or "")
    step = max(1, int(stated_step[1])) if stated_step else 1
    if not 0 < count <= MAX_FRAMES:
        raise fault(file, task, f"<size> must be from 1 to {MAX_FRAMES:,}")
    numbers, reader = range(start, start + count * step, step), _Reader(file, classes)
    for track in root.iterchildren("track"):
        reader.add_track(track, numbers)
    for image in root.iterchildren("image"):
        reader.add_image(image, numbers)
    if reader.others:
        others = listed(f"{count} <{tag}>" for tag, count in reader.others.items())
        _log.warning("%s: only boxes are read, not its %s", file, others)

    source = _images(name, file, root, numbers, tree)
    size = _stated_size(root) or (source.size() if source else None)
    if size is None:
        raise fault(file, task, "has no <original_size>, and its images are missing")
    boxes = BoxTable.of_rows(reader.rows)
    if isinstance(source, VideoFile):
        return replace(unlabelled_video(name, source), width=size[0], height=size[1], labels=boxes)
    return Video(name, count, *size, NOMINAL_FPS / step, boxes, source)


class _Reader:
    def __init__(self, file: AnyPath, classes: tuple[str, ...]) -> None:
        self._file, self._classes = file, classes
        self.rows: list[Row] = []
        self.others = Counter[str]()

    def add_track(self, track: Element, numbers: range) -> None:
        """Between key frames the corners are linear. A box marked `outside` ends the track until the next one."""
        boxes = sorted(((self._frame(box, "frame", numbers), box) for box in self._boxes(track)), key=lambda p: p[0])
        if not boxes:
            return
        fixed = self._label(track), number_in(self._file, track, "id")
        only_keys = all(box.get("keyframe") != "0" for _, box in boxes)
        # In CVAT, a track whose last box is not `outside` stays in place to the end.
        stop = len(numbers) if only_keys else boxes[-1][0] + 1
        for (frame, box), (end, after) in pairwise([*boxes, (stop, track)]):
            if frame == end:
                raise fault(self._file, after, f"its track has two boxes in frame {numbers[frame]}")
            if box.get("outside") != "1":
                first = self._corners(box)
                self.rows.append((frame, *fixed, *first))
                if end > frame + 1:
                    between = np.linspace(first, first if after is track else self._corners(after), end - frame + 1)
                    self.rows += [(k, *fixed, *xyxy) for k, xyxy in enumerate(between[1:-1].tolist(), frame + 1)]

    def add_image(self, image: Element, numbers: range) -> None:
        frame = self._frame(image, "id", numbers)
        self.rows += [(frame, self._label(box), NO_TRACK, *self._corners(box)) for box in self._boxes(image)]

    def _boxes(self, parent: Element) -> list[Element]:
        if len(boxes := parent.findall("box")) < len(parent):
            self.others.update(child.tag for child in parent if child.tag not in ("box", "attribute"))
        return boxes

    def _frame(self, element: Element, key: str, numbers: range) -> int:
        number = number_in(self._file, element, key)
        if not number.is_integer() or int(number) not in numbers:
            steps = f" in steps of {numbers.step}" if numbers.step > 1 else ""
            extent = f"from {numbers[0]} to {numbers[-1]}{steps}"
            raise fault(self._file, element, f"{key} is {number:g}, but the frames run {extent}")
        return numbers.index(int(number))

    def _label(self, element: Element) -> int:
        name = element.get("label", "").strip()
        if name in self._classes:
            return self._classes.index(name)
        matches = [label for label, known in enumerate(self._classes) if known.casefold() == name.casefold()]
        if not matches:
            raise fault(self._file, element, unknown("label", name, self._classes))
        return matches[0]

    def _corners(self, box: Element) -> list[float]:
        x1, y1, x2, y2 = xyxy = numbers_in(self._file, box, ("xtl", "ytl", "xbr", "ybr"))
        if x2 < x1 or y2 < y1:
            raise fault(self._file, box, "xbr or ybr is less than xtl or ytl")
        if not (box.get("rotation") and (angle := math.radians(number_in(self._file, box, "rotation")))):
            return xyxy
        cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), x2 - x1, y2 - y1
        x, y = (cos * width + sin * height - width) / 2, (sin * width + cos * height - height) / 2
        return [x1 - x, y1 - y, x2 + x, y2 + y]  # the upright box around it


def _stated_size(root: Element) -> tuple[int, int] | None:
    still = root.find("image")
    stated = {side.tag: side.text for side in root.xpath("meta//original_size/*")} if still is None else still.attrib
    width, height = ((stated.get(side) or "").strip() for side in ("width", "height"))
    return (int(width), int(height)) if width.isdecimal() and height.isdecimal() else None


def _whole(file: AnyPath, task: Element, tag: str, default: int | None = None) -> int:
    text = (task.findtext(tag) or "").strip()
    if not text.isdecimal() and (text or default is None):
        raise fault(file, task, f"<{tag}> must be a whole number")
    return int(text or default or 0)


def _images(name: str, file: AnyPath, root: Element, numbers: range, tree: Tree) -> FrameSource | None:
    """The frames that CVAT exports beside the file, or else the video that was uploaded."""
    siblings = tree.surroundings.get(file.parent, [])
    alone = not any(other.lower().endswith(".xml") and other != file.name for other in siblings)
    folders = [file.parent / "images" / name, file.parent / name]
    if alone:
        folders += [file.parent / "images", file.parent]
    for folder in folders:
        if names := in_natural_order(list(filter(is_image, tree.surroundings.get(folder, ())))):
            if len(names) == len(numbers):
                return ImageFolder(folder, listed=tuple(names))
            return ImageFolder(folder, 0).excerpt(numbers)  # named by their frames in the whole video
    if alone and len(beside := list(filter(is_video_file, siblings))) == 1:
        return VideoFile.open(file.parent / beside[0]).excerpt(numbers)
    video = tree.video_file(PurePosixPath(root.findtext(".//source") or name).name, name)
    return video.excerpt(numbers) if video else None
