"""A leaderboard in each of its forms."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.files import write_atomically
from vodbench.paths import AnyPath
from vodbench.report.comparison import Comparison
from vodbench.report.differences import differences
from vodbench.report.documents import as_csv, as_latex, as_markdown
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row
from vodbench.report.terminal import as_text, printable
from vodbench.store.run_reader import StoredRun

if TYPE_CHECKING:
    import pandas as pd

BoardFormat = Literal["table", "json", "csv", "markdown", "latex"]

# Stated, so that a column has the same type whether or not it has any values. The others are fractions or costs.
_TYPES = {
    **dict.fromkeys(("run", "dataset", "config", "method", "detector", "protocol", "origin"), pa.string()),
    **dict.fromkeys(("hardware", "reason"), pa.string()),
    **dict.fromkeys(("interval", "videos", "frames", "lookahead", "rank"), pa.int64()),
    **dict.fromkeys(("macs_complete", "ms_complete", "ranked", "pareto"), pa.bool_()),
    "notes": pa.list_(pa.string()),
}


@dataclass(frozen=True, repr=False)
class Leaderboard:
    runs: Sequence[StoredRun]
    tables: Sequence[Standings]

    def __repr__(self) -> str:
        lines = [f"  {printable(line)}" for line in differences(self.runs)]
        heading = (
            "What differs between the runs:" if lines else "The runs have the same hardware, versions and weights."
        )
        return "\n".join([as_text(self.tables), *(["", heading, *lines] if len(self.runs) > 1 else [])])

    @property
    def rows(self) -> list[Row]:
        return [row for table in self.tables for row in table.rows]

    def to_records(self) -> list[dict[str, Any]]:
        return [row.to_record() for row in self.rows]

    def to_pandas(self) -> "pd.DataFrame":
        return self._to_arrow().to_pandas(maps_as_pydicts="strict")

    def to_text(self, format: BoardFormat = "table") -> str:
        if format in ("json", "csv"):
            return (json.dumps if format == "json" else as_csv)(self.to_records())
        return repr(self) if format == "table" else (as_markdown if format == "markdown" else as_latex)(self.tables)

    def compare(self, *configs: str, dataset: str | None = None) -> Comparison:
        return Comparison.of(self.tables, configs, dataset)

    def write_parquet(self, file: AnyPath) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(self._to_arrow(), sink)
        write_atomically(file, sink.getvalue().to_pybytes())

    def write_report(self, file: AnyPath, pictures: bool = True) -> None:
        from vodbench.report.page import as_html  # imports jinja2 and plotly

        write_atomically(file, as_html(self.runs, self.tables, pictures).encode())

    def _to_arrow(self) -> pa.Table:
        records, figures = self.to_records(), pa.map_(pa.string(), pa.float64())
        types = {
            k: _TYPES.get(k, figures if isinstance(value, dict) else pa.float64()) for k, value in records[0].items()
        }
        return pa.Table.from_pylist(records, pa.schema(types))
