"""For methods that follow a key frame's boxes through the pixels, at a cost for each box."""

from dataclasses import replace

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import centres, clip_to_frame, has_area, iou_matrix, nms, sides
from vodbench.detections import Detections
from vodbench.frame import Frame

_SAME_OBJECT_IOU = 0.7
_LEAST_IOU_TO_FOLLOW = 0.3


class Leaders:
    """The confident boxes, which are worth tracking. Each other box moves with the one that it overlaps most."""

    def __init__(self, boxes: Detections, min_score: float, most: int) -> None:
        self.boxes = boxes
        sure = np.flatnonzero((boxes.scores >= min_score) & (sides(boxes.xyxy).min(axis=1) >= 2))
        distinct = nms(boxes.xyxy[sure], boxes.scores[sure], np.zeros_like(sure), _SAME_OBJECT_IOU, most)
        self.xyxy = boxes.xyxy[sure[distinct]]
        overlap = np.column_stack([iou_matrix(boxes.xyxy, self.xyxy), np.full(len(boxes), _LEAST_IOU_TO_FOLLOW)])
        self._leader = overlap.argmax(axis=1)  # the extra column stands for staying put

    def boxes_in(self, frame: Frame, centre: Floats, scale: Floats) -> Detections:
        """All the boxes, given each leader's centre now, (N, 2), and its growth since the key frame, (N,)."""
        origin = np.tile(centres(self.xyxy), 2)
        factor = np.append(scale, 1.0)[self._leader, None]
        offset = np.concatenate([np.tile(centre, 2) - scale[:, None] * origin, np.zeros((1, 4))])[self._leader]
        xyxy = clip_to_frame(self.boxes.xyxy * factor + offset, self.boxes.xyxy, frame.width, frame.height)
        return replace(self.boxes, xyxy=xyxy)[has_area(xyxy)]
