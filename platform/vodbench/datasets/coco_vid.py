"""CocoVID: COCO's JSON, with `videos`. Without them, each folder of its images is one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, NotRequired

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from vodbench.arrays import Ints
from vodbench.box_table import BoxTable
from vodbench.boxes import xywh_to_xyxy
from vodbench.datasets.layout import NOMINAL_FPS, Layout, Split, Tree, split_named_in
from vodbench.datasets.xml import head_of
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.files import read_json
from vodbench.footage import Video
from vodbench.paths import AnyPath
from vodbench.settings import blamed_on
from vodbench.sources import FrameSource
from vodbench.sources.images import ImageFolder, in_natural_order

_Id = Annotated[int, Field(gt=-(2**53), lt=2**53)]
_Side = Annotated[float, Field(ge=0)]


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    id: _Id


class _Category(_Record):
    name: str


class _Video(_Record):
    name: str | None = None
    file_name: str | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = Field(default=None, gt=0)


class _Image(_Record):
    file_name: str = ""
    video_id: _Id | None = None
    frame_id: _Id | None = None
    width: int | None = None
    height: int | None = None

    @property
    def file(self) -> str:
        return str(PurePosixPath(self.file_name.replace("\\", "/")))


class _Annotation(TypedDict):  # a model for each would be slow to build
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, _Side, _Side]
    instance_id: NotRequired[_Id | None]
    track_id: NotRequired[_Id | None]
    iscrowd: NotRequired[bool]
    ignore: NotRequired[bool]


class _File(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    categories: list[_Category]
    images: list[_Image] = Field(min_length=1)
    annotations: list[_Annotation]
    videos: list[_Video] = []


def find(tree: Tree) -> Layout:
    files = [file for file in tree.named(".json") if _holds_labels(file)]
    named = {file: split_named_in(file.stem, *reversed(tree.below_root(file).parts[:-1])) for file in files}
    counts, splits = Counter(named.values()), dict[str, Callable[[], Split]]()
    for file, name in named.items():  # files that do not tell their splits apart are chosen by their own names
        splits[name if counts[name] == 1 else str(tree.below_root(file).with_suffix(""))] = partial(_list, file, tree)
    return Layout("cocovid", "coco", splits)


def _holds_labels(file: AnyPath) -> bool:
    if not head_of(file).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{"):
        return False
    content = file.read_bytes().replace(b"\0", b"")
    return b'"images"' in content and b'"categories"' in content


def _list(file: AnyPath, tree: Tree) -> Split:
    given = read_json(file)
    with blamed_on(file):
        content = _File.model_validate(given)
        for kind in ("categories", "images", "videos"):
            _refuse_repeats(f"{kind} have the id", [record.id for record in getattr(content, kind)])
        categories = sorted(content.categories, key=lambda category: category.id)
        _refuse_repeats("categories have the name", [category.name for category in categories])
        videos, class_ids = _videos(content, file.stem), tuple(category.id for category in categories)
        ids = {name: np.array([image.id for image in images]) for name, (_, images) in videos.items()}
        labels, crowds = _boxes(content.annotations, np.concatenate(list(ids.values())).tolist(), class_ids)
    split, start = Split(tuple(category.name for category in categories), class_ids=class_ids, frame_ids=ids.copy), 0
    for name, (record, images) in videos.items():
        own = (boxes.excerpt(start, start + len(images)) for boxes in (labels, crowds))
        split.add(name, file, partial(_read, file, tree, name, record, images, *own))
        start += len(images)
    return split


def _boxes(annotations: list[_Annotation], images: Sequence[int], classes: Sequence[int]) -> tuple[BoxTable, BoxTable]:
    """The labels and the crowds, whose frames index `images`."""
    frames = _places("image_id", [found["image_id"] for found in annotations], images)
    labels = _places("category_id", [found["category_id"] for found in annotations], classes)
    xyxy = xywh_to_xyxy(np.array([found["bbox"] for found in annotations], np.float64).reshape(-1, 4))
    tracks = np.array(list(map(_track, annotations)), np.int64)
    crowd = np.array([found.get("iscrowd") or found.get("ignore", False) for found in annotations], bool)
    scored, crowds = (BoxTable.of_labels(frames[k], xyxy[k], labels[k], tracks[k]) for k in (~crowd, crowd))
    return scored, crowds


def _places(key: str, given: list[int], known: Sequence[int]) -> Ints:
    places = {value: place for place, value in enumerate(known)}
    found = np.array([places.get(value, -1) for value in given], np.int64)
    if (found < 0).any():
        raise BadInput(f"annotations.{found.argmin() + 1}: the file lists no {key} {given[found.argmin()]}")
    return found


def _track(found: _Annotation) -> int:
    track = found.get("track_id") if found.get("instance_id") is None else found["instance_id"]
    return NO_TRACK if track is None else track


def _videos(content: _File, default_name: str) -> dict[str, tuple[_Video, list[_Image]]]:
    """Each with its images in order."""
    records, groups = {video.id: video for video in content.videos}, defaultdict[int | str, list[_Image]](list)
    for number, image in enumerate(content.images, 1):
        if records and image.video_id not in records:
            raise BadInput(f"images.{number}: the file lists no video_id {image.video_id}")
        groups[image.file.rpartition("/")[0] if image.video_id is None else image.video_id].append(image)
    videos = []
    for key, images in groups.items():
        record = records.get(key, _Video(id=0)) if isinstance(key, int) else _Video(id=0)
        name = record.name or record.file_name or str(key) or default_name
        if all(image.frame_id is not None for image in images):
            _refuse_repeats(f"images of {name} have the frame_id", [image.frame_id for image in images])
            images.sort(key=lambda image: image.frame_id or 0)
        else:
            places = {file: place for place, file in enumerate(in_natural_order([image.file for image in images]))}
            images.sort(key=lambda image: places[image.file])
        videos.append((name, (record, images)))
    _refuse_repeats("videos have the name", [name for name, _ in videos])
    return dict(videos)


def _refuse_repeats(what: str, values: Iterable[object]) -> None:
    seen: set[object] = set()
    for value in values:
        if value in seen:
            raise BadInput(f"two {what} {value}")
        seen.add(value)


def _read(
    file: AnyPath, tree: Tree, name: str, record: _Video, images: list[_Image], labels: BoxTable, crowds: BoxTable
) -> Video:
    steps = np.unique(np.diff([image.frame_id or 0 for image in images]))
    step = max(1, int(steps[0])) if len(steps) else 1
    source, fps = _images(file, tree, name, images), record.fps
    if not source.length and len(steps) <= 1 and (video := tree.video_file(name, PurePosixPath(name).name)):
        first = images[0].frame_id or 0
        first -= first == 1 and video.length == len(images)  # all of its frames, counted from 1
        source, fps = video.excerpt(range(first, first + step * len(images), step)), fps or video.fps
    width, height = images[0].width or record.width, images[0].height or record.height
    size = (width, height) if width and height else source.size()
    if size is None:
        raise BadInput(f"{file}: gives no width and height for {name}, and its images are missing")
    if other := next((i for i in images if (i.width or size[0], i.height or size[1]) != size), None):
        raise BadInput(f"{file}: the images of {name} differ in size, as {other.file_name} does, so they are no video")

    return Video(name, len(images), *size, (fps or NOMINAL_FPS) / step, labels, source, crowds=crowds)


def _images(file: AnyPath, tree: Tree, name: str, images: list[_Image]) -> FrameSource:
    """The file does not say where its paths start. The first folder that has them is taken, the nearest first."""
    files = tuple(image.file for image in images)
    if any(path.startswith(("/", "../")) or ":" in path for path in files):  # the labelling machine's own paths
        files = tuple(PurePosixPath(path).name for path in files)
    top, has_folder, _ = files[0].partition("/")
    own = tree.within(PurePosixPath(name).name)  # the same path may be in every video's folder
    if has_folder:
        starts = [*own, file.parent, tree.root, *tree.holding(top)]
    else:
        holders = [folder for folder in own if top in tree.surroundings[folder]] or tree.holding(top)
        starts = [file.parent] if file.parent in holders else _only_one_for(file, holders, tree)
    return ImageFolder(next((start for start in starts if (start / files[0]).is_file()), file.parent), listed=files)


def _only_one_for(file: AnyPath, folders: list[AnyPath], tree: Tree) -> list[AnyPath]:
    """Of several, the one in the label file's split. If that does not decide it, none."""
    if len(folders) > 1:
        folders = [f for f in folders if split_named_in(*tree.below_root(f).parts) == split_named_in(file.stem)]
    return folders if len(folders) == 1 else []
