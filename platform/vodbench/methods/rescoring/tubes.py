"""The Scale-Time Lattice's tube rescoring."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from scipy.special import softmax

from vodbench import meter
from vodbench.arrays import Floats, Ints
from vodbench.box_table import BoxTable
from vodbench.classes import DROPPED, ClassMap
from vodbench.detections import NO_TRACK, Detections
from vodbench.errors import BadInput, listed
from vodbench.methods.rescoring import FrameAt
from vodbench.methods.rescoring.classifier import TubeClassifier, load_classifier
from vodbench.methods.tracking.links import overlapping_pairs
from vodbench.network.parts import own_network
from vodbench.paths import AnyPath

SEGMENTS = 6
_LEAST_SCORE = 0.1  # of a tube's best box, for it to be worth classifying
_LINK_IOU = 0.5


class TubeRescorer:
    """A tube whose class the classifier confirms gains that score. Any other gets its mean score."""

    def __init__(self, file: AnyPath, classes: Sequence[str]) -> None:
        self._network = own_network(load_classifier, file, "rescoring", fixed_shapes=False)
        self._classifier = cast(TubeClassifier, self._network.module)
        self._class_map = ClassMap.between(self._classifier.classes, classes)
        if lacking := [name for name in classes if name not in self._class_map.covered(classes)]:
            raise BadInput(
                f"{file}: this tube classifier knows {listed(self._classifier.classes)}, but not {listed(lacking)}. "
                "Train one with a recipe's 'train: tubes' and give it as 'classifier', or use 'rescore: seq_nms'"
            )

    def rescore(self, results: Sequence[Detections], frame_at: FrameAt) -> list[Detections]:
        with meter.stage("rescoring"):
            boxes, tubes = BoxTable.of_frames(results), tubes_of(results)
            lengths = np.bincount(tubes)
            labels, confidences = self._classify(boxes, tubes, lengths, frame_at)
            means = np.bincount(tubes, boxes.scores) / lengths
            # Halved, so that they stay at most 1.
            scores = np.where(labels[tubes] == boxes.labels, boxes.scores + confidences[tubes], means[tubes]) / 2
            parts = np.split(scores, boxes.starts(len(results))[1:-1])
            return [replace(found, scores=part) for found, part in zip(results, parts, strict=True)]

    def _classify(self, boxes: BoxTable, tubes: Ints, lengths: Ints, frame_at: FrameAt) -> tuple[Ints, Floats]:
        """Each tube's class and that class's score, from the mean logits of the middles of its segments."""
        order, wanted = np.argsort(tubes, kind="stable"), np.unique(tubes[boxes.scores >= _LEAST_SCORE])
        places = ((np.arange(SEGMENTS) + 0.5) / SEGMENTS * lengths[wanted, None]).astype(np.int64)
        rows, repeats = np.unique(order[(np.cumsum(lengths) - lengths)[wanted, None] + places], return_counts=True)
        logits = np.zeros((len(lengths), len(self._classifier.classes) + 1))
        frames, firsts = np.unique(boxes.frames[rows], return_index=True)
        for frame, part in zip(frames.tolist(), np.split(np.arange(len(rows)), firsts[1:]), strict=False):
            crops = self._classifier.crops(frame_at(frame).pixels, boxes.xyxy[rows[part]])
            (found,) = self._network(torch.from_numpy(crops).to(self._network.device.torch_name))
            np.add.at(logits, tubes[rows[part]], found.cpu().numpy() * repeats[part, None] / SEGMENTS)
        labels = np.full(len(lengths), DROPPED)
        labels[wanted] = np.append(self._class_map.targets, DROPPED)[logits[wanted].argmax(axis=1)]
        return labels, softmax(logits, axis=1).max(axis=1) if len(logits) else np.empty(0)


def tubes_of(results: Sequence[Detections]) -> Ints:
    """Each box's tube, numbered from 0: its track, or if it has none, a chain of overlapping boxes."""
    parts, last, last_chains, count = [], Detections.empty(), np.empty(0, np.int64), 0
    for found in results:
        untracked = found.tracks == NO_TRACK
        loose, chains = found[untracked], count + np.arange(np.count_nonzero(untracked))
        old, new = overlapping_pairs(last, loose, _LINK_IOU)
        chains[new] = last_chains[old]
        tubes = 2 * found.tracks  # tracks are even and chains odd
        tubes[untracked] = 2 * chains + 1
        parts.append(tubes)
        last, last_chains, count = loose, chains, count + len(chains)
    return np.unique(np.concatenate(parts), return_inverse=True)[1]
