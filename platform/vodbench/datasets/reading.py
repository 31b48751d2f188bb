"""Recognises a data set from its layout, and reads the part that was asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from vodbench.datasets import detrac, mot, vid
from vodbench.datasets.layout import Layout, folders_under
from vodbench.datasets.rendered import RenderedScenes, render
from vodbench.errors import BadInput, listed, unknown
from vodbench.footage import Dataset, Protocol
from vodbench.settings import LocalPath, Settings, as_list

_SPLITS_FOR_TESTING = ("test", "val", "train", "all")


class DatasetSettings(Settings):
    path: LocalPath | None = None
    rendered: RenderedScenes | None = None
    name: str | None = Field(default=None, min_length=1)
    split: str | None = None
    protocol: Protocol | None = None
    videos: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)] | None = None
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


def chosen_datasets(listed_in_file: Sequence[DatasetSettings], data: Sequence[Path]) -> Sequence[DatasetSettings]:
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
    layout = _recognise(path)
    split = settings.split or next((name for name in preferred_splits if name in layout.splits), None)
    if split is None and len(layout.splits) > 1:
        raise BadInput(f"{path}: choose a split from: {listed(layout.splits)}")
    split = split or next(iter(layout.splits))
    if split not in layout.splits:
        raise BadInput(f"{path}: has no labels for the split '{split}', only for: {listed(layout.splits)}")

    readers = layout.splits[split]
    names = _choose(path, sorted(readers), settings.videos)
    videos = [readers[name]() for name in names]
    videos = [replace(v.first(settings.max_frames or v.length), fps=settings.fps or v.fps) for v in videos]
    if len({video.origin for video in videos}) > 1:
        raise BadInput(f"{path}: mixes rendered scenes with real ones, which are never scored together")
    folder = path.parent if path.name.lower() in (split, "labels") else path
    return Dataset(
        name=settings.name or ("rendered" if settings.rendered else folder.name),
        format=layout.format,
        split=split,
        classes=layout.classes,
        protocol=settings.protocol or layout.protocol,
        videos=tuple(videos),
        left_out=tuple(sorted(set(readers) - set(names))),
        frame_list=layout.frame_lists.get(split),
    )


def _recognise(path: Path) -> Layout:
    if not path.is_dir():
        raise BadInput(f"{path}: {'is a file, not a folder' if path.exists() else 'no such folder'}")
    try:
        folders = list(folders_under(path))
        layouts = [layout for reader in (vid, detrac, mot) if (layout := reader.find(folders)).splits]
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error
    if not layouts:
        raise BadInput(
            f"{path}: no labels found. Expected Annotations/VID/ (ImageNet-VID), "
            "MVI_*.xml (UA-DETRAC) or SEQUENCE/gt/gt.txt (MOTChallenge) in or below it"
        )
    if len(layouts) > 1:
        formats = listed(layout.format for layout in layouts)
        raise BadInput(f"{path}: holds several data sets ({formats}); give the folder of one")
    return layouts[0]


def _choose(path: Path, names: list[str], patterns: tuple[str, ...] | None) -> list[str]:
    if patterns is None:
        return names
    chosen: set[str] = set()
    for pattern in patterns:
        matches = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            raise BadInput(f"{path}: {unknown('video', pattern, names)}")
        chosen.update(matches)
    return sorted(chosen)
