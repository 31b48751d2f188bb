"""One SiamFC tracker for each box, all run as one batch."""

from collections.abc import Callable

import cv2
import numpy as np
import torch

from vodbench.arrays import Floats, Image
from vodbench.boxes import centres, sides
from vodbench.crops import Cropper
from vodbench.methods.siamfc.networks import RESPONSE_CELLS, Geometry

# The paper's settings.
_SCALES = 1.0375 ** np.array([-1.0, 0.0, 1.0])
_SCALE_PENALTIES = np.array([0.0255, 0.0, 0.0255])  # shares of the peak
_SCALE_RATE = 0.59
_WINDOW_WEIGHT = 0.176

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

    def advance(self, image: Image) -> None:
        geometry = self._geometry
        search_sides = _SCALES[:, None] * self._side * self.scale * geometry.search / geometry.template  # (3, N)
        crops = Cropper(image).crops(np.tile(self.centre, (len(_SCALES), 1)), search_sides.ravel(), geometry.search)
        responses = self._network(self._tensor(crops), self._templates)[0].cpu().numpy()
        for target in range(len(self.centre)):
            best, cells = self._peak(responses[:, target])
            self.centre[target] += cells * geometry.stride * search_sides[best, target] / geometry.search
            self.scale[target] *= 1 + _SCALE_RATE * (_SCALES[best] - 1)

    def _peak(self, responses: np.ndarray) -> tuple[int, Floats]:
        """The best scale, and the x and y of its peak in cells from the middle."""
        side = len(self._window)
        fine = [cv2.resize(response, (side, side), interpolation=cv2.INTER_CUBIC) for response in responses]
        peaks = np.array([response.max() for response in fine])
        best = int(np.argmax(peaks - np.abs(peaks) * _SCALE_PENALTIES))
        response = fine[best] - fine[best].min()
        blended = (1 - _WINDOW_WEIGHT) / (response.sum() + 1e-16) * response + _WINDOW_WEIGHT * self._window
        row, column = divmod(int(blended.argmax()), side)
        return best, (np.array([column, row]) - (side - 1) / 2) / self._geometry.upsampling

    def _tensor(self, crops: Image) -> torch.Tensor:
        return torch.from_numpy(crops).to(self._device)
