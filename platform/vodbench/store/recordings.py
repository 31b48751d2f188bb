"""Opens stored detections in any form, and fits them to a data set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from vodbench.box_table import BoxTable
from vodbench.classes import DROPPED, ClassMap
from vodbench.errors import BadInput, listed, unknown
from vodbench.footage import Dataset
from vodbench.recording import Recording
from vodbench.settings import blamed_on
from vodbench.store import run_paths
from vodbench.store.box_rows import NamedBoxes, read_box_rows
from vodbench.store.manifest import ConfigRecord
from vodbench.store.run_reader import StoredRun
from vodbench.store.submissions import read_detrac_submission, read_vid_submission

_COSTS = ["macs", "ms", "stage_ms", "macs_complete", "ms_complete", "hardware", "precision"]


def open_recording(
    path: Path,
    dataset: Dataset,
    config: str | None = None,
    stated_map: Mapping[str, str] | None = None,
    allow_missing: bool = False,
) -> Recording:
    """`path` is a run's folder, or a file or folder of Parquet or of the data set's submission format."""
    if path.name == run_paths.DETECTIONS and (path.parent / run_paths.MANIFEST).is_file():
        path = path.parent
    if (path / run_paths.MANIFEST).is_file():
        with blamed_on(path):
            return _from_run(StoredRun(path), dataset, config, stated_map)
    if config is not None:
        raise BadInput(f"{path}: is not a run's folder, so it has no config '{config}'")
    found = _read_files(path, dataset)
    with blamed_on(path):
        _check_videos(found, dataset, allow_missing)
        class_map = ClassMap.between(found.names, dataset.classes, stated_map)
        if stated_map is None and (class_map.targets == DROPPED).any():
            raise BadInput(unknown("class", found.names[int(class_map.targets.argmin())], dataset.classes))
        # A file does not list the classes that its detector has, and one that it never found is no proof.
        own = list(stated_map or dataset.classes)
        covered = ClassMap.for_model(own, dataset.classes, stated_map).covered(dataset.classes)
    return Recording(_relabel(found, dataset, class_map), covered)


def _read_files(path: Path, dataset: Dataset) -> NamedBoxes:
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    if parquet := [file for file in files if file.suffix.lower() in (".parquet", ".pq") and file.is_file()]:
        return read_box_rows(parquet)
    texts = [file for file in files if ".txt" in map(str.lower, file.suffixes)]
    if dataset.format == "ua-detrac":
        # The toolkit's result folders also hold a file of speeds.
        if sequences := [file for file in texts if "_speed" not in file.name.lower()]:
            return read_detrac_submission(sequences, dataset)
    elif dataset.format == "imagenet-vid" and len(texts) == 1:
        return read_vid_submission(texts[0], dataset)
    text_forms = {"ua-detrac": ", or a .txt file for each sequence", "imagenet-vid": ", or one .txt file"}
    raise BadInput(f"{path}: detections for {dataset.format} must be .parquet{text_forms.get(dataset.format, '')}")


def _check_videos(found: NamedBoxes, dataset: Dataset, allow_missing: bool) -> None:
    videos = {video.name: video for video in dataset.videos}
    for name, boxes in found.by_video.items():
        if name in videos:
            if len(boxes) and boxes.frames[-1] >= videos[name].most_frames:
                raise BadInput(
                    f"has boxes in frame {boxes.frames[-1]} of {name}, counting from 0, "
                    f"but that video has {videos[name].length} frames"
                )
        elif name not in dataset.left_out:
            raise BadInput(f"in {dataset.name} ({dataset.split}): {unknown('video', name, videos)}")
    missing = [name for name, video in videos.items() if name not in found.by_video and len(video.labels)]
    if missing and not allow_missing:
        raise BadInput(
            f"has nothing for {len(missing)} of the {len(videos)} videos: {listed(missing)}. Choose the videos "
            "that it covers (--video, or 'videos'), or state that the detector found nothing in the others "
            "(--allow-missing, or 'allow_missing: true')"
        )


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
    lengths = {video.name: video.length for video in dataset.videos}
    boxes = {name: rows.between(0, lengths[name]) for name, rows in run.detections(record).items() if name in lengths}
    return Recording(
        _relabel(NamedBoxes(boxes, own), dataset, ClassMap.for_model(own, dataset.classes, stated_map)),
        ClassMap.between(record.classes, dataset.classes, stated_map).covered(dataset.classes),
        record.method,
        costs,
        run.manifest.weights_of(record)[0],
        [name for name in record.seen_in_training if name in lengths],
    )


def _choose_config(run: StoredRun, dataset: Dataset, name: str | None) -> ConfigRecord:
    """Data sets are matched by their videos, since a name is only what the user called one."""
    wanted = {video.name for video in dataset.videos}
    sets = [record.name for record in run.manifest.datasets]
    sets = [name for name in sets if wanted & {video.name for video in run.dataset(name).videos}]
    if not sets:
        raise BadInput(f"ran on none of the videos of {dataset.name} ({dataset.split})")
    if len(sets) > 1 and dataset.name not in sets:
        raise BadInput(f"has these videos in several data sets ({listed(sets)}); give the data set one of those names")
    records = {r.config: r for r in run.manifest.configs if r.dataset == (dataset.name if len(sets) > 1 else sets[0])}
    if name is not None:
        if name not in records:
            raise BadInput(unknown("config", name, records))
        return records[name]
    candidates = [record for record in records.values() if record.method == "per_frame"] or list(records.values())
    if len(candidates) > 1:
        raise BadInput(f"has several configs; choose one (--config, or 'config') from: {listed(map(repr, records))}")
    return candidates[0]
