"""What one config scored and cost on one data set. Kept in the run's folder, since scoring is the slow part."""

import contextlib
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from vodbench.arrays import Floats, Ints
from vodbench.box_table import BoxTable
from vodbench.digests import code_digest, digest
from vodbench.files import write_atomically
from vodbench.footage import Protocol
from vodbench.metrics.bootstrap import resampled_aps
from vodbench.metrics.judging import Judged
from vodbench.metrics.measures import Measures, Timeline, measure_run
from vodbench.metrics.protocols import scores_of
from vodbench.store import run_paths
from vodbench.store.manifest import ConfigRecord
from vodbench.store.run_reader import StoredRun
from vodbench.store.tables import coded

_COLUMNS = "frame source macs macs_complete ms ms_complete stage_ms newest_frame_read hardware precision".split()  # noqa: SIM905


class Measurements(BaseModel):
    inputs: str  # a hash of all that they were computed from
    videos: int
    missing_videos: int
    labelled_classes: list[str]
    frames: int = 0
    ap: float | None = None
    resampled: list[float] = []  # the AP in each round of the bootstrap
    per_class: dict[str, float | None] = {}
    subsets: dict[str, float | None] = {}
    measures: Measures = Measures()
    gmacs: float | None = None
    macs_complete: bool = False
    ms: float | None = None
    ms_p95: float | None = None
    stage_ms: dict[str, float] = {}  # means per frame
    ms_by_hardware: dict[str, float] = {}  # with the precision; more than one if the videos differ
    untimed_share: float = 0.0  # of frames that use a detector whose time is unknown
    lookahead: int | None = None
    frames_by_source: dict[str, int] = {}


def measurements(run: StoredRun, record: ConfigRecord, protocol: Protocol, keep: bool) -> Measurements:
    """With `keep`, new ones are stored in the run's folder."""
    labels_digest = run.dataset_record(record.dataset).labels_digest
    inputs = digest(run.committed(record), labels_digest, code_digest(__name__))
    file = run.path / run_paths.SCORES / run_paths.config_folder(record.dataset, record.config) / f"{protocol}.json"
    with contextlib.suppress(OSError, ValidationError):
        if (stored := Measurements.model_validate_json(file.read_bytes())).inputs == inputs:
            return stored
    measured = _measure(run, record, protocol, inputs)
    if keep:
        write_atomically(file, measured.model_dump_json().encode())
    return measured


def _measure(run: StoredRun, record: ConfigRecord, protocol: Protocol, inputs: str) -> Measurements:
    whole, by_video = run.dataset(record.dataset), run.frames(record, _COLUMNS)
    dataset = replace(whole, videos=tuple(video for video in whole.videos if video.name in by_video))
    found = Measurements(
        inputs=inputs,
        videos=len(dataset.videos),
        missing_videos=len(whole.videos) - len(dataset.videos),
        labelled_classes=whole.labelled_classes(),
    )
    if not dataset.videos:
        return found
    frames = pa.concat_tables(by_video[video.name] for video in dataset.videos).combine_chunks()
    found = found.model_copy(update=costs_of(frames))
    sources, names = coded(frames["source"])
    found.frames_by_source = dict(zip(names, np.bincount(sources).tolist(), strict=True))

    boxes = dict.fromkeys(by_video, BoxTable.empty()) | run.detections(record)
    judged, timed = Judged.of(dataset, boxes, protocol), found.ms is not None and not found.untimed_share
    may_skip = record.method == "per_frame" and "rescore" not in record.settings
    ms = frames["ms"].to_numpy() if timed else None
    timeline = Timeline(sources, names, frames["newest_frame_read"].to_numpy(), ms, may_skip)
    found.resampled, found.measures = resampled_aps(judged), measure_run(judged, dataset, boxes, timeline)
    return found.model_copy(update=asdict(scores_of(judged)))


def costs_of(frames: pa.Table) -> dict[str, object]:
    ms, untimed = frames["ms"].to_numpy(), 1 - frames["ms_complete"].to_numpy().mean()
    if untimed:  # a method that looks ahead may pay for several key frames in one result
        untimed = max(untimed, pc.equal(frames["source"], "key").to_numpy().mean())
    setups, names = coded(
        pc.binary_join_element_wise(frames["hardware"], frames["precision"], ", ", null_handling="skip")
    )
    costs: dict[str, object] = {
        "frames": len(frames),
        "gmacs": None if frames["macs"].null_count else frames["macs"].to_numpy().mean() / 1e9,
        "macs_complete": bool(frames["macs_complete"].to_numpy().all()),
        "ms_by_hardware": _sums(names, setups, ms / np.bincount(setups)[setups]),
        "untimed_share": untimed,
        "lookahead": int((frames["newest_frame_read"].to_numpy() - frames["frame"].to_numpy()).max()),
    }
    if len(names) > 1:  # a mix is no machine's time
        return costs
    entries = frames["stage_ms"].combine_chunks()
    stages, stage_names = coded(pa.chunked_array([entries.keys]))
    stage_ms = _sums(stage_names, stages, entries.items.to_numpy() / len(frames))
    return costs | {"ms": ms.mean(), "ms_p95": np.percentile(ms, 95), "stage_ms": stage_ms}


def _sums(names: list[str], codes: Ints, values: Floats) -> dict[str, float]:
    return dict(sorted(zip(names, np.bincount(codes, values).tolist(), strict=True)))
