"""MOTChallenge: a folder for each sequence, with img1/, gt/gt.txt and seqinfo.ini."""

import configparser
from functools import partial

import numpy as np
from pydantic import BaseModel, Field

from vodbench.box_table import BoxTable
from vodbench.classes import plain
from vodbench.datasets.layout import NOMINAL_FPS, Layout, Split, Tree, read_names
from vodbench.errors import BadInput
from vodbench.files import read_text
from vodbench.footage import MAX_FRAMES, Video
from vodbench.number_table import read_number_table
from vodbench.paths import AnyPath, listing
from vodbench.settings import blamed_on
from vodbench.sources import FrameSource
from vodbench.sources.images import ImageFolder
from vodbench.sources.video_file import VideoFile, is_video_file

_COLUMNS = ("frame", "id", "left", "top", "width", "height")
_PEDESTRIAN = 1
_OFFICIAL_IDS = range(1, 14)
_DISTRACTORS = (2, 7, 8, 12)  # person on vehicle, static person, distractor, reflection
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # and non-motor vehicle


class _SequenceInfo(BaseModel):
    imdir: str = "img1"
    framerate: float | None = Field(default=None, gt=0)
    seqlength: int | None = Field(default=None, gt=0, le=MAX_FRAMES)
    imwidth: int | None = Field(default=None, gt=0)
    imheight: int | None = Field(default=None, gt=0)


def find(tree: Tree) -> Layout:
    splits: dict[str, list[AnyPath]] = {}
    for labels in tree.named("gt.txt"):
        if (labels.parent.name.lower(), labels.name.lower()) == ("gt", "gt.txt"):
            above = labels.parent.parent.parent
            named = above.name.lower() in ("train", "val", "test") or (above in tree.files and above != tree.root)
            splits.setdefault(above.name.lower() if named else "all", []).append(labels)
    return Layout("motchallenge", "coco", {name: partial(_list, files) for name, files in splits.items()})


def _list(files: list[AnyPath]) -> Split:
    own = {file: _own_classes(file.with_name("labels.txt")) for file in files}
    split = Split(tuple(dict.fromkeys(name for names in own.values() for name in names or ("pedestrian",))))
    for file, names in own.items():
        labels = [split.classes.index(name) for name in names or ("pedestrian",)]
        split.add(file.parent.parent.name, file.parent.parent, partial(_read, file, labels, official=not names))
    return split


def _read(file: AnyPath, class_labels: list[int], official: bool) -> Video:
    folder = file.parent.parent
    info = _read_info(folder / "seqinfo.ini")
    images = _images(folder, info)
    size = (info.imwidth, info.imheight) if info.imwidth and info.imheight else images.size()
    if size is None:
        raise BadInput(f"{folder}: has no images, and no seqinfo.ini that gives imWidth and imHeight")

    table = read_number_table(file, _COLUMNS)
    frames, tracks = table.frames_from(1), table.whole_numbers("id")
    last = info.seqlength or images.length or MAX_FRAMES
    table.refuse(frames >= last, f"the video ends at frame {last}")
    xyxy = table.corners() - 1  # pixels count from 1 too

    # From MOT16 on, a row ends with flag, class and visibility. In MOT15 it ends with flag, x, y and z.
    values, width = table.values, table.values.shape[1]
    flagged = values[:, 6] != 0 if width > 6 else np.ones(len(values), bool)
    kinds = np.abs(values[:, 7]) if width in (8, 9) else np.full(len(values), _PEDESTRIAN)  # -1 is unset
    known = np.isin(kinds, np.arange(len(class_labels)) + 1)
    if official:
        table.refuse(
            ~np.isin(kinds, _OFFICIAL_IDS), "MOTChallenge's classes run from 1 to 13; name others in labels.txt"
        )
    else:
        table.refuse(~known, f"labels.txt has classes 1 to {len(class_labels)}")
    scored, distractors = flagged & known, _MOT20_DISTRACTORS if folder.name.startswith("MOT20") else _DISTRACTORS
    excuses = (np.isin(kinds, distractors) & official).astype(np.int64)
    classes = np.array(class_labels)[kinds[scored].astype(np.int64) - 1]
    labels = BoxTable.of_labels(frames[scored], xyxy[scored], classes, tracks[scored])
    unscored = BoxTable.of_labels(frames[~scored], xyxy[~scored], excuses[~scored], tracks[~scored])
    length = info.seqlength or images.length or int(frames.max(initial=0)) + 1
    fps = info.framerate or (images.fps if isinstance(images, VideoFile) else NOMINAL_FPS)
    return Video(folder.name, length, *size, fps, labels, images, unscored=unscored)


def _images(folder: AnyPath, info: _SequenceInfo) -> FrameSource:
    """The sequence's folder may hold one video file instead."""
    images, videos = ImageFolder(folder / info.imdir, 1), list(filter(is_video_file, listing(folder).files))
    return VideoFile.open(folder / videos[0]) if len(videos) == 1 and not images.names else images


def _read_info(path: AnyPath) -> _SequenceInfo:
    parser, text = configparser.ConfigParser(interpolation=None), read_text(path) if path.is_file() else ""
    with blamed_on(path):
        try:
            parser.read_string(text, path.name)
        except configparser.Error as error:
            raise BadInput(str(error)) from error
        return _SequenceInfo.model_validate(
            {key: value for section in parser.values() for key, value in section.items()}
        )


def _own_classes(path: AnyPath) -> list[str]:
    """Labelling tools export this layout with a list of their own classes. MOTChallenge's own give none."""
    names = read_names(path) if path.is_file() else []
    start = [plain(name) for name in names[:2]]
    return [] if start in (["person"], ["pedestrian"], ["pedestrian", "person_on_vehicle"]) else names
