"""ImageNet-VID: one XML file and one JPEG for each frame."""

from collections.abc import Iterator
from functools import partial
from math import inf

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import Layout, Split, Tree
from vodbench.datasets.xml import Element, fault, parse_xml
from vodbench.detections import NO_TRACK
from vodbench.errors import BadInput
from vodbench.footage import Video
from vodbench.frame_list import read_frame_list
from vodbench.paths import AnyPath, RemotePath, listing, overlapped
from vodbench.sources.images import ImageFolder

# In the order of the official class ids, 1 to 30.
CLASSES = {
    "n02691156": "airplane",
    "n02419796": "antelope",
    "n02131653": "bear",
    "n02834778": "bicycle",
    "n01503061": "bird",
    "n02924116": "bus",
    "n02958343": "car",
    "n02402425": "cattle",
    "n02084071": "dog",
    "n02121808": "domestic_cat",
    "n02503517": "elephant",
    "n02118333": "fox",
    "n02510455": "giant_panda",
    "n02342885": "hamster",
    "n02374451": "horse",
    "n02129165": "lion",
    "n01674464": "lizard",
    "n02484322": "monkey",
    "n03790512": "motorcycle",
    "n02324045": "rabbit",
    "n02509815": "red_panda",
    "n02411705": "sheep",
    "n01726692": "snake",
    "n02355227": "squirrel",
    "n02129604": "tiger",
    "n04468005": "train",
    "n01662784": "turtle",
    "n04530566": "watercraft",
    "n02062744": "whale",
    "n02391049": "zebra",
}
_LABELS = {name: label for label, names in enumerate(CLASSES.items()) for name in names}
_NOMINAL_FPS = 30.0  # the labels do not say; the source videos have 25 to 30


def find(tree: Tree) -> Layout:
    splits: dict[str, list[AnyPath]] = {}
    for labels in annotation_folders(tree, "VID"):
        for name in listing(labels).folders:
            splits.setdefault(name, []).append(labels)
    return Layout("imagenet-vid", "vid", {name: partial(_list, name, folders) for name, folders in splits.items()})


def annotation_folders(tree: Tree, task: str) -> list[AnyPath]:
    return [folder for folder in tree.files if (folder.parent.name, folder.name) == ("Annotations", task)]


def _list(name: str, folders: list[AnyPath]) -> Split:
    split = Split(tuple(CLASSES.values()))
    for labels in folders:
        root = labels.parent.parent
        for below, files in label_folders(labels, name):
            read = partial(_read, labels / below, files, root / "Data" / "VID" / below)
            split.add((labels / below).name, labels / below, read)
        if (frame_list := root / "ImageSets" / "VID" / f"{name}.txt").is_file():
            split.frame_ids = partial(read_frame_list, frame_list)
    return split


def label_folders(labels: AnyPath, below: str) -> Iterator[tuple[str, list[str]]]:
    """The paths from `labels` of the folders that hold XML, with those files. Train has them in batches."""
    folders, files = listing(labels / below)
    if files := [name for name in files if name[-4:].lower() == ".xml"]:
        yield below, files
    else:
        for found in overlapped(lambda name: list(label_folders(labels, f"{below}/{name}")), folders, labels):
            yield from found


def _read(folder: AnyPath, names: list[str], images: AnyPath) -> Video:
    paths = [
        folder / name if isinstance(folder, RemotePath) else f"{folder}/{name}" for name in _in_order(folder, names)
    ]
    rows = []
    for frame, (path, root) in enumerate(zip(paths, overlapped(_parse, paths, folder), strict=True)):
        for item in root.iterchildren("object"):
            rows.append((frame, *read_object(item, path)))
    size = read_size(paths[0], _parse(paths[0]))
    return Video(folder.name, len(paths), *size, _NOMINAL_FPS, BoxTable.of_rows(rows), ImageFolder(images, 0))


_parse = partial(parse_xml, root_tag="annotation")


def _in_order(folder: AnyPath, names: list[str]) -> list[str]:
    try:
        by_frame = {int(name[:-4]): name for name in names}
        return [by_frame[frame] for frame in range(len(names))]
    except ValueError as error:
        odd = next(name for name in names if not name[:-4].isdecimal())
        raise BadInput(f"{folder / odd}: a label file must be named by its frame number") from error
    except KeyError as error:
        raise BadInput(f"{folder}: the labels of frame {error} are missing") from error


def read_object(item: Element, path: AnyPath | str, tracked: bool = True) -> tuple[float, ...]:
    """Its label, track and corners."""
    field = {child.tag: child.text for child in item.iter()}
    try:
        name, track = (field["name"] or "").strip().lower(), int(field["trackid"]) if tracked else NO_TRACK
        x1, y1, x2, y2 = (float(field["xmin"]), float(field["ymin"]), float(field["xmax"]), float(field["ymax"]))
    except KeyError as error:
        raise fault(path, item, f"has no <{error.args[0]}>") from error
    except (TypeError, ValueError) as error:
        raise fault(path, item, f"holds a value that is not a number ({error})") from error
    if name not in _LABELS:
        raise fault(path, item, f"'{name}' is not one of ImageNet-VID's 30 classes")
    if not (-inf < x1 <= x2 < inf and -inf < y1 <= y2 < inf):
        raise fault(path, item, f"({x1}, {y1}) to ({x2}, {y2}) is not a box")
    return _LABELS[name], track, x1, y1, x2, y2


def read_size(path: AnyPath | str, root: Element) -> tuple[int, int]:
    try:
        return int(root.findtext("size/width")), int(root.findtext("size/height"))
    except (TypeError, ValueError) as error:
        raise fault(path, root, "has no <size> with a whole <width> and <height>") from error
