"""A data set's labels as one Parquet file, so that a run can be scored again without the data set."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.box_table import BoxTable
from vodbench.footage import Dataset, Video
from vodbench.paths import AnyPath
from vodbench.store.manifest import DatasetRecord
from vodbench.store.tables import CORNERS, parquet_file

_VIDEO_FACTS = ("name", "length", "width", "height", "fps", "weather", "origin")
_TABLES = ("labels", "unscored", "crowds")


def encode_labels(dataset: Dataset) -> bytes:
    """Each video has the rows of its tables in turn. The metadata describes the videos."""
    boxes = BoxTable.concatenate([getattr(video, name) for video in dataset.videos for name in _TABLES])
    videos = [
        {fact: getattr(video, fact) for fact in _VIDEO_FACTS}
        | {"ignored_regions": video.ignored_regions.tolist(), "rows": [len(getattr(video, name)) for name in _TABLES]}
        | ({} if video.frame_ids is None else {"frame_ids": video.frame_ids.tolist()})
        for video in dataset.videos
    ]
    corners = dict(zip(CORNERS, boxes.xyxy.T, strict=True))
    table = pa.table({"frame": boxes.frames, **corners, "label": boxes.labels, "track": boxes.tracks})
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata({"videos": json.dumps(videos)}), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def read_labels(path: AnyPath, record: DatasetRecord) -> Dataset:
    table = parquet_file(path).read()
    frames, labels, tracks = (np.array(table[name]) for name in ("frame", "label", "track"))
    xyxy = np.column_stack([table[name].to_numpy() for name in CORNERS])
    boxes = BoxTable(frames, xyxy, np.ones(len(frames)), labels, tracks)
    videos, ends = [], [0]
    for facts in json.loads(table.schema.metadata[b"videos"]):
        ends = np.cumsum([ends[-1], *facts["rows"]]).tolist()
        videos.append(
            Video(
                **{fact: facts[fact] for fact in _VIDEO_FACTS},
                **{name: boxes[start:stop] for name, start, stop in zip(_TABLES, ends, ends[1:], strict=False)},  # type: ignore[arg-type]
                ignored_regions=np.array(facts["ignored_regions"]).reshape(-1, 4),
                frame_ids=np.array(facts["frame_ids"]) if "frame_ids" in facts else None,
            )
        )
    described = record.name, record.format, record.split, record.classes, record.protocol
    return Dataset(*described, tuple(videos), all_classes=record.all_classes, class_ids=record.class_ids)
