"""Reads the text formats in which ImageNet-VID and UA-DETRAC take submissions."""

import re
from pathlib import Path

import numpy as np

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.boxes import is_inverted
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.footage import Dataset
from vodbench.number_table import read_number_table
from vodbench.store.box_rows import NamedBoxes, split_by_video

_VID_COLUMNS = ("frame", "class", "score", "left", "top", "right", "bottom")
_DETRAC_COLUMNS = ("frame", "id", "left", "top", "width", "height", "score")
_LISTED_FRAME = re.compile(r"([^/\\\s]+)[/\\](\d+)[ \t]+(\d+)")  # snippet/frame index


def read_vid_submission(path: Path, dataset: Dataset) -> NamedBoxes:
    if dataset.frame_list is None:
        raise BadInput(f"{path}: numbers its frames by ImageSets/VID/{dataset.split}.txt, which the data set lacks")
    names, video_at, frame_at = _read_frame_list(dataset.frame_list)
    table = read_number_table(path, _VID_COLUMNS)
    indices, labels = table.whole_numbers("frame"), table.whole_numbers("class") - 1
    videos = video_at[np.clip(indices, 0, len(video_at) - 1)]
    table.refuse(videos < 0, f"{dataset.frame_list} has no such frame index")
    table.refuse((labels < 0) | (labels >= len(dataset.classes)), f"class ids run from 1 to {len(dataset.classes)}")
    xyxy = table.box()
    table.refuse(is_inverted(xyxy), "xmax or ymax is less than xmin or ymin")
    boxes = BoxTable(frame_at[indices], xyxy, table["score"], labels, np.full(len(labels), NO_TRACK))
    return NamedBoxes(split_by_video(boxes, videos, names), dataset.classes)


def _read_frame_list(path: Path) -> tuple[list[str], Ints, Ints]:
    """The snippets' names, and for each frame index its snippet (-1 for none, as at both ends) and frame."""
    rows = _LISTED_FRAME.findall(path.read_text(encoding="utf-8-sig", errors="replace"))
    snippets: dict[str, int] = {}
    videos = [snippets.setdefault(row[0], len(snippets)) for row in rows]
    indices = [int(row[2]) for row in rows]
    if not rows or min(indices) < 1 or max(indices) > 100_000_000 or len(set(indices)) < len(indices):
        raise BadInput(f"{path}: expected lines 'SNIPPET/FRAME INDEX', each with its own index from 1 up")
    video_at, frame_at = np.full((2, max(indices) + 2), -1)
    video_at[indices], frame_at[indices] = videos, [int(row[1]) for row in rows]
    return list(snippets), video_at, frame_at


def read_detrac_submission(files: list[Path], dataset: Dataset) -> NamedBoxes:
    """Each file is one sequence's, named SEQUENCE_Det_DETECTOR.txt or SEQUENCE.txt."""
    by_video: dict[str, Path] = {}
    for file in files:
        name = re.split(r"_det_|(?:_det)?\.txt", file.name, maxsplit=1, flags=re.IGNORECASE)[0]
        if by_video.setdefault(name, file) != file:
            raise BadInput(f"{by_video[name]} and {file.name} both hold detections for {name}")
    return NamedBoxes(
        {name: _read_sequence(file) for name, file in by_video.items() if name not in dataset.left_out}, dataset.classes
    )


def _read_sequence(path: Path) -> BoxTable:
    table = read_number_table(path, _DETRAC_COLUMNS)
    frames, xyxy = table.frames_from_one(), table.xywh_boxes()
    labels, tracks = np.zeros_like(frames), np.full_like(frames, NO_TRACK)
    return BoxTable(frames, xyxy, table["score"], labels, tracks)[np.argsort(frames, kind="stable")]
