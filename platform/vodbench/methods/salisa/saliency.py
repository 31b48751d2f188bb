"""The saliency map: where the previous frame's objects were."""

import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import area

MAP_CELLS = 128  # along each side, whatever the frame's shape
SMALL, LARGE = 1.0, 0.5


def saliency_map(xyxy: Floats, width: float, height: float, alpha: float) -> Floats:
    """(128, 128): SMALL where a box covers less than `alpha` of the frame, LARGE in other boxes, else 0."""
    saliency = np.zeros((MAP_CELLS, MAP_CELLS))
    shares = np.clip(xyxy / (width, height, width, height), 0, 1)
    first = np.minimum(np.floor(shares[:, :2] * MAP_CELLS), MAP_CELLS - 1).astype(np.int64)
    stop = np.maximum(np.ceil(shares[:, 2:] * MAP_CELLS), first + 1).astype(np.int64)  # at least one cell
    values = np.where(area(shares) < alpha, SMALL, LARGE)
    for row in np.argsort(values):  # small boxes last, so that they show on top
        saliency[first[row, 1] : stop[row, 1], first[row, 0] : stop[row, 0]] = values[row]
    return saliency
