"""What every method is."""

from collections.abc import Iterator
from typing import Annotated, Protocol

from pydantic import Field

from vodbench.detections import Detections
from vodbench.frame import Frame

Interval = Annotated[int, Field(ge=1)]  # frames from one key frame to the next


class Method(Protocol):
    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        """Yields one result for each frame, in order."""
        ...


def is_key(frame: Frame, interval: int) -> bool:
    return frame.index % interval == 0


def spans(frames: Iterator[Frame], interval: int) -> Iterator[list[Frame]]:
    """Groups frames for methods that look ahead. Each group ends with a key frame, as the video does."""
    span = []
    for frame in frames:
        span.append(frame)
        if is_key(frame, interval):
            yield span
            span = []
    if span:
        yield span
