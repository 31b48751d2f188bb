"""Where a video's pixels come from: a folder of images, or a video file."""

from collections.abc import Callable, Iterator
from typing import Protocol

from vodbench.arrays import Image
from vodbench.errors import BadInput
from vodbench.paths import AnyPath

MAX_SIDE = 16_384  # of a frame
MAX_PIXELS = 80_000_000

Decode = Callable[[], Image]


class FrameSource(Protocol):
    @property
    def path(self) -> AnyPath: ...

    @property
    def length(self) -> int: ...

    def size(self) -> tuple[int, int] | None:
        """Width and height of the first frame, if there is one."""
        ...

    def check(self, length: int) -> None:
        """Raises unless the first `length` frames are all there."""
        ...

    def decode(self, index: int) -> Image: ...

    def stream(self, length: int, helpers: int) -> Iterator[Decode]:
        """For reading in order. `helpers` threads may decode ahead."""
        ...

    def place(self, index: int) -> str:
        """Names a frame in a message."""
        ...

    def stamp(self, length: int) -> str:
        """Changes when one of the first `length` frames does."""
        ...

    def first_digest(self) -> str | None:
        """A hash of the first frame, which recognises the video under another name."""
        ...

    def excerpt(self, frames: range) -> "FrameSource": ...


def check_size(place: object, width: int, height: int) -> tuple[int, int]:
    if not (0 < min(width, height) <= max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS):
        limit = f"from 1 to {MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} in all"
        raise BadInput(f"{place}: its frames are {width}x{height}, but may have {limit}")
    return width, height
