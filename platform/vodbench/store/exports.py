"""Writes one config's boxes in the forms that other tools score. No digit is lost, so they score the same."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal
from urllib.parse import quote

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.boxes import xyxy_to_xywh
from vodbench.errors import BadInput, listed
from vodbench.files import write_atomically, write_together
from vodbench.footage import Dataset
from vodbench.frame_list import frame_list_text
from vodbench.paths import AnyPath
from vodbench.store.frame_ids import ids_for_export
from vodbench.store.text_results import FRAME_LIST_SUFFIX

ExportFormat = Literal["detrac", "vid", "coco", "mot"]
Boxes = Mapping[str, BoxTable]  # for each of the data set's videos


def export_boxes(dataset: Dataset, boxes: Boxes, format: ExportFormat, out: AnyPath) -> None:
    """`out` is a folder for detrac and mot, and a file for vid and coco, unless it is a folder already."""
    if format in ("vid", "coco") and out.is_dir():
        out /= "results.txt" if format == "vid" else "results.json"
    if format in ("detrac", "mot") and out.is_file():
        raise BadInput(f"{out}: is a file, but the {format} form is a folder with a file for each video")
    if every := dataset.all_classes:
        labels = np.array([every.index(name) for name in dataset.classes])
        dataset = replace(dataset, classes=every)
        boxes = {name: replace(found, labels=labels[found.labels]) for name, found in boxes.items()}
    _WRITERS[format](dataset, boxes, out)


def _write_detrac(dataset: Dataset, boxes: Boxes, out: AnyPath) -> None:
    if len(dataset.classes) > 1:
        raise BadInput(f"the detrac form has no classes, and {dataset.name} has several ({listed(dataset.classes)})")
    for name, found in boxes.items():
        in_frame = np.arange(len(found)) - np.searchsorted(found.frames, found.frames) + 1
        columns = [found.frames + 1, in_frame, *xyxy_to_xywh(found.xyxy).T, found.scores]
        write_atomically(out / f"{_file_name(name)}_Det_vodbench.txt", _lines(columns, ","))


def _write_mot(dataset: Dataset, boxes: Boxes, out: AnyPath) -> None:
    for name, found in boxes.items():
        unset = np.full(len(found), -1)
        tracks = np.where(found.tracks >= 0, found.tracks + 1, unset)
        classes = found.labels + 1 if len(dataset.classes) > 1 else unset
        columns = [found.frames + 1, tracks, *xyxy_to_xywh(found.xyxy + 1).T, found.scores, classes, unset, unset]
        write_atomically(out / f"{_file_name(name)}.txt", _lines(columns, ","))


def _write_vid(dataset: Dataset, boxes: Boxes, out: AnyPath) -> None:
    ids = ids_for_export(dataset)
    text = b"".join(_lines([ids[n][b.frames], b.labels + 1, b.scores, *b.xyxy.T], " ") for n, b in boxes.items())
    write_together({out.with_name(out.name + FRAME_LIST_SUFFIX): frame_list_text(ids).encode(), out: text})


def _write_coco(dataset: Dataset, boxes: Boxes, out: AnyPath) -> None:
    ids, class_ids = ids_for_export(dataset), list(dataset.numbered_classes)

    def records(name: str, found: BoxTable) -> Iterator[str]:
        columns = ids[name][found.frames], found.frames, found.labels, xyxy_to_xywh(found.xyxy), found.scores
        for image, frame, label, bbox, score in zip(*(column.tolist() for column in columns), strict=True):
            standard = {"image_id": image, "category_id": class_ids[label], "bbox": bbox, "score": score}
            yield json.dumps(standard | {"video": name, "frame": frame, "label": dataset.classes[label]})

    lines = ",\n".join(line for name, found in boxes.items() for line in records(name, found))
    write_atomically(out, f"[\n{lines}\n]\n".encode())


def _lines(columns: Sequence[np.ndarray], delimiter: str) -> bytes:
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return "".join(delimiter.join(map(repr, row)) + "\n" for row in rows).encode()


def _file_name(video: str) -> str:
    """As in a URL, where it could otherwise hide the file or lead out of the folder."""
    safe = "".join(letter if letter.isalnum() or letter in " -_.()+," else quote(letter, safe="") for letter in video)
    return "%2E" + safe[1:] if safe.startswith(".") else safe


_WRITERS: dict[str, Callable[[Dataset, Boxes, AnyPath], None]] = {
    "detrac": _write_detrac,
    "mot": _write_mot,
    "vid": _write_vid,
    "coco": _write_coco,
}
