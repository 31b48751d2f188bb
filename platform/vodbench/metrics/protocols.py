"""Scores detections under a protocol chosen by name."""

from collections.abc import Mapping

from vodbench.box_table import BoxTable
from vodbench.footage import Dataset, Protocol
from vodbench.metrics import coco, detrac, vid
from vodbench.metrics.pooling import Pool
from vodbench.metrics.scores import Scores

_PROTOCOLS = {"vid": vid.score, "detrac": detrac.score, "coco": coco.score}


def score_detections(dataset: Dataset, detections: Mapping[str, BoxTable], protocol: Protocol) -> Scores:
    """`detections` has an entry for each of the data set's videos."""
    found = [detections[video.name] for video in dataset.videos]
    return _PROTOCOLS[protocol](Pool.of(dataset.classes, dataset.videos, found))
