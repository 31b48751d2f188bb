"""A data set's labels as one Parquet file, so that a run can be scored again without the data set."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.box_table import BoxTable
from vodbench.footage import Dataset, Video
from vodbench.store.manifest import DatasetRecord
from vodbench.store.tables import CORNERS

_VIDEO_FACTS = ("name", "length", "width", "height", "fps", "weather", "origin")


def encode_labels(dataset: Dataset) -> bytes:
    """Each video has its labels' rows and then its unscored rows. The metadata describes the videos."""
    boxes = BoxTable.concatenate([part for video in dataset.videos for part in (video.labels, video.unscored)])
    videos = [
        {fact: getattr(video, fact) for fact in _VIDEO_FACTS}
        | {"ignored_regions": video.ignored_regions.tolist(), "rows": [len(video.labels), len(video.unscored)]}
        for video in dataset.videos
    ]
    corners = dict(zip(CORNERS, boxes.xyxy.T, strict=True))
    table = pa.table({"frame": boxes.frames, **corners, "label": boxes.labels, "track": boxes.tracks})
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata({"videos": json.dumps(videos)}), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def read_labels(path: Path, record: DatasetRecord) -> Dataset:
    table = pq.ParquetFile(path).read()
    frames, labels, tracks = (np.array(table[name]) for name in ("frame", "label", "track"))
    xyxy = np.column_stack([table[name].to_numpy() for name in CORNERS])
    boxes = BoxTable(frames, xyxy, np.ones(len(frames)), labels, tracks)
    videos, stop = [], 0
    for facts in json.loads(table.schema.metadata[b"videos"]):
        start, middle, stop = np.cumsum([stop, *facts["rows"]]).tolist()
        videos.append(
            Video(
                **{fact: facts[fact] for fact in _VIDEO_FACTS},
                labels=boxes[start:middle],
                unscored=boxes[middle:stop],
                ignored_regions=np.array(facts["ignored_regions"]).reshape(-1, 4),
            )
        )
    return Dataset(record.name, record.format, record.split, record.classes, record.protocol, tuple(videos))
