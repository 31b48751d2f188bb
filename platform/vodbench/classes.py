"""Matches a detector's classes to a data set's, by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vodbench.arrays import Ints
from vodbench.boxes import nms
from vodbench.detections import Detections
from vodbench.errors import BadInput, listed, unknown

DROPPED = -1

# A data set's class, and the names under which detectors know it.
BUILT_IN = {
    "vehicle": ("car", "bus", "truck", "van"),
    "pedestrian": ("person",),
    "airplane": ("aeroplane",),
    "cattle": ("cow",),
    "domestic_cat": ("cat",),
    "motorcycle": ("motorbike",),
    "watercraft": ("boat",),
}


def plain(name: str) -> str:
    return "_".join(name.casefold().split())


def own_names(own: Sequence[str] | None, stated: Mapping[str, str] | None) -> tuple[str, ...]:
    """The classes that a detector gives to footage without labels."""
    names = stated.values() if stated else own or ["object"]
    return tuple({plain(name): name for name in names if name != "N/A"}.values())


@dataclass(frozen=True, eq=False)
class ClassMap:
    targets: Ints  # for each of the detector's classes, the data set's class or DROPPED

    @classmethod
    def between(cls, own: Sequence[str], dataset: Sequence[str], stated: Mapping[str, str] | None = None) -> "ClassMap":
        """`stated` replaces the built-in map. Its entries for classes of other data sets are passed over."""
        index = {plain(name): label for label, name in enumerate(dataset)}
        if stated is None:
            aliases = {alias: index[name] for name in BUILT_IN if name in index for alias in BUILT_IN[name]}
            lookup = aliases | index
        else:
            lookup = {plain(source): index[plain(to)] for source, to in stated.items() if plain(to) in index}
        return cls(np.array([lookup.get(plain(name), DROPPED) for name in own], np.int64))

    @classmethod
    def for_model(
        cls, own: Sequence[str] | None, dataset: Sequence[str], stated: Mapping[str, str] | None = None
    ) -> "ClassMap":
        """As `between`, but a map that misses is a fault. `own` is None for one class without a name."""
        if own is None and len(dataset) > 1:
            raise BadInput("its weights do not name their one class; give it as 'class_names: [NAME]'")
        own = own or dataset
        for source in stated or ():
            if plain(source) not in map(plain, own):
                raise BadInput(f"classes: {unknown('class of the detector', source, own)}")
        class_map = cls.between(own, dataset, stated)
        if not len(class_map.wanted):
            raise BadInput(
                f"none of its classes ({listed(stated or own)}) maps to one of the data set's "
                f"({listed(dataset)}); give a map such as 'classes: {{{own[0]}: {dataset[0]}}}'"
            )
        return class_map

    @cached_property
    def wanted(self) -> Ints:
        """The detector's classes that the data set has."""
        return np.flatnonzero(self.targets != DROPPED)

    @cached_property
    def merged(self) -> list[int]:
        """The data set's classes that several of the detector's map to."""
        return [label for label, count in Counter(self.targets[self.wanted].tolist()).items() if count > 1]

    def covered(self, dataset: Sequence[str]) -> list[str]:
        return [dataset[label] for label in np.unique(self.targets[self.wanted])]

    def apply(self, boxes: Detections) -> Detections:
        """Relabels one frame's boxes. A car and a truck on the same spot become one vehicle."""
        boxes = replace(boxes, labels=self.targets[boxes.labels])
        boxes = boxes[boxes.labels != DROPPED]
        if not (merged := self.merged):
            return boxes
        own_group = DROPPED - np.arange(len(boxes))  # a group of one suppresses nothing
        groups = np.where(np.isin(boxes.labels, merged), boxes.labels, own_group)
        return boxes[np.sort(nms(boxes.xyxy, boxes.scores, groups))]
