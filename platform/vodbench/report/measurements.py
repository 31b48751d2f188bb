"""What one config scored and cost on one data set. Kept in the run's folder, since scoring is the slow part."""

import contextlib
from dataclasses import asdict, replace

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from vodbench.box_table import BoxTable
from vodbench.digests import code_digest, digest
from vodbench.files import write_atomically
from vodbench.footage import Protocol
from vodbench.store import run_paths
from vodbench.store.manifest import ConfigRecord
from vodbench.store.run_reader import StoredRun

_COLUMNS = ["frame", "macs", "macs_complete", "ms", "ms_complete", "newest_frame_read", "hardware", "precision"]


class Measurements(BaseModel):
    inputs: str  # a hash of all that they were computed from
    videos: int
    missing_videos: int
    labelled_classes: list[str]
    frames: int = 0
    ap: float | None = None
    per_class: dict[str, float | None] = {}
    subsets: dict[str, float | None] = {}
    gmacs: float | None = None
    macs_complete: bool = False
    ms: float | None = None
    untimed_share: float = 0.0  # of frames that use a detector whose time is unknown
    lookahead: int | None = None
    hardware: list[str] = []  # with the precision; more than one if the videos differ


def measurements(run: StoredRun, record: ConfigRecord, protocol: Protocol, keep: bool) -> Measurements:
    """With `keep`, new ones are stored in the run's folder."""
    names = [file.name for file in run.committed(record)]
    inputs = digest(names, run.dataset_record(record.dataset).labels_digest, code_digest(__name__))
    file = run.path / run_paths.SCORES / run_paths.config_folder(record.dataset, record.config) / f"{protocol}.json"
    with contextlib.suppress(OSError, ValidationError):
        if (stored := Measurements.model_validate_json(file.read_bytes())).inputs == inputs:
            return stored
    measured = _measure(run, record, protocol, inputs)
    if keep:
        write_atomically(file, measured.model_dump_json().encode())
    return measured


def _measure(run: StoredRun, record: ConfigRecord, protocol: Protocol, inputs: str) -> Measurements:
    from vodbench.metrics.protocols import score_detections  # stored scores do without its imports

    dataset, by_video = run.dataset(record.dataset), run.frames(record, _COLUMNS)
    finished = tuple(video for video in dataset.videos if video.name in by_video)
    coverage = Measurements(
        inputs=inputs,
        videos=len(finished),
        missing_videos=len(dataset.videos) - len(finished),
        labelled_classes=dataset.labelled_classes(),
    )
    if not finished:
        return coverage
    boxes = dict.fromkeys(by_video, BoxTable.empty()) | run.detections(record)
    scores = score_detections(replace(dataset, videos=finished), boxes, protocol)
    return coverage.model_copy(update=asdict(scores) | _costs(pa.concat_tables(by_video.values())))


def _costs(frames: pa.Table) -> dict[str, object]:
    setups = pc.binary_join_element_wise(frames["hardware"], frames["precision"], ", ", null_handling="skip")
    hardware = sorted(setups.unique().to_pylist())
    return {
        "frames": len(frames),
        "gmacs": None if frames["macs"].null_count else frames["macs"].to_numpy().mean() / 1e9,
        "macs_complete": bool(frames["macs_complete"].to_numpy().all()),
        "ms": frames["ms"].to_numpy().mean() if len(hardware) == 1 else None,  # a mix is no machine's time
        "untimed_share": 1 - frames["ms_complete"].to_numpy().mean(),
        "lookahead": int((frames["newest_frame_read"].to_numpy() - frames["frame"].to_numpy()).max()),
        "hardware": hardware,
    }
