"""One SiamFC tracker for each box, run in batches."""

from collections.abc import Callable

import cv2
import numpy as np
import torch

from vodbench.arrays import Floats, Image, Ints
from vodbench.boxes import centres, sides
from vodbench.crops import Cropper
from vodbench.methods.siamfc.networks import RESPONSE_CELLS, Geometry

# The paper's settings.
_SCALES = 1.0375 ** np.array([-1.0, 0.0, 1.0])
_SCALE_PENALTIES = np.array([0.0255, 0.0, 0.0255])  # shares of the peak
_SCALE_RATE = 0.59
_WINDOW_WEIGHT = 0.176

_GROUP_ON_A_CPU = 8  # boxes, whose maps then stay in the cache

Forward = Callable[..., tuple[torch.Tensor, ...]]  # as `Siamese.forward`


def context_side(xyxy: Floats) -> Floats:
    """The side of the template's square: the box with a margin of a quarter of its width plus height."""
    size = sides(xyxy)
    return np.sqrt((size + size.mean(axis=1, keepdims=True)).prod(axis=1))


class Trackers:
    def __init__(self, network: Forward, geometry: Geometry, device: str, image: Image, xyxy: Floats) -> None:
        self._network, self._geometry, self._device = network, geometry, device
        self.centre, self.scale, self._side = centres(xyxy), np.ones(len(xyxy)), context_side(xyxy)
        (self._templates,) = network(self._tensor(Cropper(image).crops(self.centre, self._side, geometry.template)))
        hann = np.hanning(RESPONSE_CELLS * geometry.upsampling)
        self._window = (np.outer(hann, hann) / hann.sum() ** 2).astype(np.float32)
        # Bicubic upsampling along one axis, as a matrix
        identity = np.eye(RESPONSE_CELLS, dtype=np.float32)
        self._upsampling = cv2.resize(identity, (RESPONSE_CELLS, len(hann)), interpolation=cv2.INTER_CUBIC)

    def advance(self, image: Image) -> None:
        cropper, group = Cropper(image), _GROUP_ON_A_CPU if self._device == "cpu" else len(self.centre)
        for first in range(0, len(self.centre), group):
            self._advance(cropper, slice(first, first + group))

    def _advance(self, cropper: Cropper, rows: slice) -> None:
        geometry, centre = self._geometry, self.centre[rows]
        search_sides = (
            _SCALES[:, None] * (self._side * self.scale)[rows] * geometry.search / geometry.template
        )  # (3, N)
        crops = cropper.crops(np.tile(centre, (len(_SCALES), 1)), search_sides.ravel(), geometry.search)
        best, cells = self._peaks(self._network(self._tensor(crops), self._templates[rows])[0])
        self.centre[rows] += cells * geometry.stride * np.choose(best, search_sides)[:, None] / geometry.search
        self.scale[rows] *= 1 + _SCALE_RATE * (_SCALES[best] - 1)

    def _peaks(self, responses: torch.Tensor) -> tuple[Ints, Floats]:
        """From (scales, N, 17, 17): each one's best scale, and the x and y of its peak in cells from the middle."""
        side, count = len(self._window), responses.shape[1]
        fine = (self._upsampling @ responses.cpu().numpy() @ self._upsampling.T).reshape(len(_SCALES), count, -1)
        peaks = fine.max(axis=2)
        best = np.argmax(peaks - np.abs(peaks) * _SCALE_PENALTIES[:, None], axis=0)
        blended = fine[best, np.arange(count)]
        blended -= blended.min(axis=1, keepdims=True)
        blended *= (1 - _WINDOW_WEIGHT) / (blended.sum(axis=1, keepdims=True) + 1e-16)
        blended += _WINDOW_WEIGHT * self._window.ravel()
        rows, columns = np.divmod(blended.argmax(axis=1), side)
        return best, (np.column_stack([columns, rows]) - (side - 1) / 2) / self._geometry.upsampling

    def _tensor(self, crops: Image) -> torch.Tensor:
        return torch.from_numpy(crops).to(self._device)
