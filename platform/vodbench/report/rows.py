"""One row of a leaderboard."""

from typing import Any, Self

from pydantic import BaseModel, Field

from vodbench.errors import listed
from vodbench.footage import Origin, Protocol
from vodbench.metrics.bootstrap import interval
from vodbench.report.measurements import Measurements, measurements
from vodbench.store.manifest import ConfigRecord
from vodbench.store.run_reader import StoredRun


class Row(BaseModel):
    """docs/results.md describes the fields. Those that are excluded serve ranking and drawing."""

    run: str
    dataset: str
    config: str
    method: str
    detector: str | None
    interval: int | None
    protocol: Protocol
    origin: Origin
    hardware: str | None
    videos: int
    frames: int
    ap: float | None
    ap_low: float | None
    ap_high: float | None
    gmacs: float | None
    ms: float | None
    macs_complete: bool
    ms_complete: bool
    lookahead: int | None
    rank: int | None = None
    ranked: bool = False
    reason: str | None = None
    pareto: bool = False
    notes: list[str]
    subsets: dict[str, float | None]
    per_class: dict[str, float | None]

    record: ConfigRecord = Field(exclude=True)
    found: Measurements = Field(exclude=True)
    labels_digest: str = Field(exclude=True)
    lacks: tuple[str, ...] = Field(exclude=True)  # labelled classes that its detectors do not have
    untimed_share: float = Field(exclude=True)
    disqualified: str | None = Field(exclude=True)  # why it is compared with no other row

    @classmethod
    def of(cls, run: StoredRun, record: ConfigRecord, protocol: Protocol | None, keep_scores: bool) -> Self:
        dataset = run.dataset_record(record.dataset)
        protocol = protocol or dataset.protocol
        found = measurements(run, record, protocol, keep_scores)
        shipped = any(weights.shipped for weights in run.manifest.weights_of(record))
        notes = {
            "GMACs leave out work outside networks": found.gmacs is not None and not found.macs_complete,
            "ms leaves out a replayed detector, whose cost is unknown": found.untimed_share > 0,
            "its videos ran on different hardware, so it has no one time": len(found.ms_by_hardware) > 1,
            "uses the shipped weights, which have seen only rendered scenes": shipped and dataset.origin != "rendered",
        }
        total, seen = found.videos + found.missing_videos, record.seen_in_training
        faults = {
            f"incomplete: {found.missing_videos} of {total} videos did not finish": found.missing_videos > 0,
            f"tested on frames that its weights were trained on: {listed(seen)}": bool(seen),
            "there are no labels to score it on": found.ap is None,
        }
        (low, high), every = interval(found.resampled), record.settings.get("interval")
        return cls(
            **found.model_dump(include=set(cls.model_fields)),
            run=str(run.path),
            dataset=dataset.name,
            config=record.config,
            method=record.method,
            detector=record.detectors[0],
            interval=every if isinstance(every, int) else None,
            protocol=protocol,
            origin=dataset.origin,
            hardware=" or ".join(found.ms_by_hardware) or None,
            ms_complete=found.ms is not None and found.untimed_share == 0,
            notes=[note for note, applies in notes.items() if applies],
            ap_low=low,
            ap_high=high,
            record=record,
            found=found,
            labels_digest=dataset.labels_digest,
            lacks=tuple(name for name in found.labelled_classes if name not in record.classes),
            disqualified=next((fault for fault, applies in faults.items() if applies), None),
        )

    def to_record(self) -> dict[str, Any]:
        found, measures, point = self.found, self.found.measures, self.found.measures.operating_point
        return {
            **self.model_dump(),
            **found.model_dump(include={"ms_p95", "stage_ms", "ms_by_hardware"}),
            **measures.model_dump(exclude={"operating_point", "errors", "worst_frames"}),
            "score_threshold": point and point.score,
            "precision_at_threshold": point and point.precision,
            "recall_at_threshold": point and point.recall,
            "error_counts": {kind: error.count for kind, error in measures.errors.items()},
            "error_ap_gains": {kind: error.ap_gain for kind, error in measures.errors.items()},
        }

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.settings

    @property
    def clock(self) -> tuple[str | None, str | None]:
        """Rows' times compare only if this is equal. Unknown costs compare only for one and the same detector."""
        return self.hardware, None if self.ms_complete else self.detector
