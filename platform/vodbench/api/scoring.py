"""Scores stored detections."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from vodbench.api.arguments import PathLike, checked_protocol
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.files import local_path
from vodbench.metrics.protocols import score_detections
from vodbench.settings import blamed_on
from vodbench.store.recordings import open_recording


def score(
    data: PathLike,
    detections: PathLike,
    *,
    split: str | None = None,
    protocol: str | None = None,
    videos: Sequence[str] = (),
    config: str | None = None,
    allow_missing: bool = False,
) -> dict[str, Any]:
    """Scores stored detections against a data set's labels."""
    with blamed_on("score"):
        settings = DatasetSettings(path=data, split=split, protocol=checked_protocol(protocol), videos=videos or None)
    dataset = read_dataset(settings)
    boxes = open_recording(local_path(detections), dataset, config, allow_missing=allow_missing).boxes
    dataset = dataset.lengthened_for(boxes)
    return {
        "protocol": dataset.protocol,
        "origin": dataset.origin,
        "videos": len(dataset.videos),
        "frames": sum(video.length for video in dataset.videos),
        **asdict(score_detections(dataset, boxes, dataset.protocol)),
    }
