"""For methods that follow a key frame's boxes through the pixels, at a cost for each box."""

from dataclasses import replace

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import centres, clip_to_frame, has_area, iou_matrix, nms, sides
from vodbench.detections import Detections, lowered
from vodbench.frame import Frame

_SAME_OBJECT_IOU = 0.7
_LEAST_IOU_TO_FOLLOW = 0.3


class Leaders:
    """The confident boxes, which are worth tracking. Each other box moves with the one that it overlaps most."""

    def __init__(self, boxes: Detections, min_score: float, most: int) -> None:
        self.boxes = boxes
        sure = np.flatnonzero((boxes.scores >= min_score) & (sides(boxes.xyxy).min(axis=1) >= 2))
        distinct = nms(boxes.xyxy[sure], boxes.scores[sure], np.zeros_like(sure), _SAME_OBJECT_IOU, most)
        self.xyxy, self.scores = boxes.xyxy[sure[distinct]], boxes.scores[sure[distinct]]
        overlap = np.column_stack([iou_matrix(boxes.xyxy, self.xyxy), np.full(len(boxes), _LEAST_IOU_TO_FOLLOW)])
        leader = overlap.argmax(axis=1)  # the extra column stands for staying put
        self._follows = np.flatnonzero(leader < len(self.xyxy))
        self._leader = leader[self._follows]
        followed = self.xyxy[self._leader, None]
        # (followers, 2, 2): each one's corners, in its leader's sides from that one's centre
        self._corners = (boxes.xyxy[self._follows].reshape(-1, 2, 2) - centres(followed)) / sides(followed)

    def boxes_in(self, frame: Frame, centre: Floats, size: Floats, trust: Floats | None = None) -> Detections:
        """All the boxes, given each leader's centre and size now, both (N, 2). `trust`, (N,), scales their scores."""
        xyxy, scores = self.boxes.xyxy.copy(), self.boxes.scores.copy()
        corners = centre[self._leader, None] + self._corners * size[self._leader, None]
        xyxy[self._follows] = corners.reshape(-1, 4)
        if trust is not None:
            scores[self._follows] = lowered(scores[self._follows], trust[self._leader])
        xyxy = clip_to_frame(xyxy, self.boxes.xyxy, frame.width, frame.height)
        return replace(self.boxes, xyxy=xyxy, scores=scores)[has_area(xyxy)]
