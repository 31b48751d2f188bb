"""A leaderboard in each of its forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.files import write_atomically
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row
from vodbench.report.terminal import as_text
from vodbench.store.run_reader import StoredRun

if TYPE_CHECKING:
    import pandas as pd

# Stated, so that a column has the same type whether or not it has any values. The others are text.
_TYPES = {
    **dict.fromkeys(("interval", "videos", "frames", "lookahead", "rank"), pa.int64()),
    **dict.fromkeys(("ap", "ap_low", "ap_high", "gmacs", "ms"), pa.float64()),
    **dict.fromkeys(("macs_complete", "ms_complete", "ranked", "pareto"), pa.bool_()),
    **dict.fromkeys(("subsets", "per_class"), pa.map_(pa.string(), pa.float64())),
    "notes": pa.list_(pa.string()),
}


@dataclass(frozen=True, repr=False)
class Leaderboard:
    runs: Sequence[StoredRun]
    tables: Sequence[Standings]

    def __repr__(self) -> str:
        return as_text(self.tables)

    def to_records(self) -> list[dict[str, Any]]:
        return [row.model_dump() for table in self.tables for row in table.rows]

    def to_pandas(self) -> "pd.DataFrame":
        return self._to_arrow().to_pandas(maps_as_pydicts="strict")

    def write_parquet(self, file: Path) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(self._to_arrow(), sink)
        write_atomically(file, sink.getvalue().to_pybytes())

    def write_report(self, file: Path) -> None:
        from vodbench.report.page import as_html  # imports plotly

        write_atomically(file, as_html(self.runs, self.tables).encode())

    def _to_arrow(self) -> pa.Table:
        names = [name for name, field in Row.model_fields.items() if not field.exclude]
        schema = pa.schema([(name, _TYPES.get(name, pa.string())) for name in names])
        return pa.Table.from_pylist(self.to_records(), schema)
