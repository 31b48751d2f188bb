"""Fills the frames between two key frames, node by node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import clip_to_frame, has_area, iou, nms, sides
from vodbench.detections import Detections
from vodbench.frame import Frame
from vodbench.methods.lattice.plan import Node
from vodbench.methods.lattice.tubes import ABSENT, Tubes
from vodbench.methods.lattice.unit import Estimate, Regressors
from vodbench.methods.tracking.bridge import Bridge
from vodbench.methods.tracking.links import Links, overlapping_pairs

_SAME_OBJECT_IOU = 0.5
_LEAST_SIDE = 2.0
P = dict(sup=0.0, q=0.0, fade=1.0, keep=0.0, avg=1, one=0.0, qfloor=0.0)


class Span:
    """`frames` run from one key frame to the next. `guess` is what interpolation alone makes of them."""

    def __init__(
        self, frames: Sequence[Frame], guess: Bridge, regressors: Regressors, min_score: float, most: int
    ) -> None:
        self._frames, self._guess, self._regressors = frames, guess, regressors
        self._chosen = _chosen(guess, min_score, most)

    def fill(self, nodes: Sequence[Node]) -> Links:
        """Returns the links between the key frames' boxes: the tubes', and the guess's for the others."""
        self._sources = {node.time: f"stage{node.stage}" for node in nodes}
        first, *later = nodes
        self._start_tubes(first)
        for node in later:
            guesses, estimates = self._tubes.boxes_at(node.time), []
            for end in (node.left, node.right):
                rows = self._tubes.known_at(end)
                moved = self._propagate(node, end, self._tubes.boxes_at(end)[rows], guesses[rows])
                estimates.append(_spread(moved, rows, len(guesses)))
            self._settle(node, *estimates)
        both = (self._rows != ABSENT).all(axis=0)
        rest = ~self._chosen[0][self._guess.links[0]]
        old, new = (np.append(self._rows[k][both], self._guess.links[k][rest]) for k in (0, 1))
        return old, new

    def results(self, bridge: Bridge) -> Iterator[Detections]:
        """The frames between. `bridge` has the links that `fill` gave, and so the tubes' ids."""
        (left, right), others = self._rows, bridge.without(*self._chosen)
        tracks = np.where(
            left != ABSENT, _take(bridge.left.boxes.tracks, left), _take(bridge.right.boxes.tracks, right)
        )
        for time, frame in enumerate(self._frames[1:-1], 1):
            xyxy = self._clipped(self._tubes.boxes_at(time))
            scores, weights = self._scores_at(time), self._tubes.weights_at(time)
            own = Detections(xyxy, scores - np.abs(scores) * (1 - weights), self._tubes.labels, tracks)
            parts = [own[has_area(xyxy) & (weights > 0)], others.boxes_in(frame)]
            yield Detections.concatenate(parts).made_by(self._sources.get(time, "interpolated"))

    def _start_tubes(self, node: Node) -> None:
        """Two boxes that meet in the middle are one tube."""
        keys, rows = (self._guess.left.boxes, self._guess.right.boxes), [np.flatnonzero(m) for m in self._chosen]
        guesses = self._guess.places_in(self._frames[node.time])
        ends = node.left, node.right
        moved = [self._propagate(node, ends[k], keys[k].xyxy[rows[k]], guesses[k][rows[k]]) for k in (0, 1)]
        pairs = overlapping_pairs(*(replace(keys[k][rows[k]], xyxy=moved[k][0]) for k in (0, 1)), _SAME_OBJECT_IOU)
        if P["keep"]:
            old, new = (
                np.searchsorted(rows[k], self._guess.links[k][self._chosen[0][self._guess.links[0]]]) for k in (0, 1)
            )
            free = (
                ~np.isin(old, pairs[0])
                & ~np.isin(new, pairs[1])
                & (np.minimum(moved[0][1][old], moved[1][1][new]) < P["keep"])
            )
            pairs = np.append(pairs[0], old[free]), np.append(pairs[1], new[free])
        entering = np.delete(np.arange(len(rows[1])), pairs[1])
        count = len(rows[0]) + len(entering)
        tubes = np.arange(len(rows[0])), np.empty(len(rows[1]), np.int64)  # of each side's boxes
        tubes[1][pairs[1]], tubes[1][entering] = pairs[0], np.arange(len(rows[0]), count)

        self._rows, labels = np.full((2, count), ABSENT), np.empty(count, np.int64)
        for k in (0, 1):
            self._rows[k, tubes[k]], labels[tubes[k]] = rows[k], keys[k].labels[rows[k]]
        self._tubes = Tubes(labels)
        self._key_scores = np.stack(
            [np.where(self._rows[k] == ABSENT, np.nan, _take(keys[k].scores, self._rows[k])) for k in (0, 1)]
        )
        placed = [_spread((keys[k].xyxy[rows[k]], np.ones(len(rows[k]))), tubes[k], count) for k in (0, 1)]
        for end, (xyxy, present) in zip(ends, placed, strict=True):
            self._tubes.put(end, xyxy, present)
        self._seen = np.hstack([np.fmin(*(x[:, :2] for x, _ in placed)), np.fmax(*(x[:, 2:] for x, _ in placed))])
        self._settle(node, *(_spread(moved[k], tubes[k], count) for k in (0, 1)))

    def _propagate(self, node: Node, end: int, boxes: Floats, guesses: Floats) -> Estimate:
        way = self._frames[end : node.time + 1] if end < node.time else self._frames[node.time : end + 1][::-1]
        guesses = np.where((sides(guesses).min(axis=1) >= _LEAST_SIDE)[:, None], guesses, boxes)
        return self._regressors.propagate(node, way, boxes, guesses) if len(boxes) else (boxes, np.empty(0))

    def _settle(self, node: Node, left: Estimate, right: Estimate) -> None:
        """Merges the two directions, suppresses duplicates, and refines the rest."""
        xyxy, sure = _merged(left, right)
        weights = self._tubes.weights_at(node.time)
        visible = np.flatnonzero(sides(self._clipped(xyxy)).min(axis=1) >= _LEAST_SIDE)
        rank = self._scores_at(node.time) * weights
        kept = visible[nms(xyxy[visible], rank[visible], self._tubes.labels[visible], _SAME_OBJECT_IOU)]
        quality = np.zeros(len(xyxy))
        if len(kept):
            xyxy[kept], quality[kept] = self._regressors.refine(
                node, self._frames[node.time], self._clipped(xyxy)[kept]
            )
        one = (self._rows == ABSENT).any(axis=0)
        base = np.where(one, weights ** P["fade"] * sure ** P["one"], 1.0)
        factor = np.where(np.isin(np.arange(len(xyxy)), kept), np.maximum(quality, P["qfloor"]) ** P["q"], P["sup"])
        self._tubes.put(node.time, xyxy, base * factor)

    def _scores_at(self, time: int) -> Floats:
        left, right = np.where(np.isnan(self._key_scores), self._key_scores[::-1], self._key_scores)
        return left + time / (len(self._frames) - 1) * (right - left)

    def _clipped(self, xyxy: Floats) -> Floats:
        return clip_to_frame(xyxy, self._seen, self._frames[0].width, self._frames[0].height)


def _chosen(guess: Bridge, min_score: float, most: int) -> tuple[Mask, Mask]:
    """Which boxes of each key frame go through the networks: the best objects, by either of their two scores."""
    left, right = (
        np.where(sides(side.boxes.xyxy).min(axis=1) >= _LEAST_SIDE, side.boxes.scores, -np.inf)
        for side in (guess.left, guess.right)
    )
    old, new = guess.links
    usable = np.isfinite(left[old] + right[new])
    left[old] = np.where(usable, np.maximum(left[old], right[new]), -np.inf)
    right[new] = -np.inf  # so that a linked pair counts once
    merits = np.concatenate([left, right])
    best = np.argsort(-merits, kind="stable")[:most]
    on_left, on_right = np.split(np.isin(np.arange(len(merits)), best[merits[best] >= min_score]), [len(left)])
    on_right[new] = on_left[old]
    return on_left, on_right


def _merged(left: Estimate, right: Estimate) -> Estimate:
    """The mean of two boxes that agree, by their confidence, or else the surer one."""
    (a, trust_a), (b, trust_b) = left, right
    a, b = np.where(np.isnan(a), b, a), np.where(np.isnan(b), a, b)
    agree = (iou(a, b) >= _SAME_OBJECT_IOU) & bool(P["avg"])
    share = np.where(agree, (trust_b + 1e-6) / (trust_a + trust_b + 2e-6), trust_b > trust_a)
    return a + share[:, None] * (b - a), np.maximum(trust_a, trust_b)


def _spread(estimate: Estimate, rows: Ints, count: int) -> Estimate:
    xyxy, confidence = np.full((count, 4), np.nan), np.zeros(count)
    xyxy[rows], confidence[rows] = estimate
    return xyxy, confidence


def _take(values: np.ndarray, rows: Ints) -> np.ndarray:
    """ABSENT reads a filler, even where there are no values."""
    return np.append(values, 0)[rows]
