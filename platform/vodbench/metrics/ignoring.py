"""Removes the boxes that no protocol scores."""

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import iou_matrix, xyxy_to_xywh
from vodbench.footage import Video


def scorable(video: Video, detections: BoxTable) -> tuple[BoxTable, BoxTable]:
    """The video's labels and detections, less those in ignored regions and those on distractors."""
    labels = video.labels
    if video.unscored.labels.any():
        detections = detections[~_on_distractors(video, detections)]
    if len(video.ignored_regions):
        covered = _covered_pixels(video)
        labels, detections = (boxes[~_half_covered(boxes.xyxy, covered)] for boxes in (labels, detections))
    return labels, detections


def _round(values: Floats) -> Ints:
    """Halves go up, as in MATLAB. A width that was x2 - x1 first loses the error of that subtraction."""
    return np.floor(np.round(np.clip(values, -1e9, 1e9), 6) + 0.5).astype(np.int64)


def _covered_pixels(video: Video) -> Ints:
    """Summed-area table of the UA-DETRAC toolkit's mask, whose pixels count from 1 with both ends included."""
    mask = np.zeros((video.height + 1, video.width + 1), np.int64)
    for left, top, right, bottom in np.maximum(_round(video.ignored_regions), (1, 1, 0, 0)):
        mask[top : bottom + 1, left : right + 1] = 1
    return mask.cumsum(axis=0).cumsum(axis=1)


def _half_covered(xyxy: Floats, covered: Ints) -> Mask:
    rows, columns = covered.shape[0] - 1, covered.shape[1] - 1
    left, top, width, height = np.maximum(_round(xyxy_to_xywh(xyxy)), 1).T
    left, top = np.minimum(left, columns), np.minimum(top, rows)
    right, bottom = np.minimum(left + width, columns), np.minimum(top + height, rows)
    count = covered[bottom, right] - covered[top, right] - covered[bottom, left] + covered[top, left]
    return 2 * count >= width * height


def _on_distractors(video: Video, detections: BoxTable) -> Mask:
    """MOTChallenge's rule: match to every row of the labels one to one, and excuse those on distractors."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only this format needs it

    excused = np.zeros(len(detections), bool)
    starts = detections.starts(video.length)
    for frame in np.unique(video.unscored.frames[video.unscored.labels == 1]):
        unscored, labels = video.unscored.in_frame(frame), video.labels.in_frame(frame)
        is_distractor = np.concatenate([unscored.labels == 1, np.zeros(len(labels), bool)])
        found = detections.xyxy[starts[frame] : starts[frame + 1]]
        overlap = iou_matrix(np.concatenate([unscored.xyxy, labels.xyxy]), found)
        overlap[overlap < 0.5] = 0
        rows, columns = linear_sum_assignment(overlap, maximize=True)
        excused[starts[frame] + columns[is_distractor[rows] & (overlap[rows, columns] > 0)]] = True
    return excused
