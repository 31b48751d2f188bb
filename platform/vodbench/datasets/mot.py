"""MOTChallenge: a folder for each sequence, with img1/, gt/gt.txt and seqinfo.ini."""

import configparser
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import Layout
from vodbench.errors import BadInput
from vodbench.footage import MAX_FRAMES, Video
from vodbench.images import ImageFolder
from vodbench.number_table import read_number_table
from vodbench.settings import blamed_on

_COLUMNS = ("frame", "id", "left", "top", "width", "height")
_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # person on vehicle, static person, distractor, reflection
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # and non-motor vehicle


class _SequenceInfo(BaseModel):
    imdir: str = "img1"
    framerate: float = Field(default=25.0, gt=0)
    seqlength: int | None = Field(default=None, gt=0, le=MAX_FRAMES)
    imwidth: int | None = Field(default=None, gt=0)
    imheight: int | None = Field(default=None, gt=0)


def find(folders: list[Path]) -> Layout:
    layout = Layout("motchallenge", ("pedestrian",), "coco")
    for folder in folders:
        if (folder / "gt" / "gt.txt").is_file():
            parent = folder.parent.name.lower()
            split = parent if parent in ("train", "val", "test") or folder.parent in folders[1:] else "all"
            layout.add(split, folder.name, folder, partial(_read, folder))
    return layout


def _read(folder: Path) -> Video:
    info = _read_info(folder / "seqinfo.ini")
    images = ImageFolder(folder / info.imdir, 1)
    size = (info.imwidth, info.imheight) if info.imwidth and info.imheight else images.size()
    if size is None:
        raise BadInput(f"{folder}: has no images, and no seqinfo.ini that gives imWidth and imHeight")
    _refuse_other_classes(folder / "gt" / "labels.txt")

    table = read_number_table(folder / "gt" / "gt.txt", _COLUMNS)
    frames, tracks = table.frames_from_one(), table.whole_numbers("id")
    last = info.seqlength or MAX_FRAMES
    table.refuse(frames >= last, f"the video ends at frame {last}")
    xyxy = table.xywh_boxes() - 1  # pixels count from 1 too

    # From MOT16 on, a row ends with flag, class and visibility. In MOT15 it ends with flag, x, y and z.
    values, width = table.values, table.values.shape[1]
    flagged = values[:, 6] != 0 if width > 6 else np.ones(len(values), bool)
    kinds = np.abs(values[:, 7]) if width in (8, 9) else np.full(len(values), _PEDESTRIAN)  # -1 is unset
    scored = flagged & (kinds == _PEDESTRIAN)
    excuses = np.isin(kinds, _MOT20_DISTRACTORS if folder.name.startswith("MOT20") else _DISTRACTORS)
    labels, unscored = (
        BoxTable.of_labels(frames[rows], xyxy[rows], excuses[rows].astype(np.int64), tracks[rows])
        for rows in (scored, ~scored)
    )
    length = info.seqlength or max(images.length, int(frames.max(initial=0)) + 1)
    return Video(folder.name, length, *size, info.framerate, labels, images, unscored=unscored)


def _read_info(path: Path) -> _SequenceInfo:
    parser = configparser.ConfigParser(interpolation=None)
    with blamed_on(path):
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as error:
            raise BadInput(str(error)) from error
        return _SequenceInfo.model_validate(
            {key: value for section in parser.values() for key, value in section.items()}
        )


def _refuse_other_classes(path: Path) -> None:
    """Labelling tools export this layout with their own classes, which must not pass for pedestrians."""
    names = path.read_text(encoding="utf-8-sig", errors="replace").lower().split() if path.is_file() else []
    if names and names[0] not in ("pedestrian", "person"):
        raise BadInput(f"{path}: class 1 is '{names[0]}', but only MOTChallenge's own classes can be read")
