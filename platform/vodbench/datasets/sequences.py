"""Footage without labels: video files, and folders of images."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from vodbench.datasets.layout import Layout, Split, Tree, unlabelled_video
from vodbench.footage import Video
from vodbench.paths import AnyPath
from vodbench.sources.images import ImageFolder, in_natural_order, is_image
from vodbench.sources.video_file import VideoFile, is_video_file

VIDEO_FILES, IMAGE_FOLDERS = "video-files", "image-folders"


def find(tree: Tree) -> Layout:
    """Beside video files, a lone image is taken for a thumbnail."""
    split = Split(())
    files = [folder / name for folder, names in tree.files.items() for name in filter(is_video_file, names)]
    stems = [str(tree.below_root(file).with_suffix("")) for file in files]
    counts = Counter(stems)
    for file, stem in zip(files, stems, strict=True):
        name = stem if counts[stem] == 1 else str(tree.below_root(file))
        split.add(name, file, partial(_read, name, file, None))
    for folder, names in tree.files.items():
        for prefix, images in image_sequences(names).items():
            if len(images) > 1 or not files:
                name = sequence_name(tree.below_root(folder), prefix, tree.root.name)
                split.add(name, folder, partial(_read, name, folder, images))
    return Layout.of(VIDEO_FILES if files else IMAGE_FOLDERS, "coco", {"all": split} if split.readers else {})


def frame_number(name: str) -> tuple[str, int | None]:
    """What stands before the last number in a file's name, and that number. Roboflow's suffix is passed over."""
    stem = re.sub(r"_(jpe?g|png)\.rf\.\w+$", "", name.rpartition(".")[0], flags=re.IGNORECASE)
    match = re.fullmatch(r"(.*?)[-_ .(]*(?:img|frame)?[-_ ]?([0-9]{1,18})\)?", stem, re.IGNORECASE)
    return (match[1], int(match[2])) if match else (stem, None)


def image_sequences(names: Sequence[str]) -> dict[str, list[str]]:
    """A folder's images in order. Names such as a_1, a_2, b_1, b_2 are several videos, by their prefixes."""
    images, groups = in_natural_order(list(filter(is_image, names))), defaultdict[str, list[str]](list)
    for name in images:
        groups[frame_number(name)[0]].append(name)
    numbers = [frame_number(name)[1] for name in images]
    restarts = None not in numbers and len(groups) > 1 and 2 * len(groups) <= len(images)
    timestamps = all(re.fullmatch(r"\D*\d{4}[-_]?\d\d[-_]?\d\d.*", prefix) for prefix in groups)
    if restarts and not timestamps:
        return dict(groups)
    return {"": images} if images else {}


def sequence_name(folder: PurePath, prefix: str, default: str) -> str:
    return str(folder / prefix) if folder.parts or prefix else default


def _read(name: str, path: AnyPath, images: list[str] | None) -> Video:
    source = VideoFile.open(path) if images is None else ImageFolder(path, listed=tuple(images))
    return replace(unlabelled_video(name, source), origin="unlabelled")
