"""Box geometry. Boxes are (N, 4) x1, y1, x2, y2 in pixels, and a width is x2 - x1."""

import numba
import numpy as np

from vodbench.arrays import Floats, Ints, Mask


def xywh_to_xyxy(xywh: Floats) -> Floats:
    return np.concatenate([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]], axis=1)


def xyxy_to_xywh(xyxy: Floats) -> Floats:
    return np.concatenate([xyxy[:, :2], sides(xyxy)], axis=1)


def around(centre: Floats, size: Floats) -> Floats:
    """The inverse of `centres` and `sides`."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=1)


def sides(xyxy: Floats) -> Floats:
    """Widths and heights, (..., 2)."""
    return xyxy[..., 2:] - xyxy[..., :2]


def is_inverted(xyxy: Floats) -> Mask:
    return (xyxy[:, 2] < xyxy[:, 0]) | (xyxy[:, 3] < xyxy[:, 1])


def has_area(xyxy: Floats) -> Mask:
    return (xyxy[:, 2] > xyxy[:, 0]) & (xyxy[:, 3] > xyxy[:, 1])


def centres(xyxy: Floats) -> Floats:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def clip(xyxy: Floats, width: float, height: float) -> Floats:
    return np.minimum(np.maximum(xyxy, 0.0), (width, height, width, height))


def clip_to_frame(xyxy: Floats, seen: Floats, width: float, height: float) -> Floats:
    """For boxes that have moved. Some data sets let a box overhang the frame, so it may as far as it was seen to."""
    low, high = np.minimum(seen[:, None, :2], 0), np.maximum(seen[:, None, 2:], (width, height))
    return np.minimum(np.maximum(xyxy.reshape(-1, 2, 2), low), high).reshape(-1, 4)


def intersection(a: Floats, b: Floats, extra: float = 0.0) -> Floats:
    """The area shared by boxes that broadcast against each other."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0]) + extra
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1]) + extra
    return np.maximum(width, 0.0) * np.maximum(height, 0.0)


def area(xyxy: Floats, extra: float = 0.0) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0] + extra) * (xyxy[..., 3] - xyxy[..., 1] + extra)


def iou(a: Floats, b: Floats, extra: float = 0.0) -> Floats:
    """IoU of boxes that broadcast against each other. `extra` is added to every side: 1 in ImageNet-VID."""
    shared = intersection(a, b, extra)
    return shared / np.maximum(area(a, extra) + area(b, extra) - shared, 1e-12)


def iou_matrix(a: Floats, b: Floats) -> Floats:
    """IoU of every pair, (len(a), len(b))."""
    return iou(a[:, None], b[None])


@numba.njit(cache=True, inline="always")
def iou_of_rows(a: Floats, i: int, b: Floats, j: int, extra: float) -> float:
    """`iou(a[i], b[j], extra)` for compiled loops."""
    width = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0]) + extra
    height = min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1]) + extra
    if width <= 0 or height <= 0:
        return 0.0
    area_a = (a[i, 2] - a[i, 0] + extra) * (a[i, 3] - a[i, 1] + extra)
    area_b = (b[j, 2] - b[j, 0] + extra) * (b[j, 3] - b[j, 1] + extra)
    return width * height / (area_a + area_b - width * height)


def nms(xyxy: Floats, scores: Floats, groups: Ints, threshold: float = 0.5, most: int | None = None) -> Ints:
    """Indices of the boxes that survive suppression within their group, best first.

    It stops at `most` survivors, which makes it far faster than torchvision's on thousands of candidates.
    """
    order = np.argsort(-scores, kind="stable")
    kept = np.empty(len(order) if most is None else most, np.int64)
    return order[kept[: _suppress(xyxy.take(order, axis=0), groups[order], threshold, kept)]]


@numba.njit(cache=True)
def _suppress(ranked: Floats, groups: Ints, threshold: float, kept: Ints) -> int:
    count = 0
    for candidate in range(len(ranked)):
        if count == len(kept):
            break
        for k in range(count):
            better = kept[k]
            if groups[better] == groups[candidate] and (
                iou_of_rows(ranked, better, ranked, candidate, 0.0) > threshold
            ):
                break
        else:
            kept[count] = candidate
            count += 1
    return count
