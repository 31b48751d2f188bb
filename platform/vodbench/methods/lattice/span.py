"""Fills the frames between two key frames, node by node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import clip_to_frame, has_area, iou, nms, sides
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.lattice.plan import Node
from vodbench.methods.lattice.tubes import Tubes
from vodbench.methods.lattice.unit import Estimate, Regressors
from vodbench.methods.tracking.bridge import Bridge
from vodbench.methods.tracking.links import Links, overlapping_pairs

_SAME_OBJECT_IOU = 0.5
_LEAST_SIDE = 2.0
_SIDES = 0, 1  # the left key frame and the right


class Span:
    """`frames` run from one key frame to the next. `guess` is what interpolation alone makes of them."""

    def __init__(
        self, frames: Sequence[Frame], nodes: Sequence[Node], guess: Bridge, chosen: Sequence[Mask], unit: Regressors
    ) -> None:
        self._frames, self._guess, self._chosen, self._unit = frames, guess, chosen, unit
        self._sources = {node.time: f"stage{node.stage}" for node in nodes}
        self._start_tubes(nodes[0])
        for node in nodes[1:]:
            guesses, estimates = self._tubes.boxes_at(node.time), []
            for end in (node.left, node.right):
                known = self._tubes.known_at(end)
                moved = self._propagate(node, end, self._tubes.boxes_at(end)[known], guesses[known])
                estimates.append(_spread(moved, known, len(guesses)))
            self._settle(node, *estimates)

    @property
    def links(self) -> Links:
        """Between the key frames' boxes: the tubes' own, and the guess's for the boxes that were not chosen."""
        _, *paired = np.intersect1d(*self._tube_of, return_indices=True)
        rest = ~self._chosen[0][self._guess.links[0]]
        old, new = (np.append(np.flatnonzero(self._chosen[k])[paired[k]], self._guess.links[k][rest]) for k in _SIDES)
        return old, new

    def results(self, bridge: Bridge) -> Iterator[Detections]:
        """The frames between. `bridge` was made with `links`, and so has the tubes' ids."""
        tubes, others = self._tubes, bridge.without(*self._chosen)
        tracks = np.empty(len(tubes.labels), np.int64)
        for k, side in enumerate((bridge.left, bridge.right)):
            tracks[self._tube_of[k]] = side.boxes.tracks[self._chosen[k]]
        for time, frame in enumerate(self._frames[1:-1], 1):
            own = Detections(self._clipped(tubes.boxes_at(time)), tubes.scores_at(time), tubes.labels, tracks)
            parts = [own[has_area(own.xyxy) & (tubes.presence_at(time) > 0)], others.boxes_in(frame)]
            yield Detections.concatenate(parts).made_by(self._sources.get(time, "interpolated"))

    def _start_tubes(self, node: Node) -> None:
        """Two boxes that meet in the middle are one tube."""
        keys = self._guess.left.boxes[self._chosen[0]], self._guess.right.boxes[self._chosen[1]]
        guesses, ends = self._guess.places_in(self._frames[node.time]), (node.left, node.right)
        moved = [self._propagate(node, ends[k], keys[k].xyxy, guesses[k][self._chosen[k]]) for k in _SIDES]
        from_left, from_right = (replace(keys[k], xyxy=moved[k][0].copy()) for k in _SIDES)
        left_rows, right_rows = overlapping_pairs(from_left, from_right, _SAME_OBJECT_IOU)

        entering = np.delete(np.arange(len(from_right)), right_rows)
        self._tube_of = np.arange(len(from_left)), np.empty(len(from_right), np.int64)
        self._tube_of[1][right_rows], self._tube_of[1][entering] = left_rows, len(from_left) + np.arange(len(entering))
        self._tubes = Tubes(keys, self._tube_of, gap=node.right)
        self._settle(node, *(_spread(moved[k], self._tube_of[k], len(self._tubes.labels)) for k in _SIDES))

    def _propagate(self, node: Node, end: int, boxes: Floats, guesses: Floats) -> Estimate:
        way = self._frames[end : node.time + 1] if end < node.time else self._frames[node.time : end + 1][::-1]
        guesses = np.where(_is_usable(guesses)[:, None], guesses, boxes)
        return self._unit.propagate(node, way, boxes, guesses) if len(boxes) else (boxes, np.empty(0))

    def _settle(self, node: Node, left: Estimate, right: Estimate) -> None:
        """Merges the two directions, suppresses duplicates, and refines the rest."""
        tubes, xyxy = self._tubes, _merged(left, right)
        visible = np.flatnonzero(_is_usable(self._clipped(xyxy)))
        kept = visible[nms(xyxy[visible], tubes.scores_at(node.time)[visible], tubes.labels[visible], _SAME_OBJECT_IOU)]
        if len(kept):
            xyxy[kept] = self._unit.refine(node, self._frames[node.time], self._clipped(xyxy)[kept])[0]
        tubes.put(node.time, xyxy, kept)

    def _clipped(self, xyxy: Floats) -> Floats:
        return clip_to_frame(xyxy, self._tubes.extent, self._frames[0].width, self._frames[0].height)


def chosen_boxes(guess: Bridge, min_score: float, most: int) -> tuple[Mask, Mask]:
    """Which boxes of each key frame go through the networks: the best objects, by either of their two scores."""
    left, right = (np.where(_is_usable(s.boxes.xyxy), s.boxes.scores, -np.inf) for s in (guess.left, guess.right))
    old, new = guess.links
    left[old] = np.where(np.isfinite(left[old] + right[new]), np.maximum(left[old], right[new]), -np.inf)
    right[new] = -np.inf  # so that a linked pair counts once
    merits = np.concatenate([left, right])
    best = np.argsort(-merits, kind="stable")[:most]
    on_left, on_right = np.split(np.isin(np.arange(len(merits)), best[merits[best] >= min_score]), [len(left)])
    on_right[new] = on_left[old]
    return on_left, on_right


def _is_usable(xyxy: Floats) -> Mask:
    return sides(xyxy).min(axis=1) >= _LEAST_SIDE


def _merged(left: Estimate, right: Estimate) -> Floats:
    """The mean of two boxes that agree, by their confidence, or else the surer one."""
    (a, trust_a), (b, trust_b) = left, right
    a, b = np.where(np.isnan(a), b, a), np.where(np.isnan(b), a, b)
    share = np.where(iou(a, b) >= _SAME_OBJECT_IOU, (trust_b + 1e-6) / (trust_a + trust_b + 2e-6), trust_b > trust_a)
    return a + share[:, None] * (b - a)


def _spread(estimate: Estimate, rows: Ints, count: int) -> Estimate:
    xyxy, confidence = np.full((count, 4), np.nan), np.zeros(count)
    xyxy[rows], confidence[rows] = estimate
    return xyxy, confidence
