"""A test for any causal key-frame method, ours or yours."""

from collections.abc import Callable, Sequence

import numpy as np

from vodbench.arrays import Image
from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.frame import Frame
from vodbench.methods.base import Method
from vodbench.methods.per_frame import PerFrame

_INTERVAL = 4


def check_causal_method(build: Callable[[int], Method], detector: Detector, images: Sequence[Image]) -> None:
    """Raises `AssertionError` unless later frames leave earlier boxes alone, and interval 1 equals `per_frame`.

    `build` takes an interval and returns the method with `detector` on its key frames. `images` are at least
    seven consecutive RGB frames, in which the detector finds something.
    """
    if len(images) < _INTERVAL + 3:
        raise ValueError(f"needs at least {_INTERVAL + 3} images, got {len(images)}")
    per_frame = _run(PerFrame(detector), images)
    if not any(map(len, per_frame)):
        raise ValueError("the detector finds nothing in these images, so they would show nothing")
    _require_equal(_run(build(1), images), per_frame, "at interval 1, it differs from per_frame")

    undisturbed = _run(build(_INTERVAL), images)
    for kept in (2, _INTERVAL, _INTERVAL + 2):  # within a span, just before a key frame, and after one
        mirrored = [np.ascontiguousarray(image[:, ::-1]) for image in images[kept:]]
        changed = _run(build(_INTERVAL), [*images[:kept], *mirrored])
        _require_equal(changed[:kept], undisturbed[:kept], f"changing the frames from {kept} on changed earlier boxes")


def _run(method: Method, images: Sequence[Image]) -> list[Detections]:
    results = list(method.run(Frame.of_pixels(index, image) for index, image in enumerate(images)))
    if len(results) != len(images):
        raise AssertionError(f"it gave {len(results)} results for {len(images)} frames")
    return results


def _require_equal(actual: Sequence[Detections], expected: Sequence[Detections], complaint: str) -> None:
    for frame, (a, b) in enumerate(zip(actual, expected, strict=True)):
        if not all(map(np.array_equal, (a.xyxy, a.scores, a.labels), (b.xyxy, b.scores, b.labels))):
            raise AssertionError(f"{complaint}, first in frame {frame}")
