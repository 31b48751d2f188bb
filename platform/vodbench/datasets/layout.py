"""What a reader finds in a folder, before any labels are parsed."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Self

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.errors import BadInput
from vodbench.files import read_text
from vodbench.footage import Protocol, Video
from vodbench.paths import AnyPath, Listing, listing, overlapped
from vodbench.sources import FrameSource
from vodbench.sources.video_file import VideoFile, is_video_file

NOMINAL_FPS = 25.0  # where nothing says
_SEARCH_DEPTH = 5  # enough for a doubled top folder above each format's own
_DEPTH_AROUND_A_FILE = 3
_IMAGENET = ("VID", "DET", "CLS-LOC")  # these hold thousands of folders, and their readers know the way


@dataclass(frozen=True, eq=False)
class Tree:
    """The folders in and below the given path, or if that is a file, those where its images may be."""

    root: AnyPath
    given: AnyPath | None = None  # the path, if it is a file

    @classmethod
    def of(cls, path: AnyPath) -> Self:
        if not path.is_file():
            return cls(path)
        beside = path.parent.name.lower() in ("annotations", "labels") and not is_video_file(path.name)
        return cls(path.parent.parent if beside else path.parent, path)  # labels in annotations/ have images beside it

    @cached_property
    def files(self) -> dict[AnyPath, list[str]]:
        """The names of those that were asked for, by folder."""
        return {self.given.parent: [self.given.name]} if self.given else self.surroundings

    @cached_property
    def surroundings(self) -> dict[AnyPath, list[str]]:
        """The names of all files, by folder."""
        return {folder: found.files for folder, found in self._listings.items()}

    def holding(self, name: str) -> list[AnyPath]:
        """The folders that have a file or a folder of that name."""
        return self._holders.get(name, [])

    def within(self, name: str) -> list[AnyPath]:
        """The folders of that name, and those below them."""
        return self._by_part.get(name, [])

    def named(self, *suffixes: str) -> Iterator[AnyPath]:
        return (folder / n for folder, names in self.files.items() for n in names if n.lower().endswith(suffixes))

    def below_root(self, path: AnyPath) -> PurePath:
        return PurePath(str(path).partition("?")[0]).relative_to(str(self.root).partition("?")[0])

    def video_file(self, *names: str) -> VideoFile | None:
        """The one with the first of these names that any has, with or without its suffix."""
        for name in names:
            if found := self._video_files.get(name.lower()):
                if len(found) > 1:
                    raise BadInput(f"{found[0]} and {found[1]} may both be the video {name}; keep one")
                return VideoFile.open(found[0])
        return None

    @cached_property
    def _listings(self) -> dict[AnyPath, Listing]:
        return _walk(self.root, _DEPTH_AROUND_A_FILE if self.given else _SEARCH_DEPTH)

    @cached_property
    def _holders(self) -> dict[str, list[AnyPath]]:
        return _index((name, folder) for folder, found in self._listings.items() for name in chain(*found))

    @cached_property
    def _by_part(self) -> dict[str, list[AnyPath]]:
        parts = {folder: set(self.below_root(folder).parts) or {self.root.name} for folder in self._listings}
        return _index((part, folder) for folder in parts for part in parts[folder])

    @cached_property
    def _video_files(self) -> dict[str, list[AnyPath]]:
        files = [folder / name for folder, names in self.surroundings.items() for name in filter(is_video_file, names)]
        return _index((key.lower(), file) for file in files for key in (file.name, file.stem))


def _index(pairs: Iterable[tuple[str, AnyPath]]) -> dict[str, list[AnyPath]]:
    found: dict[str, list[AnyPath]] = {}
    for key, path in pairs:
        found.setdefault(key, []).append(path)
    return found


def _walk(root: AnyPath, depth: int) -> dict[AnyPath, Listing]:
    """Less the folders that archives, editors and vodbench's own runs leave behind."""
    found: dict[AnyPath, Listing] = {}
    level = [root]
    for _ in range(depth + 1):
        level = [f for f in level if f == root or not isinstance(f, Path) or os.access(f, os.R_OK | os.X_OK)]
        deeper = []
        for folder, own in zip(level, overlapped(listing, level, root), strict=True):
            if "run.json" not in own.files or "frames" not in own.folders:
                found[folder] = own
                deeper += [folder / name for name in own.folders if name != "__MACOSX" and folder.name not in _IMAGENET]
        level = deeper
    return dict(sorted(found.items()))


@dataclass
class Split:
    classes: tuple[str, ...]
    readers: dict[str, Callable[[], Video]] = field(default_factory=dict)  # by video
    class_ids: tuple[int, ...] | None = None
    frame_ids: Callable[[], dict[str, Ints]] = dict  # by video, where the format numbers frames across videos
    _places: dict[str, AnyPath] = field(default_factory=dict)

    def add(self, name: str, place: AnyPath, read: Callable[[], Video]) -> None:
        if (first := self._places.setdefault(name, place)) != place:
            raise BadInput(f"{first} and {place} are both the video {name}; give a folder that holds just one")
        self.readers[name] = read


@dataclass(frozen=True)
class Layout:
    format: str
    protocol: Protocol
    splits: dict[str, Callable[[], Split]]  # some are slow to list

    @classmethod
    def of(cls, format: str, protocol: Protocol, splits: Mapping[str, Split]) -> Self:
        return cls(format, protocol, {name: partial(splits.__getitem__, name) for name in splits})


def split_named_in(*names: str) -> str:
    """From the first name that has one, as in DETRAC-Test-Annotations-XML or instances_val2017."""
    for name in names:
        if match := re.search(r"(?<![a-z])(train|val|test)(?:ing|id|idation|set)?(?![a-z])", name.lower()):
            return match[1]
    return "all"


def read_names(path: AnyPath) -> list[str]:
    """Of classes, one a line."""
    return [name for line in read_text(path).splitlines() if (name := line.strip())]


def unlabelled_video(name: str, source: FrameSource) -> Video:
    """All of the source's frames."""
    size = source.size()
    if size is None:
        raise BadInput(f"{source.path}: has none of the images of {name}")
    video = Video(name, source.length, *size, NOMINAL_FPS, BoxTable.empty(), source)
    if isinstance(source, VideoFile):
        return replace(video, fps=source.fps / source.frames.step, times=source.times)
    return video
