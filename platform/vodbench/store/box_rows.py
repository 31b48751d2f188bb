"""Reads Parquet rows of boxes, and checks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.arrays import Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import is_inverted
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput, listed
from vodbench.store.tables import CORNERS

_REQUIRED = ("video", "frame", *CORNERS, "score", "label")


@dataclass(frozen=True, eq=False)
class NamedBoxes:
    """Boxes by video, with labels that index their own list of names."""

    by_video: dict[str, BoxTable]
    names: Sequence[str]


def split_by_video(boxes: BoxTable, videos: Ints, names: Sequence[str]) -> dict[str, BoxTable]:
    """`videos` indexes `names` for each row. Rows of the same frame keep their order."""
    order = np.lexsort((boxes.frames, videos))
    groups = np.split(order, np.cumsum(np.bincount(videos, minlength=len(names))))
    return {name: boxes[rows] for name, rows in zip(names, groups, strict=False) if len(rows)}


def read_box_rows(files: Sequence[Path]) -> NamedBoxes:
    parts: dict[str, list[BoxTable]] = {}
    classes: dict[str, int] = {}
    configs: set[str] = set()
    for file in files:
        try:
            table = _read(file)
            configs.update(map(str, table["config"].unique()) if "config" in table.column_names else ())
            videos, video_names = _encode(table["video"])
            labels, label_names = _encode(table["label"])
            boxes = _checked_boxes(table, np.array([classes.setdefault(n, len(classes)) for n in label_names])[labels])
        except (pa.ArrowException, OSError) as error:
            raise BadInput(f"{file}: not a readable Parquet table of boxes: {error}") from error
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from error
        for name, part in split_by_video(boxes, videos, video_names).items():
            parts.setdefault(name, []).append(part)
    if len(configs) > 1:
        raise BadInput(f"{files[0]}: mixes the boxes of several configs ({listed(sorted(configs))})")
    joined = {name: found[0] if len(found) == 1 else _in_frame_order(found) for name, found in parts.items()}
    return NamedBoxes(joined, list(classes))


def _in_frame_order(parts: list[BoxTable]) -> BoxTable:
    boxes = BoxTable.concatenate(parts)
    return boxes[np.argsort(boxes.frames, kind="stable")]


def _read(file: Path) -> pa.Table:
    with pq.ParquetFile(file) as parquet:
        present = parquet.schema_arrow.names
        if missing := [name for name in _REQUIRED if name not in present]:
            raise BadInput(f"has no column {listed(missing)}; it needs {', '.join(_REQUIRED)}")
        table = parquet.read(
            [*_REQUIRED, *(name for name in ("track", "config") if name in present)], use_threads=False
        )
    for name in _REQUIRED:
        if table[name].null_count:
            _refuse(table[name].is_null().to_numpy(), f"{name} is missing or NaN")
    return table


def _encode(column: pa.ChunkedArray) -> tuple[Ints, list[str]]:
    encoded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


def _checked_boxes(table: pa.Table, labels: Ints) -> BoxTable:
    frames = table["frame"].cast(pa.int64()).to_numpy()
    xyxy = np.column_stack([table[name].cast(pa.float64()).to_numpy() for name in CORNERS])
    scores = table["score"].cast(pa.float64()).to_numpy()
    has_tracks = "track" in table.column_names and pa.types.is_integer(table["track"].type)
    tracks = (
        table["track"].cast(pa.int64()).fill_null(NO_TRACK).to_numpy() if has_tracks else np.full(len(table), NO_TRACK)
    )
    _refuse(frames < 0, "frames count from 0")
    _refuse(~(np.isfinite(xyxy).all(axis=1) & np.isfinite(scores)), "a value is NaN or infinite")
    _refuse(is_inverted(xyxy), "x2 or y2 is less than x1 or y1; are they a width and height?")
    return BoxTable(frames, xyxy, scores, labels.astype(np.int64), tracks)


def _refuse(faulty: Mask, cause: str) -> None:
    if faulty.any():
        raise BadInput(f"row {faulty.argmax()}: {cause}")
