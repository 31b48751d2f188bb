"""Labels that are probably slips."""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import area, centres, clip, has_area, iou_of_rows, sides
from vodbench.metrics.pooling import Pool

_OVERHANG_PX = 2.0
_DUPLICATE_IOU = 0.98
_JUMP_SIDES, _JUMP_RATIO = 1.0, 4.0  # in box sides a frame, and against the track's steps nearby


class Problem(NamedTuple):
    kind: str
    video: str
    frame: int | None  # from 0
    track: int | None
    message: str


def label_problems(pool: Pool, format: str) -> Iterator[Problem]:
    labels, videos = pool.labels, pool.video_of(pool.labels.frames)

    def at(kind: str, row: int | np.integer, message: str) -> Problem:
        frame, track = int(labels.frames[row] - pool.offsets[videos[row]]), int(labels.tracks[row])
        return Problem(kind, pool.videos[videos[row]].name, frame, track if track >= 0 else None, message)

    def box(row: int | np.integer) -> str:
        return f"the box ({', '.join(f'{value:g}' for value in labels.xyxy[row])})"

    whole = has_area(labels.xyxy)
    yield from (at("empty_box", row, f"{box(row)} has no area") for row in np.flatnonzero(~whole))
    sizes = np.array([(video.width, video.height) * 2 for video in pool.videos])[videos]
    visible = clip(labels.xyxy / sizes, 1, 1) * sizes
    if format == "motchallenge":  # its boxes take in the part that is out of view
        outside = area(visible) < area(labels.xyxy) / 2
    else:
        outside = np.abs(visible - labels.xyxy).max(axis=1, initial=0) > _OVERHANG_PX
    for row in np.flatnonzero(outside & whole):
        how = "partly" if has_area(visible[row, None])[0] else "wholly"
        yield at("outside_frame", row, f"{box(row)} is {how} outside the {sizes[row, 0]}x{sizes[row, 1]} frame")
    for row in np.flatnonzero(_repeats(pool.label_starts, labels.xyxy, labels.labels, labels.tracks)):
        yield at("duplicate_box", row, f"{box(row)} repeats the place or the track of another in its frame")

    rows, tracks = pool.track_order
    before, after, same = rows[:-1], rows[1:], np.diff(tracks) == 0
    steps = labels.frames[after] - labels.frames[before]
    for k in np.flatnonzero(same & (steps > 1)):
        yield at("track_gap", after[k], f"the track comes back after {steps[k] - 1} frames without a box")
    for k in np.flatnonzero(same & (labels.labels[before] != labels.labels[after])):
        names = (pool.classes[labels.labels[row]] for row in (before[k], after[k]))
        yield at("class_change", after[k], f"the track changes from {' to '.join(names)}")
    moves = _moves(labels.xyxy[before], labels.xyxy[after], same & (steps == 1))
    for k in np.flatnonzero(_stand_out(moves)):
        yield at("track_jump", after[k], f"the track jumps by {moves[k]:.1f} times its size")


def _moves(before: Floats, after: Floats, adjacent: Mask) -> Floats:
    """In box sides, and NaN where the two are not one track's in adjacent frames."""
    size = np.maximum(np.maximum(sides(before), sides(after)), 1)
    return np.where(adjacent, np.abs((centres(after) - centres(before)) / size).max(axis=1, initial=0), np.nan)


def _stand_out(moves: Floats) -> Mask:
    """An object that is always that fast is not jumping."""
    padded = np.pad(moves, 2, constant_values=np.nan)
    second_last, last, _, coming, second = (padded[k : k + len(moves)] for k in range(5))
    nearby = np.fmin(np.minimum(last, np.fmin(last, second_last)), np.minimum(coming, np.fmin(coming, second)))
    return (moves > _JUMP_SIDES) & ~(moves <= _JUMP_RATIO * nearby)


@numba.njit(cache=True)
def _repeats(starts: Ints, xyxy: Floats, classes: Ints, tracks: Ints) -> Mask:
    repeats = np.zeros(len(xyxy), np.bool_)
    for frame in range(len(starts) - 1):
        for i in range(starts[frame], starts[frame + 1]):
            for j in range(starts[frame], i):
                same_place = classes[i] == classes[j] and iou_of_rows(xyxy, i, xyxy, j, 0.0) >= _DUPLICATE_IOU
                repeats[i] |= same_place or 0 <= tracks[i] == tracks[j]
    return repeats
