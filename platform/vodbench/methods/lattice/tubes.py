"""The tubes between two key frames: each object's box at the lattice's nodes, and linear between them."""

import numpy as np

from vodbench.arrays import Floats, Ints

ABSENT = -1


class Tubes:
    """Times count from the left key frame. A tube that only one key frame has is NaN at the other."""

    def __init__(self, labels: Ints) -> None:
        self.labels = labels
        self._nodes: dict[int, tuple[Floats, Floats]] = {}

    def put(self, time: int, xyxy: Floats, weights: Floats) -> None:
        """`weights` scale the scores that the key frames give."""
        self._nodes[time] = xyxy, weights

    def known_at(self, time: int) -> Ints:
        return np.flatnonzero(~np.isnan(self._nodes[time][0][:, 0]))

    def boxes_at(self, time: int) -> Floats:
        """From each tube's two nearest nodes, on either side of `time` unless the tube ends before."""
        times = np.array(sorted(self._nodes))
        xyxy = np.stack([self._nodes[node][0] for node in times.tolist()])  # (nodes, tubes, 4)
        known, tubes = ~np.isnan(xyxy[..., 0]), np.arange(xyxy.shape[1])
        first, last = known.argmax(axis=0), len(times) - 1 - known[::-1].argmax(axis=0)
        a = np.clip(np.searchsorted(times, time, side="right") - 1, first, last - 1)
        share = ((time - times[a]) / (times[a + 1] - times[a]))[:, None]
        return xyxy[a, tubes] + share * (xyxy[a + 1, tubes] - xyxy[a, tubes])

    def weights_at(self, time: int) -> Floats:
        a, b = max(node for node in self._nodes if node <= time), min(node for node in self._nodes if node >= time)
        return self._nodes[a][1] + (time - a) / max(b - a, 1) * (self._nodes[b][1] - self._nodes[a][1])
