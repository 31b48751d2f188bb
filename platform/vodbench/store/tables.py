"""The Parquet tables of a run. Every file of a table has the same schema, empty ones too."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.detections import NO_TRACK, Detections
from vodbench.meter import Cost
from vodbench.paths import AnyPath, RemotePath

CORNERS = ("x1", "y1", "x2", "y2")
_KEY = [("dataset", pa.string()), ("config", pa.string()), ("video", pa.string()), ("frame", pa.int64())]

DETECTIONS = pa.schema(
    [*_KEY, *((name, pa.float64()) for name in (*CORNERS, "score")), ("label", pa.string()), ("track", pa.int64())]
)
FRAMES = pa.schema(
    [
        *_KEY,
        ("source", pa.string()),
        ("macs", pa.int64()),
        ("ms", pa.float64()),
        ("stage_ms", pa.map_(pa.string(), pa.float64())),
        ("newest_frame_read", pa.int64()),
        ("macs_complete", pa.bool_()),
        ("ms_complete", pa.bool_()),
        ("hardware", pa.string()),
        ("precision", pa.string()),
    ]
)

_BATCH_FRAMES = 128


def parquet_file(path: AnyPath) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(path.read_bytes()) if isinstance(path, RemotePath) else path)


def coded(column: pa.ChunkedArray) -> tuple[Ints, list[str]]:
    """Each row's index into the column's distinct texts, and those."""
    encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


@dataclass(frozen=True)
class EncodedResult:
    """One config's result on one video, as the bytes of its two files."""

    detections: bytes
    frames: bytes


@dataclass
class _Batch:
    results: list[Detections] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)
    newest_read: list[int] = field(default_factory=list)


class ResultEncoder:
    """Compresses results as they come, so that a long video holds no object for each frame."""

    def __init__(self, classes: Sequence[str], constants: dict[str, str | None]) -> None:
        """`constants` has the columns that are the same in every row."""
        self._classes, self._constants = pa.array(classes), constants
        self._sinks = io.BytesIO(), io.BytesIO()
        self._writers = [
            pq.ParquetWriter(
                sink,
                schema,
                compression="zstd",
                use_dictionary=[column.name for column in schema if column.type == pa.string()],
                write_statistics=["dataset", "config", "video", "frame"],
            )
            for sink, schema in zip(self._sinks, (DETECTIONS, FRAMES), strict=True)
        ]
        self._batch, self._first_frame = _Batch(), 0

    def add(self, boxes: Detections, cost: Cost, newest_frame_read: int) -> None:
        self._batch.results.append(boxes)
        self._batch.costs.append(cost)
        self._batch.newest_read.append(newest_frame_read)
        if len(self._batch.results) == _BATCH_FRAMES:
            self._flush()

    def finish(self) -> EncodedResult:
        if self._batch.results:
            self._flush()
        for writer in self._writers:
            writer.close()
        return EncodedResult(*(sink.getvalue() for sink in self._sinks))

    def _flush(self) -> None:
        batch, first = self._batch, self._first_frame
        boxes = BoxTable.of_frames(batch.results, first)
        if not (np.isfinite(boxes.xyxy).all() and np.isfinite(boxes.scores).all()):
            raise ValueError(f"{self._constants['config']} gave a box or a score that is not finite")
        if not ((boxes.labels >= 0) & (boxes.labels < len(self._classes))).all():
            raise ValueError(f"{self._constants['config']} gave a label that is not one of the data set's classes")
        detections = _box_columns(boxes, self._classes)
        frames = {
            "frame": np.arange(len(batch.results)) + first,
            "source": [result.source for result in batch.results],
            "macs": [cost.macs for cost in batch.costs],
            "ms": [cost.ms for cost in batch.costs],
            "stage_ms": [list(cost.stage_ms.items()) for cost in batch.costs],
            "newest_frame_read": batch.newest_read,
            "macs_complete": [cost.macs_complete for cost in batch.costs],
            "ms_complete": [cost.ms_complete for cost in batch.costs],
        }
        for writer, columns in zip(self._writers, (detections, frames), strict=True):
            rows = len(columns["frame"])
            constants = {name: pa.repeat(pa.scalar(text, pa.string()), rows) for name, text in self._constants.items()}
            writer.write_table(pa.table(constants | columns, schema=writer.schema))
        self._batch, self._first_frame = _Batch(), first + len(batch.results)


class BoxWriter:
    """Writes one video's boxes to a file as they come, in the form that `score` and `replay` read."""

    def __init__(self, file: Path, video: str, classes: Sequence[str]) -> None:
        self._writer = pq.ParquetWriter(file, pa.schema(list(DETECTIONS)[2:]), compression="zstd")
        self._video, self._classes, self._first_frame = video, pa.array(classes), 0
        self._results: list[Detections] = []

    def add(self, boxes: Detections) -> None:
        self._results.append(boxes)
        if len(self._results) == 8 * _BATCH_FRAMES:
            self._flush()

    def close(self) -> None:
        if self._results:
            self._flush()
        self._writer.close()

    def _flush(self) -> None:
        boxes = BoxTable.of_frames(self._results, self._first_frame)
        columns = {"video": pa.repeat(self._video, len(boxes))} | _box_columns(boxes, self._classes)
        self._writer.write_table(pa.table(columns, schema=self._writer.schema))
        self._first_frame, self._results = self._first_frame + len(self._results), []


def _box_columns(boxes: BoxTable, classes: pa.Array) -> dict[str, Any]:
    return {
        "frame": boxes.frames,
        **dict(zip(CORNERS, boxes.xyxy.T, strict=True)),
        "score": boxes.scores,
        "label": classes.take(boxes.labels),
        "track": pa.array(boxes.tracks, mask=boxes.tracks == NO_TRACK),
    }
