"""A video's frames, stored as one image each."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps

from vodbench.arrays import Image
from vodbench.digests import digest
from vodbench.errors import BadInput
from vodbench.paths import AnyPath, RemotePath, cause_of, listing, versions
from vodbench.sources import Decode, check_size
from vodbench.sources.prefetch import Prefetcher

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_REMOTE_READERS = 8


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def in_natural_order(names: Sequence[str]) -> list[str]:
    """With 2 before 10."""

    def key(name: str) -> list[str | int]:
        return [int(part) if k % 2 else part.lower() for k, part in enumerate(re.split(r"([0-9]+)", name))]

    return sorted(names, key=key)


@dataclass(frozen=True)
class ImageFolder:
    path: AnyPath
    first_number: int = 0  # the number in the name of frame 0
    listed: tuple[str | None, ...] | None = None  # or else each frame's file, whatever its name

    @cached_property
    def names(self) -> dict[int, str]:
        """The names of the files that are there, by frame index."""
        if self.listed is not None:
            wanted = {index: name for index, name in enumerate(self.listed) if name}
            folders = {name.rpartition("/")[0] for name in wanted.values()}
            present = {
                f"{folder}/{name}".lstrip("/") for folder in folders for name in listing(self.path / folder).files
            }
            return {index: name for index, name in wanted.items() if name in present}
        names: dict[int, str] = {}
        for name in filter(is_image, listing(self.path).files):
            if match := re.search(r"([0-9]+)\.\w+$", name):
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

    def size(self) -> tuple[int, int] | None:
        if not self.names:
            return None
        with self._opened(self._content, min(self.names)) as image:
            return image.size[::-1] if _orientation(image) >= 5 else image.size

    def missing(self, length: int) -> list[int]:
        return [index for index in range(length) if index not in self.names]

    def check(self, length: int) -> None:
        if missing := self.missing(length):
            hint = f"; 'max_frames: {missing[0]}' uses those before it" if missing[0] else ""
            raise BadInput(
                f"{self.path}: {len(missing)} of the {length} images are missing, "
                f"the first being {self._likely_name(missing[0])}{hint}"
            )

    def file(self, index: int) -> AnyPath:
        if index not in self.names:
            raise BadInput(f"{self.place(index)}: no such image")
        return self.path / self.names[index]

    def decode(self, index: int) -> Image:
        return self._decoded(self._content, index)

    def _content(self, index: int) -> bytes:
        return self.file(index).read_bytes()

    def _decoded(self, content: Callable[[int], bytes], index: int) -> Image:
        with self._opened(content, index) as image:
            upright = ImageOps.exif_transpose(image) if _orientation(image) > 1 else image
            if upright.mode.startswith("I"):  # 16 bits, which Pillow would clip to 8
                upright = PIL.Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.asarray(upright if upright.mode == "RGB" else upright.convert("RGB"))

    def stream(self, length: int, helpers: int) -> Iterator[Decode]:
        decode: Callable[[int], Image] = self.decode
        if helpers:
            decode = Prefetcher(self.decode, length, max(helpers, _REMOTE_READERS * isinstance(self.path, RemotePath)))
        elif isinstance(self.path, RemotePath):  # only fetched ahead: decoding would take the core that is timed
            decode = partial(self._decoded, Prefetcher(self._content, length, _REMOTE_READERS))
        return (partial(decode, index) for index in range(length))

    def place(self, index: int) -> str:
        return str(self.path / (self.names.get(index) or self._likely_name(index)))

    def stamp(self, length: int) -> str:
        return digest(versions(self.path, (self.names[index] for index in range(length))))

    def first_digest(self) -> str | None:
        return hashlib.sha256(self._content(0)).hexdigest()[:20] if 0 in self.names else None

    def excerpt(self, frames: range) -> Self:
        return replace(self, listed=tuple(self.names.get(index) or self._likely_name(index) for index in frames))

    def _likely_name(self, index: int) -> str:
        """What a missing image would be called, going by another."""
        if self.listed is not None:
            return self.listed[index] or f"frame {index}"
        other = next(iter(self.names.values()), "0.jpg")
        return re.sub(r"\d+(?=\.\w+$)", lambda digits: str(index + self.first_number).zfill(len(digits[0])), other)

    @contextmanager
    def _opened(self, content: Callable[[int], bytes], index: int) -> Iterator[PIL.Image.Image]:
        path = self.file(index)
        try:
            image = PIL.Image.open(io.BytesIO(content(index)), formats=_FORMATS)
            check_size(path, *image.size)
            yield image
        except PIL.UnidentifiedImageError as error:
            raise BadInput(f"{path}: not a readable image") from error
        except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
            raise BadInput(f"{path}: not a readable image ({cause_of(error)})") from error


def _orientation(image: PIL.Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1
