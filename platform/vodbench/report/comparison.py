"""Two configs on the same frames, and a run against its baseline."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from vodbench.errors import BadInput, listed, unknown
from vodbench.metrics.bootstrap import TOO_FEW_VIDEOS, PairedTest, paired_test
from vodbench.report.cells import amount, percent, run_suffixes, span
from vodbench.report.measure_tables import measures_table
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row
from vodbench.report.terminal import titled


@dataclass(frozen=True, repr=False)
class Comparison:
    table: Standings
    first: Row
    second: Row

    @classmethod
    def of(cls, tables: Sequence[Standings], names: Sequence[str], dataset: str | None) -> "Comparison":
        """Two names, or one that two runs both have."""
        candidates = [(table, row) for table in tables for row in table.rows if dataset in (None, row.dataset)]
        if not candidates:
            raise BadInput(unknown("data set", dataset, {table.rows[0].dataset for table in tables}))
        found = []
        for name in dict.fromkeys(names):
            found += [(table, row) for table, row in candidates if row.config == name]
            if not found or found[-1][1].config != name:
                raise BadInput(unknown("config", name, {row.config: None for _, row in candidates}))
        if len(found) != 2:
            raise BadInput(
                f"those names give {len(found)} rows, and a comparison takes two. "
                "Name two configs of one run, or one config of two runs, and choose a data set with --dataset"
            )
        (table, first), (other, second) = found
        if table is not other or first.disqualified or first.ap is None:
            raise BadInput(f"these cannot be compared: {first.reason or second.reason or 'their data sets differ'}")
        return cls(table, first, second)

    @property
    def difference(self) -> float:
        """The first's AP less the second's."""
        return (self.first.ap or 0.0) - (self.second.ap or 0.0)

    @property
    def test(self) -> PairedTest:
        return paired_test(self.first.found.resampled, self.second.found.resampled)

    def to_record(self) -> dict[str, Any]:
        rows = {"first": self.first.to_record(), "second": self.second.to_record()}
        return {"difference": self.difference, **asdict(self.test), **rows}

    def __repr__(self) -> str:
        test, rows, figure = self.test, (self.first, self.second), self.table.figure
        suffixes = run_suffixes(rows)
        named = [
            f"{letter}: {row.config}{suffixes[row.run]}: {figure} {percent(row.ap)}"
            for letter, row in zip("AB", rows, strict=True)
        ]
        verdict = (
            f"95% interval {span(test.low, test.high)}, p = {test.p_value:.3f}" if test.p_value else TOO_FEW_VIDEOS
        )
        above = [self.table.title, *named, f"A - B: {100 * self.difference:+.1f} points ({verdict})", ""]
        return titled(above, measures_table("AB", [row.found.measures for row in rows], figure))


@dataclass(frozen=True)
class Check:
    faults: list[str]
    notes: list[str]
    compared: int


def check_against(
    run: Sequence[Row], baseline: Sequence[Row], ap_points: float, cost_percent: float, ms_percent: float
) -> Check:
    """Each of the baseline's configs must be in the run, on the same frames, and no worse than the margins."""
    new, faults, untimed = {(row.dataset, row.config): row for row in run}, [], []
    for old in baseline:
        name, row = f"{old.dataset}: {old.config}", new.get((old.dataset, old.config))
        if old.found.missing_videos:
            raise BadInput(f"{old.run}: cannot be a baseline: {old.config} is {old.disqualified}")
        if row is None or row.found.missing_videos:
            faults.append(f"{name}: {row.disqualified if row else 'is not in the run'}")
        elif (row.labels_digest, row.protocol) != (old.labels_digest, old.protocol):
            faults.append(f"{name}: was scored on other frames or labels, or under another protocol")
        else:
            if row.ap is not None and old.ap is not None and 100 * (old.ap - row.ap) > ap_points + 1e-9:
                faults.append(f"{name}: AP fell from {percent(old.ap, 2)} to {percent(row.ap, 2)}")
            costs = [("GMACs", old.gmacs, row.gmacs, cost_percent)]
            if row.ms_complete and old.ms_complete and row.clock == old.clock:
                costs.append(("ms", old.ms, row.ms, ms_percent))
            else:
                untimed.append(old.config)
            for unit, before, now, margin in costs:
                if before is not None and (now is None or now > before * (1 + margin / 100) + 1e-12):
                    faults.append(f"{name}: {unit} went from {amount(before)} to {amount(now)}")
    note = f"Time was not compared where it is incomplete or from other hardware: {listed(untimed)}"
    return Check(faults, [note] if untimed else [], len(baseline))
