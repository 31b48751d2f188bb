"""How fast each labelled object moves, as FGFA defines it."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import iou
from vodbench.metrics.pooling import Pool

SPEEDS = {"slow": (0.9, 1.0), "medium": (0.7, 0.9), "fast": (0.0, 0.7)}  # motion IoU, both ends included
_REACH = 10  # frames to either side


def motion_iou(pool: Pool) -> Floats:
    """Each label's mean IoU with its own track in the frames around it; 1 if the track has no other there."""
    labels = pool.labels
    videos = pool.video_of(labels.frames)
    order = np.lexsort((labels.frames, labels.tracks, videos))
    frames, tracks, videos = labels.frames[order], labels.tracks[order], videos[order]
    xyxy = np.asfortranarray(labels.xyxy[order])
    total, count = np.zeros(len(order)), np.zeros(len(order))
    for step in range(1, _REACH + 1):  # a track's boxes are now adjacent, so each pair is `step` rows apart
        early, late = slice(None, -step), slice(step, None)
        same_track = (tracks[early] == tracks[late]) & (videos[early] == videos[late]) & (tracks[late] >= 0)
        near = same_track & (frames[late] - frames[early] <= _REACH)
        overlap = iou(xyxy[early], xyxy[late], extra=1.0) * near
        for side in (early, late):
            total[side] += overlap
            count[side] += near
    motion = np.empty(len(order))
    motion[order] = np.where(count > 0, total / np.maximum(count, 1), 1.0)
    return motion
