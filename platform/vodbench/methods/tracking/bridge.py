"""Linear interpolation between the tracks of two key frames."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vodbench.arrays import Floats, Mask
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.tracking.links import Links
from vodbench.methods.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Bridge:
    """Linked boxes are blended. One with no partner moves on at its own velocity, and fades."""

    left: Tracks
    right: Tracks
    links: Links

    def boxes_in(self, frame: Frame) -> Detections:
        starts, ends, leaving, entering = self._parts
        share = self._share(frame)
        xyxy, scores = _blend(starts.xyxy, ends.xyxy, share), _blend(starts.scores, ends.scores, share)
        linked = replace(starts, xyxy=xyxy, scores=scores)
        return Detections.concatenate([linked, leaving.predict(frame, 1 - share), entering.predict(frame, share)])

    def places_in(self, frame: Frame) -> tuple[Floats, Floats]:
        """Where each of the left and each of the right boxes is expected, in or out of the frame."""
        left, right = (side.motion.after(frame.time_s - side.time_s).xyxy for side in (self.left, self.right))
        starts, ends = self._parts[:2]
        left[self.links[0]] = right[self.links[1]] = _blend(starts.xyxy, ends.xyxy, self._share(frame))
        return left, right

    def without(self, left: Mask, right: Mask) -> "Bridge":
        """Of the other boxes. Either both ends of a link go, or neither."""
        kept = ~left[self.links[0]]
        new_rows = np.cumsum(~left) - 1, np.cumsum(~right) - 1
        links = new_rows[0][self.links[0][kept]], new_rows[1][self.links[1][kept]]
        return Bridge(self.left.without(np.flatnonzero(left)), self.right.without(np.flatnonzero(right)), links)

    @cached_property
    def _parts(self) -> tuple[Detections, Detections, Tracks, Tracks]:
        old, new = self.links
        return self.left.boxes[old], self.right.boxes[new], self.left.without(old), self.right.without(new)

    def _share(self, frame: Frame) -> float:
        return (frame.time_s - self.left.time_s) / (self.right.time_s - self.left.time_s)


def _blend(start: Floats, end: Floats, share: float) -> Floats:
    return start + share * (end - start)
