"""A detector that reads its boxes from a recording."""

from dataclasses import dataclass

import pyarrow as pa

from vodbench import meter
from vodbench.box_table import BoxTable
from vodbench.detections import Detections
from vodbench.frame import Frame


@dataclass(frozen=True, eq=False)
class Replay:
    """One video's boxes. Each frame is charged what it cost when it was recorded, if that is known."""

    boxes: BoxTable
    costs: pa.Table | None = None  # the video's rows of a run's `frames`

    def detect(self, frame: Frame) -> Detections:
        return frame.shared(self, lambda: self._look_up(frame.index))

    def excerpt(self, start: int, stop: int) -> "Replay":
        return Replay(
            self.boxes.excerpt(start, stop), None if self.costs is None else self.costs.slice(start, stop - start)
        )

    def recorded(self, column: str) -> set[str]:
        """The values of `hardware` or `precision` under which the costs were measured."""
        values = [] if self.costs is None else self.costs[column].drop_null().unique().to_pylist()
        return {part for value in values for part in value.split(" + ")}

    def _look_up(self, index: int) -> Detections:
        with meter.untimed():  # reading a table is no part of detecting
            boxes, cost = self.boxes.in_frame(index), self._cost(index)
        meter.charge(cost)
        return boxes

    def _cost(self, index: int) -> meter.Cost:
        if self.costs is None:
            return meter.Cost(macs=None, macs_complete=False, ms_complete=False)
        row = {key: self.costs[key][index].as_py() for key in ("stage_ms", "macs", "macs_complete", "ms_complete")}
        stage_ms = {stage: ms for stage, ms in row.pop("stage_ms") if stage != meter.DECODE}
        return meter.Cost(stage_ms, **row)
