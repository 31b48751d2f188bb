"""Reads COCO's results format: a list of records with image_id, category_id, bbox and score."""

from typing import Annotated, NotRequired

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter
from typing_extensions import TypedDict

from vodbench.arrays import Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.boxes import xywh_to_xyxy
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput, listed
from vodbench.files import read_json
from vodbench.footage import Dataset
from vodbench.paths import AnyPath
from vodbench.settings import blamed_on
from vodbench.store.box_rows import NamedBoxes, split_by_video
from vodbench.store.frame_ids import LEFT_OUT, UNKNOWN, FrameIds, ids_for_export

_Whole = Annotated[int, Field(ge=0, lt=2**53)]
_Side = Annotated[float, Field(ge=0)]


class _Result(TypedDict):
    image_id: _Whole
    category_id: _Whole
    bbox: tuple[float, float, _Side, _Side]
    score: float
    # Our exports have these too, so that they mean the same without a COCO label file.
    video: NotRequired[str]
    frame: NotRequired[_Whole]
    label: NotRequired[str]


def read_coco_results(path: AnyPath, dataset: Dataset) -> NamedBoxes:
    given = read_json(path)
    with blamed_on(path):
        if not isinstance(given, list):
            raise BadInput("expected COCO results: a list of records with image_id, category_id, bbox and score")
        with blamed_on("record"):
            results = TypeAdapter(list[_Result], config=ConfigDict(allow_inf_nan=False)).validate_python(given)
        if all(result.keys() >= {"video", "frame", "label"} for result in results):
            names, videos = _encoded([result["video"] for result in results])
            classes, labels = _encoded([result["label"] for result in results])
            frames = np.array([result["frame"] for result in results], np.int64)
        else:
            numbering, classes = _numbering(dataset), list(dataset.classes)
            names, labels = numbering.names, _labels(results, dataset)
            videos, frames = numbering.locate(np.array([result["image_id"] for result in results]))
            _refuse(videos == UNKNOWN, results, "the data set has no such image_id")
    xyxy = xywh_to_xyxy(np.array([result["bbox"] for result in results], np.float64).reshape(-1, 4))
    scores = np.array([result["score"] for result in results], np.float64)
    boxes, kept = BoxTable(frames, xyxy, scores, labels, np.full(len(frames), NO_TRACK)), videos != LEFT_OUT
    return NamedBoxes(split_by_video(boxes[kept], videos[kept], names), classes)


def _numbering(dataset: Dataset) -> FrameIds:
    if all(video.frame_ids is not None for video in dataset.videos):
        return FrameIds.of(dataset)
    if len(dataset.videos) > 1 or dataset.left_out:
        raise BadInput(
            f"has image ids, but {dataset.format} labels do not say which frames those are. "
            "Give each record a 'video', a 'frame' from 0 and a 'label', or use another format"
        )
    video = dataset.videos[0]
    return FrameIds(ids_for_export(dataset), np.arange(video.length, video.most_frames) + 1)


def _labels(results: list[_Result], dataset: Dataset) -> Ints:
    ids = dataset.numbered_classes
    known = {class_id: label for label, class_id in enumerate(ids)}
    labels = np.array([known.get(result["category_id"], -1) for result in results], np.int64)
    _refuse(labels < 0, results, f"the data set has no such category_id, only {listed(ids) or 'no classes'}")
    return labels


def _encoded(texts: list[str]) -> tuple[list[str], Ints]:
    codes: dict[str, int] = {}
    numbers = np.array([codes.setdefault(text, len(codes)) for text in texts], np.int64)
    return list(codes), numbers


def _refuse(faulty: Mask, results: list[_Result], cause: str) -> None:
    if faulty.any():
        raise BadInput(f"record {faulty.argmax() + 1}: {cause}: {results[faulty.argmax()]}")
