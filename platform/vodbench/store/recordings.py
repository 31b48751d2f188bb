"""Opens stored detections in any form, and fits them to a data set."""

import re
from collections.abc import Mapping
from dataclasses import replace

from vodbench.box_table import BoxTable
from vodbench.classes import DROPPED, ClassMap, own_names
from vodbench.errors import BadInput, listed, unknown
from vodbench.files import open_text, plain_suffix
from vodbench.footage import Dataset, Video
from vodbench.paths import AnyPath, files_under
from vodbench.recording import Recording
from vodbench.settings import blamed_on
from vodbench.store import run_paths
from vodbench.store.box_rows import NamedBoxes, joined, read_box_rows
from vodbench.store.coco_results import read_coco_results
from vodbench.store.manifest import ConfigRecord
from vodbench.store.run_reader import StoredRun
from vodbench.store.text_results import read_text_results

# What lies among results: hidden files, the UA-DETRAC toolkit's speeds, MOTChallenge's labels, and notes.
_NOT_RESULTS = re.compile(r"(^|/)(\.|__MACOSX/|gt/|(readme|classes|labels)\.txt$)|_speed\.txt$", re.IGNORECASE)
_COSTS = ["macs", "ms", "stage_ms", "macs_complete", "ms_complete", "hardware", "precision"]


def open_recording(
    path: AnyPath,
    dataset: Dataset,
    config: str | None = None,
    stated_map: Mapping[str, str] | None = None,
    allow_missing: bool = False,
) -> Recording:
    """`path` is a run's folder, or a file or a folder of files in any of the forms."""
    if path.name == run_paths.DETECTIONS and (path.parent / run_paths.MANIFEST).is_file():
        path = path.parent
    if (path / run_paths.MANIFEST).is_file():
        run = StoredRun(path)
        with blamed_on(path):
            return _from_run(run, dataset, config, stated_map)
    if config is not None:
        raise BadInput(f"{path}: is not a run's folder, so it has no config '{config}'")
    found = _read_files(path, replace(dataset, classes=dataset.all_classes or dataset.classes))
    dataset = replace(dataset, classes=dataset.classes or own_names(found.names, stated_map))
    class_map = ClassMap.between(found.names, dataset.classes, stated_map)
    strangers = ClassMap.between(found.names, dataset.all_classes or dataset.classes).targets == DROPPED
    if stated_map is None and dataset.origin != "unlabelled" and strangers.any():
        cause = unknown("class", found.names[label := int(strangers.argmax())], dataset.classes)
        raise BadInput(found.blame(label, cause) if found.blame else f"{path}: {cause}")
    with blamed_on(path):
        _check_videos(found, dataset, allow_missing)
        # A file does not list the classes that its detector has, and one that it never found is no proof.
        own = list(stated_map or dataset.classes)
        covered = ClassMap.for_model(own, dataset.classes, stated_map).covered(dataset.classes)
    return Recording(_relabel(found, dataset, class_map), covered)


def _read_files(path: AnyPath, dataset: Dataset) -> NamedBoxes:
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    files = [path]
    if path.is_dir():
        files = [path / name for name in files_under(path) if not _NOT_RESULTS.search(name)]
    if parquet := [file for file in files if file.suffix.lower() in (".parquet", ".pq")]:
        return read_box_rows(parquet)
    if texts := [file for file in files if plain_suffix(file.name) in (".txt", ".csv", ".tsv")]:
        return read_text_results(texts, dataset)
    if lists := [file for file in files if plain_suffix(file.name) == ".json"]:
        return joined({file: read_coco_results(file, dataset) for file in lists})
    if path.is_dir():
        raise BadInput(f"{path}: holds no detections, which are .parquet, .txt, .csv or .json")
    # An export may have been given any name.
    with open_text(path) as file:
        is_json = file.read(1) == "["
    return read_coco_results(path, dataset) if is_json else read_text_results([path], dataset)


def _check_videos(found: NamedBoxes, dataset: Dataset, allow_missing: bool) -> None:
    videos = dataset.by_name
    for name, boxes in found.by_video.items():
        boxes.refuse_crowded(name)
        if name in videos:
            if len(boxes) and boxes.frames[-1] >= videos[name].most_frames:
                raise BadInput(
                    f"has boxes in frame {boxes.frames[-1]} of {name}, counting from 0, "
                    f"but that video has {videos[name].length} frames"
                )
        elif name not in dataset.left_out:
            raise BadInput(f"in {dataset.name} ({dataset.split}): {unknown('video', name, videos)}")
    missing = [name for name, video in videos.items() if name not in found.by_video and _expects_boxes(video)]
    if missing and not allow_missing:
        raise BadInput(
            f"has nothing for {len(missing)} of the {len(videos)} videos: {listed(missing)}. Choose the videos "
            "that it covers (--video, or 'videos'), or state that the detector found nothing in the others "
            "(--allow-missing, or 'allow_missing: true')"
        )


def _expects_boxes(video: Video) -> bool:
    return len(video.labels) > 0 or video.origin == "unlabelled"


def _relabel(found: NamedBoxes, dataset: Dataset, class_map: ClassMap) -> dict[str, BoxTable]:
    relabelled = {}
    for video in dataset.videos:
        boxes = found.by_video.get(video.name) or BoxTable.empty()
        if class_map.merged and len(boxes):
            boxes = BoxTable.of_frames([class_map.apply(boxes.in_frame(f)) for f in range(boxes.frames[-1] + 1)])
        else:
            boxes = replace(boxes, labels=class_map.targets[boxes.labels])
            if (boxes.labels == DROPPED).any():
                boxes = boxes[boxes.labels != DROPPED]
        relabelled[video.name] = boxes
    return relabelled


def _from_run(run: StoredRun, dataset: Dataset, config: str | None, stated_map: Mapping[str, str] | None) -> Recording:
    record = _choose_config(run, dataset, config)
    costs = run.frames(record, _COSTS)
    for video in dataset.videos:
        if (ran := len(costs.get(video.name, ()))) < video.length:
            raise BadInput(f"'{record.config}' ran on {ran} of the {video.length} frames of {video.name}")
    own = run.dataset_record(record.dataset).classes
    dataset = replace(dataset, classes=dataset.classes or own_names(own, stated_map))
    lengths = {video.name: video.length for video in dataset.videos}
    boxes = {name: rows.between(0, lengths[name]) for name, rows in run.detections(record).items() if name in lengths}
    return Recording(
        _relabel(NamedBoxes(boxes, own), dataset, ClassMap.for_model(own, dataset.classes, stated_map)),
        ClassMap.between(record.classes, dataset.classes, stated_map).covered(dataset.classes),
        f"{record.method} with rescoring" if "rescore" in record.settings else record.method,
        costs,
        run.manifest.weights_of(record)[0],
        [name for name in record.seen_in_training if name in lengths],
    )


def _choose_config(run: StoredRun, dataset: Dataset, name: str | None) -> ConfigRecord:
    """Data sets are matched by their videos, since a name is only what the user called one."""
    sets = [record.name for record in run.manifest.datasets]
    sets = [name for name in sets if dataset.by_name.keys() & run.dataset(name).by_name]
    if not sets:
        raise BadInput(f"ran on none of the videos of {dataset.name} ({dataset.split})")
    if len(sets) > 1 and dataset.name not in sets:
        raise BadInput(f"has these videos in several data sets ({listed(sets)}); give the data set one of those names")
    return run.config(name, dataset.name if len(sets) > 1 else sets[0])
