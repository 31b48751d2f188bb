"""The tubes between two key frames: each object's box at the lattice's nodes, and linear between them."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from vodbench.arrays import Floats, Ints
from vodbench.detections import Detections, lowered


class Tubes:
    """Times count from the left key frame. A tube that only one key frame has fades out towards the other."""

    def __init__(self, keys: Sequence[Detections], tube_of: Sequence[Ints], gap: int) -> None:
        """`tube_of` has the tube of each box of the two key frames."""
        count = len(np.union1d(*tube_of))
        self.labels, self._times = np.empty(count, np.int64), [0, gap]
        self._xyxy, scores = np.full((2, count, 4), np.nan), np.full((2, count), np.nan)  # by node, then tube
        for side, (boxes, tubes) in enumerate(zip(keys, tube_of, strict=True)):
            self._xyxy[side, tubes], scores[side, tubes], self.labels[tubes] = boxes.xyxy, boxes.scores, boxes.labels
        self._presence = 1.0 - np.isnan(scores)
        self._in_keys = self._presence > 0
        self._key_scores = np.where(self._in_keys, scores, scores[::-1])
        self.extent = np.hstack([np.fmin(*self._xyxy[..., :2]), np.fmax(*self._xyxy[..., 2:])])

    def put(self, time: int, xyxy: Floats, kept: Ints) -> None:
        """A tube that is not `kept` has a place there, but gives no box."""
        presence, place = np.zeros(len(xyxy)), bisect_right(self._times, time)
        presence[kept] = self._between_keys(1.0 * self._in_keys, time)[kept]
        self._times.insert(place, time)
        self._xyxy = np.insert(self._xyxy, place, xyxy, axis=0)
        self._presence = np.insert(self._presence, place, presence, axis=0)

    def known_at(self, time: int) -> Ints:
        return np.flatnonzero(~np.isnan(self._xyxy[self._times.index(time), :, 0]))

    def boxes_at(self, time: int) -> Floats:
        """From the nodes on either side, or from the nearest two where the tube has no key frame on that side."""
        times, tubes = np.array(self._times), np.arange(len(self.labels))
        a = np.clip(bisect_right(self._times, time) - 1, ~self._in_keys[0], len(times) - 2 - ~self._in_keys[1])
        share = (time - times[a]) / (times[a + 1] - times[a])
        return self._xyxy[a, tubes] + share[:, None] * (self._xyxy[a + 1, tubes] - self._xyxy[a, tubes])

    def presence_at(self, time: int) -> Floats:
        a = bisect_right(self._times, time) - 1
        share = (time - self._times[a]) / (self._times[a + 1] - self._times[a])
        return self._presence[a] + share * (self._presence[a + 1] - self._presence[a])

    def scores_at(self, time: int) -> Floats:
        return lowered(self._between_keys(self._key_scores, time), self.presence_at(time))

    def _between_keys(self, values: Floats, time: int) -> Floats:
        return values[0] + time / self._times[-1] * (values[1] - values[0])
