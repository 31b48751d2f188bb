"""YOLO labels: a text file for each frame, in labels/ beside images/, or beside the frame itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.boxes import around
from vodbench.datasets.layout import Layout, Split, Tree, read_names, split_named_in, unlabelled_video
from vodbench.datasets.sequences import frame_number, image_sequences, sequence_name
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.footage import Video
from vodbench.number_table import read_number_table
from vodbench.paths import AnyPath, overlapped
from vodbench.settings import read_yaml
from vodbench.sources import FrameSource
from vodbench.sources.images import ImageFolder, is_image
from vodbench.sources.video_file import is_video_file

_COLUMNS = ("class", "centre x", "centre y", "width", "height")
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt")
_NOT_LABELS = (*_NAME_LISTS, "train.txt", "val.txt", "valid.txt", "test.txt", "readme.txt")
_STRUCTURE = ("images", "labels", "train", "val", "valid", "test")  # folders that name no video


@dataclass(frozen=True)
class _Sequence:
    name: str
    source: FrameSource
    files: dict[int, AnyPath]  # of labels, by frame


def find(tree: Tree) -> Layout:
    if tree.given and tree.given.suffix.lower() in (".yaml", ".yml"):
        tree = Tree.of(tree.root)
    splits = defaultdict[str, list[tuple[AnyPath, AnyPath]]](list)
    by_parts = {tuple(part.lower() for part in tree.below_root(folder).parts): folder for folder in tree.files}
    for parts, folder in by_parts.items():
        texts = _label_names(tree.files[folder])
        split = split_named_in(*(part for part in parts if part in _STRUCTURE))
        if "labels" in parts and texts:
            place = len(parts) - 1 - parts[::-1].index("labels")
            images = by_parts.get((*parts[:place], "images", *parts[place + 1 :]), folder)
            splits[split].append((folder, images))
        elif texts.keys() & {_stem(name) for name in tree.files[folder] if is_image(name)}:  # Darknet's own layout
            splits[split].append((folder, folder))
    has_images = any(is_image(name) for pairs in splits.values() for _, images in pairs for name in tree.files[images])
    if splits and not has_images and not any(is_video_file(name) for names in tree.files.values() for name in names):
        splits.clear()  # text files alone may be anything
    return Layout("yolo", "coco", {name: partial(_list, pairs, tree) for name, pairs in splits.items()})


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _label_names(names: Sequence[str]) -> dict[str, str]:
    return {_stem(name): name for name in names if name.lower().endswith(".txt") and name.lower() not in _NOT_LABELS}


def _list(pairs: list[tuple[AnyPath, AnyPath]], tree: Tree) -> Split:
    sequences = [(labels, found) for labels, images in pairs for found in _sequences(labels, images, tree)]
    split = Split(_class_names(tree) or _class_numbers([found for _, found in sequences]))
    for labels, sequence in sequences:
        split.add(sequence.name, labels, partial(_read, sequence, len(split.classes)))
    return split


def _sequences(labels: AnyPath, images: AnyPath, tree: Tree) -> list[_Sequence]:
    texts = _label_names(tree.files[labels])
    folder = PurePath(*(part for part in tree.below_root(images).parts if part.lower() not in _STRUCTURE))
    folder = PurePath(folder.name) if folder.parts[:1] != (tree.root.name,) else PurePath(*folder.parts[1:])
    sequences = []
    for prefix, names in image_sequences(tree.files[images]).items():
        files = {frame: labels / texts.pop(_stem(name)) for frame, name in enumerate(names) if _stem(name) in texts}
        default = frame_number(names[0])[0] or tree.root.name
        sequences.append(
            _Sequence(sequence_name(folder, prefix, default), ImageFolder(images, listed=tuple(names)), files)
        )

    by_video = defaultdict[str, dict[int, AnyPath]](dict)  # the rest must be VIDEO_NUMBER.txt
    for name in texts.values():
        prefix, number = frame_number(name)
        if number is None or number in by_video[prefix]:
            raise BadInput(f"{labels / name}: has no image of the same name in {images}")
        by_video[prefix][number] = labels / name
    for prefix, files in by_video.items():
        video = tree.video_file(prefix or labels.name)
        if video is None:
            raise BadInput(f"{files[min(files)]}: has no image of the same name in {images}, and no video file")
        first = min(1, *files)  # Ultralytics counts from 1
        if max(files) - first >= video.length:
            raise BadInput(f"{files[max(files)]}: {video.path} has only {video.length} frames")
        sequences.append(_Sequence(video.path.stem, video, {number - first: file for number, file in files.items()}))
    return sequences


def _class_names(tree: Tree) -> tuple[str, ...]:
    for file in tree.named(".yaml", ".yml"):
        names = read_yaml(file).get("names")
        if isinstance(names, dict):
            if sorted(names) != sorted(map(str, range(len(names)))):
                raise BadInput(f"{file}: names: the classes must be numbered from 0 without gaps")
            names = [names[str(label)] for label in range(len(names))]
        if isinstance(names, list):
            return tuple(map(str, names))
    lists = (file for file in tree.named(".txt", ".names") if file.name.lower() in _NAME_LISTS)
    return next((tuple(read_names(file)) for file in lists), ())


def _class_numbers(sequences: list[_Sequence]) -> tuple[str, ...]:
    """Where no file names the classes, their numbers do."""
    most = max(_read(sequence, 10_000).labels.labels.max(initial=0) for sequence in sequences)
    return tuple(map(str, range(most + 1)))


def _read(sequence: _Sequence, class_count: int) -> Video:
    video = unlabelled_video(sequence.name, sequence.source)
    read = partial(_read_frame, class_count=class_count, size=(video.width, video.height))
    parts = overlapped(read, sorted(sequence.files.items()), sequence.source.path)
    return replace(video, labels=BoxTable.concatenate([BoxTable.empty(), *parts]))


def _read_frame(entry: tuple[int, AnyPath], class_count: int, size: tuple[int, int]) -> BoxTable:
    frame, file = entry
    table = read_number_table(file, _COLUMNS)
    values, labels = table.values, table.whole_numbers("class")
    table.refuse(np.full(len(values), values.shape[1] > 6), "expected a box, not a polygon or key points")
    table.refuse((labels < 0) | (labels >= class_count), f"the classes run from 0 to {class_count - 1}")
    table.refuse((np.abs(values[:, 1:5] - 0.5) > 1.5).any(axis=1), "expected shares of the image, from 0 to 1")
    table.refuse((values[:, 3:5] < 0).any(axis=1), "the width or height is negative")
    tracks = values[:, 5] if values.shape[1] == 6 else np.full(len(values), NO_TRACK)
    table.refuse(tracks != np.rint(tracks), "ends with a score, so it is a model's prediction and not a label")
    xyxy = around(values[:, 1:3] * size, values[:, 3:5] * size)
    return BoxTable.of_labels(np.full(len(values), frame), xyxy, labels, tracks.astype(np.int64))
