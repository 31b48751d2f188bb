"""Scores stored detections, and exports them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from vodbench.api.arguments import PathLike, checked_choice
from vodbench.box_table import BoxTable
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.errors import BadInput, listed
from vodbench.files import output_path
from vodbench.footage import Protocol
from vodbench.metrics.judging import Judged
from vodbench.metrics.protocols import scores_of
from vodbench.paths import AnyPath, parse_path
from vodbench.settings import blamed_on
from vodbench.store.exports import ExportFormat, export_boxes
from vodbench.store.recordings import open_recording
from vodbench.store.run_reader import StoredRun


def score(
    data: PathLike,
    detections: PathLike,
    *,
    split: str | None = None,
    protocol: str | None = None,
    videos: Sequence[str] = (),
    config: str | None = None,
    allow_missing: bool = False,
    measures: bool = False,
) -> dict[str, Any]:
    """Scores stored detections against a data set's labels. `measures` adds an interval and the breakdowns."""
    protocol = protocol and checked_choice("protocol", protocol, Protocol)
    with blamed_on("score"):
        settings = DatasetSettings(path=data, split=split, protocol=protocol, videos=videos or None)
    dataset = read_dataset(settings)
    if dataset.origin == "unlabelled":
        raise BadInput(f"{settings.path}: no labels found, only {dataset.format}, so there is nothing to score against")
    boxes = open_recording(parse_path(detections), dataset, config, allow_missing=allow_missing).boxes
    dataset = dataset.lengthened_for(boxes)
    judged = Judged.of(dataset, boxes, dataset.protocol)
    found = {
        "protocol": dataset.protocol,
        "origin": dataset.origin,
        "videos": len(dataset.videos),
        "frames": sum(video.length for video in dataset.videos),
        **asdict(scores_of(judged)),
    }
    if measures:
        from vodbench.metrics.bootstrap import interval, resampled_aps
        from vodbench.metrics.measures import measure

        found["ap_low"], found["ap_high"] = interval(resampled_aps(judged))
        found["measures"] = measure(judged).model_dump()
    return found


def export(
    run: PathLike, *, config: str | None = None, format: str, out: PathLike, dataset: str | None = None
) -> AnyPath:
    """Writes one config's boxes in the form of `detrac`, `vid`, `coco` or `mot`."""
    form, stored, target = checked_choice("format", format, ExportFormat), StoredRun(parse_path(run)), output_path(out)
    with blamed_on(stored.path):
        record = stored.config(config, dataset)
        labels, finished = stored.dataset(record.dataset), stored.frames(record, [])
        if missing := [video.name for video in labels.videos if video.name not in finished]:
            raise BadInput(f"'{record.config}' did not finish on {listed(missing)}; run the experiment again")
    boxes = {video.name: BoxTable.empty() for video in labels.videos} | stored.detections(record)
    export_boxes(labels, boxes, form, target)
    return target
