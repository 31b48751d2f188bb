"""What a reader finds in a folder, before any labels are parsed."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vodbench.errors import BadInput
from vodbench.footage import Protocol, Video

_SEARCH_DEPTH = 4  # enough for a doubled top folder above each format's own


@dataclass
class Layout:
    format: str
    classes: tuple[str, ...]
    protocol: Protocol
    splits: dict[str, dict[str, Callable[[], Video]]] = field(default_factory=dict)  # split, video: reader
    frame_lists: dict[str, Path] = field(default_factory=dict)  # by split
    _places: dict[tuple[str, str], Path] = field(default_factory=dict)

    def add(self, split: str, name: str, place: Path, read: Callable[[], Video]) -> None:
        if (first := self._places.setdefault((split, name), place)) != place:
            raise BadInput(f"{first} and {place} are both the video {name}; give a folder that holds just one")
        self.splits.setdefault(split, {})[name] = read


def folders_under(root: Path, depth: int = _SEARCH_DEPTH) -> Iterator[Path]:
    """`root` and the folders in it, less those that archives and editors leave behind."""
    yield root
    # ImageNet's folders hold thousands more, and its reader knows the way from here.
    if depth == 0 or root.name in ("VID", "DET", "CLS-LOC") or not os.access(root, os.R_OK | os.X_OK):
        return
    with os.scandir(root) as entries:
        names = sorted(entry.name for entry in entries if entry.is_dir())
    for name in names:
        if not name.startswith((".", "__MACOSX")):
            yield from folders_under(root / name, depth - 1)


def xml_files(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name[-4:].lower() == ".xml" and name[0] != ".")
