"""Recognises a data set from its layout, and reads the part that was asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vodbench.arrays import Ints
from vodbench.classes import plain
from vodbench.datasets import coco_vid, cvat, det, detrac, mot, sequences, vid, yolo
from vodbench.datasets.layout import Layout, Tree
from vodbench.datasets.rendered import RenderedScenes, render
from vodbench.errors import BadInput, listed, unknown
from vodbench.footage import Dataset, Protocol, Video
from vodbench.frame_list import NO_ID
from vodbench.paths import AnyPath, cause_of, overlapped
from vodbench.settings import PathSetting, Settings, as_list
from vodbench.sources import check_size

Format = Literal["imagenet-vid", "imagenet-det", "ua-detrac", "motchallenge", "cocovid", "cvat", "yolo", "unlabelled"]

_READERS = {
    "imagenet-vid": vid.find,
    "imagenet-det": det.find,  # only when asked for, since it shares its folder with ImageNet-VID
    "ua-detrac": detrac.find,
    "motchallenge": mot.find,
    "cocovid": coco_vid.find,
    "cvat": cvat.find,
    "yolo": yolo.find,
    "unlabelled": sequences.find,
}
# The research data sets often have converted copies of their labels beside them.
_BY_PRECEDENCE = [["imagenet-vid", "ua-detrac", "motchallenge"], ["cocovid", "cvat", "yolo"], ["unlabelled"]]
_SPLITS_FOR_TESTING = ("test", "val", "train", "all")
_COMMON_STEMS = ("annotations", "data")  # of label files, whose folder is the better name


def _has_area(box: tuple[float, ...]) -> tuple[float, ...]:
    if box[2] <= box[0] or box[3] <= box[1]:
        raise ValueError("expected x1, y1, x2, y2, with x2 and y2 the larger")
    return box


Region = Annotated[tuple[float, float, float, float], AfterValidator(_has_area)]
_Names = Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]


class DatasetSettings(Settings):
    path: PathSetting | None = None
    rendered: RenderedScenes | None = None
    name: str | None = Field(default=None, min_length=1)
    split: str | None = None
    protocol: Protocol | None = None
    format: Format | None = None
    videos: _Names | None = None
    classes: _Names | None = None
    ignore: dict[str, list[Region]] | None = None  # by video, or pattern
    max_frames: int | None = Field(default=None, gt=0)
    fps: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.rendered is None):
            raise ValueError("needs either 'path' or 'rendered'")
        return self


def _paths_as_settings(given: Any) -> Any:
    return [{"path": entry} if isinstance(entry, str) else entry for entry in as_list(given)]


DatasetList = Annotated[tuple[DatasetSettings, ...], BeforeValidator(_paths_as_settings)]


def chosen_datasets(listed_in_file: Sequence[DatasetSettings], data: Sequence[AnyPath]) -> Sequence[DatasetSettings]:
    """`--data` replaces those that an experiment or a recipe lists."""
    if not (data or listed_in_file):
        raise BadInput("names no data set; add 'datasets', or give --data")
    return [DatasetSettings(path=folder) for folder in data] or listed_in_file


def read_datasets(
    entries: Sequence[DatasetSettings], preferred_splits: tuple[str, ...] = _SPLITS_FOR_TESTING
) -> list[Dataset]:
    """Reads each, and gives them different names."""
    datasets = [read_dataset(entry, preferred_splits) for entry in entries]
    counts = Counter(dataset.name for dataset in datasets)
    datasets = [
        replace(dataset, name=f"{dataset.name}-{dataset.split}")
        if counts[dataset.name] > 1 and not entry.name
        else dataset
        for entry, dataset in zip(entries, datasets, strict=True)
    ]
    name, count = Counter(dataset.name for dataset in datasets).most_common(1)[0]
    if count > 1:
        raise BadInput(f"{count} data sets are named '{name}'; give each its own 'name'")
    return datasets


def read_dataset(settings: DatasetSettings, preferred_splits: tuple[str, ...] = _SPLITS_FOR_TESTING) -> Dataset:
    path = settings.path or render(settings.rendered or RenderedScenes(), settings.split or preferred_splits[0])
    try:
        layout = recognise(path, settings.format)
        split = _choose_split(path, layout, settings.split, preferred_splits)
        return _read_split(path, layout, split, settings)
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {cause_of(error)}") from error


def recognise(path: AnyPath, format: Format | None = None) -> Layout:
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    tree = Tree.of(path)
    for formats in [[format]] if format else _BY_PRECEDENCE:
        layouts = [layout for name in formats if (layout := _READERS[name](tree)).splits]
        if len(layouts) > 1:
            found = listed(layout.format for layout in layouts)
            raise BadInput(f"{path}: holds several data sets ({found}); give the folder or the label file of one")
        if layouts:
            return layouts[0]
    raise BadInput(
        f"{path}: holds no {format or 'data set'}. Expected video files or images, or the labels of ImageNet-VID "
        "(Annotations/VID/), UA-DETRAC (MVI_*.xml), MOTChallenge (SEQUENCE/gt/gt.txt), CocoVID, CVAT or YOLO"
    )


def _choose_split(path: AnyPath, layout: Layout, wanted: str | None, preferred: tuple[str, ...]) -> str:
    split = wanted or next((name for name in preferred if name in layout.splits), None)
    if split is None and len(layout.splits) > 1:
        raise BadInput(f"{path}: choose a split from: {listed(layout.splits)}")
    if split is not None and split not in layout.splits:
        raise BadInput(f"{path}: has no labels for the split '{split}', only for: {listed(layout.splits)}")
    return split or next(iter(layout.splits))


def _read_split(path: AnyPath, layout: Layout, name: str, settings: DatasetSettings) -> Dataset:
    split = layout.splits[name]()
    if not split.readers:
        raise BadInput(f"{path}: the split '{name}' has no videos")
    names, ids = _choose(path, sorted(split.readers), settings.videos), split.frame_ids()
    if settings.ignore:
        _choose(path, sorted(split.readers), tuple(settings.ignore))
    read = overlapped(lambda video: split.readers[video](), names, path)
    videos = [_adjusted(video, ids.get(video.name), settings) for video in read]
    if len({video.origin for video in videos}) > 1:
        raise BadInput(f"{path}: mixes rendered scenes with real ones, which are never scored together")
    lengths = {video.name: video.length for video in videos}
    dataset = Dataset(
        name=settings.name or ("rendered" if settings.rendered else _default_name(path, name)),
        format=layout.format,
        split=name,
        classes=split.classes or settings.classes or (),
        protocol=settings.protocol or layout.protocol,
        videos=tuple(videos),
        left_out=frozenset(split.readers) - set(names),
        class_ids=split.class_ids,
        other_frame_ids=np.concatenate([np.empty(0, np.int64), *(own[lengths.get(v, 0) :] for v, own in ids.items())]),
    )
    return _with_only(dataset, settings.classes) if settings.classes and split.classes else dataset


def _default_name(path: AnyPath, split: str) -> str:
    if path.is_file():
        return path.parent.name if path.stem.lower() in _COMMON_STEMS else path.stem
    return path.parent.name if path.name.lower() in (split, "labels") else path.name


def _with_only(dataset: Dataset, classes: Sequence[str]) -> Dataset:
    known = {plain(name): label for label, name in enumerate(dataset.classes)}
    for name in classes:
        if plain(name) not in known:
            raise BadInput(f"{dataset.name}: classes: {unknown('class', name, dataset.classes)}")
    return dataset.only_classes([known[plain(name)] for name in classes])


def _adjusted(video: Video, frame_ids: Ints | None, settings: DatasetSettings) -> Video:
    check_size(f"{settings.path}: {video.name}", video.width, video.height)
    video.labels.refuse_crowded(f"{settings.path}: {video.name}")
    if frame_ids is not None:
        unlisted = np.full(max(0, video.length - len(frame_ids)), NO_ID)
        video = replace(video, frame_ids=np.concatenate([frame_ids[: video.length], unlisted]))
    if settings.fps:
        video = replace(video, fps=settings.fps, times=None)
    if regions := [box for name, boxes in (settings.ignore or {}).items() if _fits(video.name, name) for box in boxes]:
        video = replace(video, ignored_regions=np.concatenate([video.ignored_regions, regions]))
    return video.excerpt(0, settings.max_frames or video.length)


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _choose(path: AnyPath, names: list[str], patterns: tuple[str, ...] | None) -> list[str]:
    if patterns is None:
        return names
    chosen, known = set[str](), set(names)
    for pattern in patterns:
        matches = [pattern] if pattern in known else [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            raise BadInput(f"{path}: {unknown('video', pattern, names)}")
        chosen.update(matches)
    return sorted(chosen)
