"""Pairs the boxes of two frames."""

from scipy.optimize import linear_sum_assignment

from vodbench.arrays import Floats, Ints
from vodbench.boxes import iou_matrix
from vodbench.detections import Detections

Links = tuple[Ints, Ints]  # rows of the earlier boxes, and the rows of the later ones that continue them


def best_pairs(fit: Floats) -> Links:
    """One to one, for the largest sum. A fit of 0 is no pair."""
    old, new = linear_sum_assignment(fit, maximize=True)
    linked = fit[old, new] > 0
    return old[linked], new[linked]


def overlapping_pairs(earlier: Detections, later: Detections, least_iou: float) -> Links:
    overlap = iou_matrix(earlier.xyxy, later.xyxy) * (earlier.labels[:, None] == later.labels)
    return best_pairs(overlap * (overlap >= least_iou))
