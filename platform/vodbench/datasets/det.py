"""The images of ImageNet-DET that show ImageNet-VID's classes, each as a video of one frame."""

from collections import Counter
from functools import partial

from vodbench.box_table import BoxTable
from vodbench.datasets.layout import NOMINAL_FPS, Layout, Split, Tree
from vodbench.datasets.vid import CLASSES, annotation_folders, label_folders, read_object, read_size
from vodbench.datasets.xml import parse_xml
from vodbench.footage import Video
from vodbench.paths import AnyPath, listing, overlapped
from vodbench.sources.images import ImageFolder

_MOST_PER_CLASS = 2000  # as in the papers that the lattice follows, so that dogs and birds do not swamp the rest


def find(tree: Tree) -> Layout:
    folders = annotation_folders(tree, "DET")
    return Layout(
        "imagenet-det", "vid", {name: partial(_list, f, name) for f in folders for name in listing(f).folders}
    )


def _list(labels: AnyPath, name: str) -> Split:
    split, counts = Split(tuple(CLASSES.values())), Counter[int]()
    for below, files in label_folders(labels, name):
        for video in overlapped(partial(_read, labels, below), files, labels):
            classes = set(video.labels.labels.tolist())
            if any(counts[label] < _MOST_PER_CLASS for label in classes):
                counts.update(classes)
                split.add(video.name, labels / below, partial(_same, video))
    return split


def _read(labels: AnyPath, below: str, name: str) -> Video:
    root = parse_xml(path := labels / below / name, "annotation")
    items = [item for item in root.iterchildren("object") if item.findtext("name") in CLASSES]
    boxes = BoxTable.of_rows([(0, *read_object(item, path, tracked=False)) for item in items])
    images = ImageFolder(labels.parent.parent / "Data" / "DET" / below, listed=(f"{path.stem}.JPEG",))
    return Video(path.stem, 1, *(read_size(path, root) if items else (1, 1)), NOMINAL_FPS, boxes, images)


def _same(video: Video) -> Video:
    return video
