"""Reads detections from text: the forms of UA-DETRAC, MOTChallenge and ImageNet-VID, and CSV with a header."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput, listed, unknown
from vodbench.footage import Dataset
from vodbench.frame_list import read_frame_list
from vodbench.number_table import NumberTable, first_row, read_named_table, read_number_table
from vodbench.paths import AnyPath
from vodbench.store.box_rows import NamedBoxes, joined, split_by_video
from vodbench.store.frame_ids import LEFT_OUT, UNKNOWN, FrameIds

_VID_COLUMNS = ("frame", "class", "score", "left", "top", "right", "bottom")
_SEQUENCE_COLUMNS = ("frame", "id", "left", "top", "width", "height", "score")
_NAMELESS_CLASS = "object"
FRAME_LIST_SUFFIX = ".frames"  # of the list beside an exported submission


def read_text_results(files: Sequence[AnyPath], dataset: Dataset) -> NamedBoxes:
    found: dict[AnyPath, NamedBoxes] = {}
    for file in files:
        cells = first_row(file)
        if _has_named_columns(cells):
            found[file] = _read_named(file, dataset)
        elif len(files) == 1 and _is_vid_submission(file, cells, dataset):
            found[file] = _read_vid_submission(file, dataset)
        else:
            found[file] = _read_sequence(file, len(cells), dataset)
    return joined(found)


def _has_named_columns(cells: list[str]) -> bool:
    """MOTChallenge's header, which some tools add, does not make it another format."""
    if cells[:7] == list(_SEQUENCE_COLUMNS) and not {"video", "label"} & set(cells):
        return False
    if cells[:3] == ["frame", "class_id", "score"] or (cells[:1] == ["frame"] and cells[1:2] in (["idx"], ["index"])):
        return False
    return len({"video", "frame", "left", "score", "label"} & set(cells)) >= 2


def _is_vid_submission(file: AnyPath, cells: list[str], dataset: Dataset) -> bool:
    if _frame_list_beside(file).is_file():
        return True
    named = dataset.knows(_video_named_by(file))
    return dataset.format == "imagenet-vid" and len(cells) <= len(_VID_COLUMNS) and not named


def _frame_list_beside(file: AnyPath) -> AnyPath:
    return file.with_name(file.name + FRAME_LIST_SUFFIX)


def _read_vid_submission(path: AnyPath, dataset: Dataset) -> NamedBoxes:
    if (beside := _frame_list_beside(path)).is_file():
        numbering = FrameIds(read_frame_list(beside))
    elif any(video.frame_ids is not None for video in dataset.videos):
        numbering = FrameIds.of(dataset)
    else:
        raise BadInput(f"{path}: numbers its frames by ImageSets/VID/{dataset.split}.txt, which the data set lacks")
    table = read_number_table(path, _VID_COLUMNS)
    (videos, frames), labels = numbering.locate(table.whole_numbers("frame")), table.whole_numbers("class") - 1
    table.refuse(videos == UNKNOWN, "the list of frames has no such frame index")
    table.refuse((labels < 0) | (labels >= len(dataset.classes)), f"class ids run from 1 to {len(dataset.classes)}")
    boxes = _boxes(table, frames, labels)
    if (videos == LEFT_OUT).any():
        boxes, videos = boxes[videos != LEFT_OUT], videos[videos != LEFT_OUT]
    return NamedBoxes(split_by_video(boxes, videos, numbering.names), dataset.classes)


def _read_sequence(path: AnyPath, width: int, dataset: Dataset) -> NamedBoxes:
    """UA-DETRAC's rows and MOTChallenge's look alike, but only the latter count pixels from 1."""
    name, classes = _video_of(path, dataset), dataset.classes or (_NAMELESS_CLASS,)
    if name in dataset.left_out:
        return NamedBoxes({}, classes)
    if not width and name not in unquote(path.name) and name != _video_named_by(path):
        raise BadInput(f"{path}: is empty. If the detector found nothing, name the file after its video")
    is_detrac = "_det_" in path.name.lower() or (
        dataset.format == "ua-detrac" and width <= 7 and path.parent.name != "det"
    )
    table = read_number_table(path, _SEQUENCE_COLUMNS)
    frames = table.frames_from(1)
    labels = np.zeros_like(frames)
    if len(classes) > 1:
        given = table.values[:, 7] if width > 7 else labels
        cause = f"the data set has several classes, so column 8 must be the class, from 1 to {len(classes)}"
        table.refuse(~np.isin(given, np.arange(len(classes)) + 1), cause)
        labels = given.astype(np.int64) - 1
    _refuse_late_frames(table, frames, np.zeros_like(frames), [name], dataset)
    boxes = _boxes(table, frames, labels)[np.argsort(frames, kind="stable")]
    return NamedBoxes({name: boxes if is_detrac else replace(boxes, xyxy=boxes.xyxy - 1)}, classes)


def _read_named(path: AnyPath, dataset: Dataset) -> NamedBoxes:
    table = read_named_table(path)
    present = set(table.columns)
    sides = ("right", "bottom") if {"right", "bottom"} & present else ("width", "height")
    needed = ["frame", "left", "top", *sides, "score", *(["label"] if len(dataset.classes) > 1 else [])]
    if missing := [column for column in needed if column not in present]:
        raise BadInput(
            f"{path}: its header has no column for {listed(missing)}; "
            "expected video, frame, x1, y1, x2, y2, score, label"
        )
    if len(configs := table.texts["config"]) > 1:
        raise BadInput(f"{path}: mixes the boxes of several configs ({listed(configs)})")
    frames, zeros = table.frames_from(0), np.zeros(len(table.values), np.int64)
    videos, labels = (table.whole_numbers(column) if column in present else zeros for column in ("video", "label"))
    names = table.texts["video"] if "video" in present else [_video_of(path, dataset)]
    classes = table.texts["label"] if "label" in present else dataset.classes or (_NAMELESS_CLASS,)
    for code, name in enumerate(names):
        if not dataset.knows(name):
            table.refuse(videos == code, unknown("video", name, dataset.by_name))
    _refuse_late_frames(table, frames, videos, names, dataset)
    by_video = split_by_video(_boxes(table, frames, labels), videos, names)
    if "video" not in present:
        by_video.setdefault(names[0], BoxTable.empty())
    return NamedBoxes(by_video, classes, lambda label, cause: table.blame(int((labels == label).argmax()), cause))


def _boxes(table: NumberTable, frames: Ints, labels: Ints) -> BoxTable:
    return BoxTable(frames, table.corners(), table["score"], labels, np.full(len(frames), NO_TRACK))


def _refuse_late_frames(table: NumberTable, frames: Ints, videos: Ints, names: list[str], dataset: Dataset) -> None:
    known = dataset.by_name
    limits = np.array([known[name].most_frames if name in known else np.inf for name in names])
    if (late := frames >= limits[videos]).any():
        video = known[names[videos[late.argmax()]]]
        table.refuse(late, f"is past the end of {video.name}: that video has {video.length} frames")


def _video_named_by(file: AnyPath) -> str:
    """SEQUENCE.txt, SEQUENCE_Det_DETECTOR.txt or SEQUENCE/det/det.txt."""
    name = re.split(r"_det_|(?:_det)?\.(?:txt|csv|tsv)(?:\.\w+)?$", file.name, maxsplit=1, flags=re.IGNORECASE)[0]
    return file.parent.parent.name if name.lower() == file.parent.name.lower() == "det" else name


def _video_of(file: AnyPath, dataset: Dataset) -> str:
    whole = re.sub(r"\.\w+$", "", file.name)
    for name in (whole, unquote(whole), given := _video_named_by(file), unquote(given)):
        if dataset.knows(name):
            return name
    names = [*dataset.by_name, *sorted(dataset.left_out)]
    # A name such as results.txt can mean only the one video. One with a number is probably another video's.
    if len(names) == 1 and (not re.search(r"\d", given) or names[0] in given):
        return names[0]
    raise BadInput(f"{file}: a file of this form is named after its video: {unknown('video', given, names)}")
