"""Reads Parquet rows of boxes, and checks them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from vodbench.arrays import Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import is_inverted
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput, listed
from vodbench.paths import AnyPath, overlapped
from vodbench.store.tables import CORNERS, coded, parquet_file

_REQUIRED = ("video", "frame", *CORNERS, "score", "label")


@dataclass(frozen=True, eq=False)
class NamedBoxes:
    """Boxes by video, with labels that index their own list of names."""

    by_video: dict[str, BoxTable]
    names: Sequence[str]
    blame: Callable[[int, str], str] | None = None  # words a complaint about a label, with its first place

    def labelled_as(self, classes: Sequence[str]) -> dict[str, BoxTable]:
        """`classes` must have all of its names."""
        labels = np.array([classes.index(name) for name in self.names], np.int64)
        return {video: replace(boxes, labels=labels[boxes.labels]) for video, boxes in self.by_video.items()}


def joined(by_file: Mapping[AnyPath, NamedBoxes], may_share_videos: bool = False) -> NamedBoxes:
    if len(by_file) == 1:
        return next(iter(by_file.values()))
    classes: dict[str, int] = {}
    parts: dict[str, dict[AnyPath, BoxTable]] = {}
    for file, found in by_file.items():
        labels = np.array([classes.setdefault(name, len(classes)) for name in found.names], np.int64)
        for video, boxes in found.by_video.items():
            if video in parts and not may_share_videos:
                raise BadInput(f"{next(iter(parts[video]))} and {file.name} both hold detections for {video}")
            parts.setdefault(video, {})[file] = replace(boxes, labels=labels[boxes.labels])
    return NamedBoxes({video: _in_frame_order(list(found.values())) for video, found in parts.items()}, list(classes))


def split_by_video(boxes: BoxTable, videos: Ints, names: Sequence[str]) -> dict[str, BoxTable]:
    """`videos` indexes `names` for each row. Rows of the same frame keep their order."""
    order = np.lexsort((boxes.frames, videos))
    groups = np.split(order, np.cumsum(np.bincount(videos, minlength=len(names))))
    return {name: boxes[rows] for name, rows in zip(names, groups, strict=False) if len(rows)}


def read_box_rows(files: Sequence[AnyPath]) -> NamedBoxes:
    configs: set[str] = set()

    def read(file: AnyPath) -> NamedBoxes:
        try:
            table = _read(file)
            configs.update(map(str, table["config"].unique()) if "config" in table.column_names else ())
            return named_boxes(table)
        except (pa.ArrowException, OSError) as error:
            raise BadInput(f"{file}: not a readable Parquet table of boxes: {error}") from error
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from error

    found = dict(zip(files, overlapped(read, files, files[0]), strict=True)) if files else {}
    if len(configs) > 1:
        raise BadInput(f"{files[0]}: mixes the boxes of several configs ({listed(sorted(configs))})")
    return joined(found, may_share_videos=True)


def named_boxes(table: pa.Table) -> NamedBoxes:
    (videos, video_names), (labels, label_names) = coded(table["video"]), coded(table["label"])
    return NamedBoxes(split_by_video(_checked_boxes(table, labels), videos, video_names), label_names)


def _in_frame_order(parts: list[BoxTable]) -> BoxTable:
    if len(parts) == 1:
        return parts[0]
    boxes = BoxTable.concatenate(parts)
    return boxes[np.argsort(boxes.frames, kind="stable")]


def _read(file: AnyPath) -> pa.Table:
    with parquet_file(file) as parquet:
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
