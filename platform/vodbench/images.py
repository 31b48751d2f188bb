"""A video's frames, stored as one numbered image each."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import PIL.Image

from vodbench.arrays import Image
from vodbench.digests import digest
from vodbench.errors import BadInput

_NUMBERED_IMAGE = re.compile(r"(?!\.).*?(\d+)\.(?:jpe?g|png|bmp)", re.IGNORECASE)


@dataclass(frozen=True)
class ImageFolder:
    path: Path
    first_number: int  # the number in the name of frame 0

    @cached_property
    def names(self) -> dict[int, str]:
        """File names by frame index."""
        names: dict[int, str] = {}
        for name in sorted(os.listdir(self.path)) if self.path.is_dir() else ():
            if match := _NUMBERED_IMAGE.fullmatch(name):
                index = int(match[1]) - self.first_number
                if index < 0:
                    raise BadInput(f"{self.path / name}: this format numbers images from {self.first_number}")
                if index in names:
                    raise BadInput(f"{self.path}: {names[index]} and {name} are both image {int(match[1])}")
                names[index] = name
        return names

    @property
    def length(self) -> int:
        return max(self.names, default=-1) + 1

    def likely_name(self, index: int) -> str:
        """What a missing image would be called, going by another."""
        other = next(iter(self.names.values()), "0.jpg")
        return re.sub(r"\d+(?=\.\w+$)", lambda digits: str(index + self.first_number).zfill(len(digits[0])), other)

    def file(self, index: int) -> Path:
        if index not in self.names:
            raise BadInput(f"{self.path / self.likely_name(index)}: no such image")
        return self.path / self.names[index]

    def size(self) -> tuple[int, int] | None:
        """Width and height of the first image, if there is one."""
        if not self.names:
            return None
        with _opened(self.file(min(self.names))) as image:
            return image.size

    def decode(self, index: int, width: int, height: int) -> Image:
        with _opened(path := self.file(index)) as image:
            if image.size != (width, height):
                raise BadInput(f"{path}: is {image.width}x{image.height}, but its video is {width}x{height}")
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

    def stamp(self, length: int) -> str:
        """Changes when one of the first `length` images does. Sizes and times stand in for gigabytes of content."""
        stats = (os.stat(os.path.join(self.path, self.names[index])) for index in range(length))
        return digest([(stat.st_size, stat.st_mtime_ns) for stat in stats])


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(path) as image:
            yield image
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise BadInput(f"{path}: not a readable image ({error})") from error
