"""What each exporter's model takes and gives. docs/detectors.md names the sources that these follow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from vodbench.arrays import Floats, Ints
from vodbench.boxes import around

Outputs = Mapping[str, np.ndarray]
Size = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Raw:
    """Boxes in the canvas's pixels, with (N, classes) scores, or with (N,) scores and labels."""

    xyxy: Floats
    scores: Floats
    labels: Ints | None = None


@dataclass(frozen=True)
class Layout:
    decode: Callable[[Outputs, Size], Raw]
    fit: Literal["centre", "corner", "stretch"]  # how the frame goes on the canvas
    colours: Literal["unit", "imagenet", "bgr"] = "unit"  # RGB from 0 to 1, that normalised, or BGR from 0 to 255
    nms_iou: float | None = None


def _first(outputs: Outputs) -> Floats:
    return next(iter(outputs.values()))[0]


def _from_centres(cxcywh: Floats, scale: Size = (1, 1)) -> Floats:
    return around(cxcywh[:, :2] * np.array(scale, np.float64), cxcywh[:, 2:4] * np.array(scale, np.float64))


def _yolov8(outputs: Outputs, canvas: Size) -> Raw:
    rows = _first(outputs)
    rows = rows if rows.shape[0] in cell_counts(canvas) else rows.T
    return Raw(_from_centres(rows), rows[:, 4:])


def _yolov5(outputs: Outputs, canvas: Size) -> Raw:
    rows = _first(outputs)
    return Raw(_from_centres(rows), rows[:, 4:5] * rows[:, 5:])


def _yolox(outputs: Outputs, canvas: Size) -> Raw:
    rows = _first(outputs)
    strides = (8, 16, 32, 64)[: 3 + (len(rows) != cell_counts(canvas)[0])]
    grids = [np.mgrid[: canvas[1] // stride, : canvas[0] // stride].reshape(2, -1)[::-1].T for stride in strides]
    steps = np.repeat(strides, [len(grid) for grid in grids])[:, None]
    xyxy = around((rows[:, :2] + np.concatenate(grids)) * steps, np.exp(np.minimum(rows[:, 2:4], 20)) * steps)
    return Raw(xyxy, rows[:, 4:5] * rows[:, 5:])


def _with_nms(outputs: Outputs, canvas: Size) -> Raw:
    rows = _first(outputs)
    return Raw(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))


def _ultralytics_rtdetr(outputs: Outputs, canvas: Size) -> Raw:
    """Recent releases pick each box's class in the graph."""
    rows = _first(outputs)
    if has_label_column(rows):
        return Raw(_from_centres(rows, canvas), rows[:, 4], rows[:, 5].astype(np.int64))
    return Raw(_from_centres(rows, canvas), rows[:, 4:])


def _detr(outputs: Outputs, canvas: Size) -> Raw:
    """Each query has one class, unless it is the last, which is none."""
    scores = softmax(outputs["logits"][0].astype(np.float64), axis=1)[:, :-1]
    return Raw(_from_centres(outputs["pred_boxes"][0], canvas), scores * (scores == scores.max(axis=1, keepdims=True)))


def _sigmoid_detr(outputs: Outputs, canvas: Size) -> Raw:
    boxes, logits = ("dets", "labels") if "dets" in outputs else ("pred_boxes", "logits")
    return Raw(_from_centres(outputs[boxes][0], canvas), expit(outputs[logits][0]))


def _rtdetr(outputs: Outputs, canvas: Size) -> Raw:
    return Raw(outputs["boxes"][0], outputs["scores"][0], outputs["labels"][0].astype(np.int64))


LAYOUTS = {
    "yolov8": Layout(_yolov8, "centre", nms_iou=0.7),
    "yolov5": Layout(_yolov5, "centre", nms_iou=0.45),
    "yolox": Layout(_yolox, "corner", "bgr", nms_iou=0.45),
    "nms": Layout(_with_nms, "centre"),
    "ultralytics_rtdetr": Layout(_ultralytics_rtdetr, "stretch"),
    "detr": Layout(_detr, "stretch", "imagenet"),
    "sigmoid_detr": Layout(_sigmoid_detr, "stretch", "imagenet"),
    "rtdetr": Layout(_rtdetr, "stretch"),
}


def cell_counts(canvas: Size) -> list[int]:
    """Of a YOLO's grids, with strides of 8 to 32, and then of 8 to 64."""
    return np.cumsum([(canvas[0] // stride) * (canvas[1] // stride) for stride in (8, 16, 32, 64)])[2:].tolist()


def has_label_column(rows: Floats) -> bool:
    return rows.shape[1] == 6 and bool((rows[:, 5] == np.rint(rows[:, 5])).all())


def recognise(outputs: Outputs, canvas: Size, about: Mapping[str, object], class_count: int | None) -> str | None:
    """From the outputs for a grey image, what the file says of itself, and the number of classes if it is known."""
    if outputs.keys() >= {"labels", "boxes", "scores"}:
        return "rtdetr"
    if outputs.keys() >= {"dets", "labels"} and outputs["labels"].ndim == 3:
        return "sigmoid_detr"
    if outputs.keys() >= {"logits", "pred_boxes"}:
        if "model_type" in about:
            return "detr" if about["model_type"] in ("detr", "yolos", "table-transformer") else "sigmoid_detr"
        logits = outputs["logits"][0]  # on a grey image, a last class that means "nothing" wins
        is_none = (logits.argmax(axis=1) == logits.shape[1] - 1).mean() > 0.5 and logits.shape[1] > 1
        return "detr" if (logits.shape[1] == class_count + 1 if class_count else is_none) else "sigmoid_detr"
    first = next(iter(outputs.values()))
    if first.ndim != 3 or (min(first.shape[1:]) < 5 and first.shape[2] != 6):
        return None
    rows, cells = first[0], cell_counts(canvas)
    if "rtdetr" in f"{about.get('head')} {about.get('description')}".lower().replace("-", ""):
        return "ultralytics_rtdetr"
    on_a_grid = len(rows) in (*cells, *(3 * count for count in cells))
    if about.get("end2end") is True or (has_label_column(rows) and not on_a_grid):
        return "nms"
    if class_count:  # a small model may have fewer boxes than classes
        by_shape = {(0, 4): "yolov8", (1, 5): "yolov5"}
        name = next((n for (axis, more), n in by_shape.items() if rows.shape[axis] == class_count + more), None)
        name = name or ("yolov8" if rows.shape[1] == class_count + 4 and len(rows) in cells else None)
    else:
        name = "yolov8" if rows.shape[1] in cells or (rows.shape[1] > len(rows) and not on_a_grid) else "yolov5"
    return "yolox" if name == "yolov5" and len(rows) in cells and np.abs(rows[:, :2]).max() < 8 else name
