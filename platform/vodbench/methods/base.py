"""What every method is."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Protocol

from pydantic import Field

from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.paths import AnyPath

Interval = Annotated[int, Field(ge=1)]  # frames from one key frame to the next


class Method(Protocol):
    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        """Yields one result for each frame, in order."""
        ...


class ReadsPixels:
    """A base for methods that look at frames themselves, so that they need images even with a replayed detector."""

    counts_all_macs: ClassVar[bool] = False  # a user's method sets it if all its heavy work is in a `Network`

    def weights_file(self) -> AnyPath | None:
        """The weights of its own networks, if these settings use any. Results are tied to their content."""
        return None

    def check_weights(self) -> None:
        """Raises `BadInput` unless that file suits the method. The engine asks before a run starts."""


def is_key(frame: Frame, interval: int) -> bool:
    return frame.index % interval == 0


def at_any_interval(method: object) -> tuple[object, ...]:
    """A key for `Frame.shared`, equal for configs that differ only in their interval."""
    settings = (value for name, value in vars(method).items() if name != "interval")
    return type(method), *(id(value) if hasattr(value, "detect") else repr(value) for value in settings)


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
