"""ImageNet-VID's list that numbers the frames of all videos: lines of `VIDEO/FRAME INDEX`."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

import numpy as np

from vodbench.arrays import Ints
from vodbench.errors import BadInput
from vodbench.files import read_text
from vodbench.footage import MAX_FRAMES
from vodbench.paths import AnyPath

NO_ID = np.iinfo(np.int64).min

_LINE = re.compile(r"^(?:\S*[/\\])?([^/\\\s]+)[/\\](\d{1,9})[ \t]+(\d{1,15})", re.MULTILINE)


def read_frame_list(path: AnyPath) -> dict[str, Ints]:
    """Each video's frames' indices, with NO_ID for a frame that is not listed."""
    by_video: dict[str, dict[int, int]] = {}
    rows = _LINE.findall(read_text(path))
    for video, frame, index in rows:
        by_video.setdefault(video, {})[int(frame)] = int(index)
    distinct = {index for frames in by_video.values() for index in frames.values()}
    if not rows or len(distinct) < len(rows) or max(map(max, by_video.values())) >= MAX_FRAMES:
        raise BadInput(f"{path}: expected lines 'SNIPPET/FRAME INDEX', each with its own index")
    ids = {unquote(video): np.full(max(frames) + 1, NO_ID) for video, frames in by_video.items()}
    for found, frames in zip(ids.values(), by_video.values(), strict=True):
        found[list(frames)] = list(frames.values())
    return ids


def frame_list_text(ids: Mapping[str, Ints]) -> str:
    lines = (f"{quote(name, safe='')}/{k:06d} {index}\n" for name in ids for k, index in enumerate(ids[name].tolist()))
    return "".join(lines)
