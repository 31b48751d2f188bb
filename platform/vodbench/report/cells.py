"""A table of standings as text, the same in a terminal and on a page."""

from dataclasses import dataclass
from pathlib import Path

from vodbench.report.ranking import Standings, grouped
from vodbench.report.rows import Row

UNKNOWN = "-"


def percent(fraction: float | None, decimals: int = 1) -> str:
    return UNKNOWN if fraction is None else f"{100 * fraction:.{decimals}f}"


def amount(value: float | None) -> str:
    """Three significant digits, and no exponent."""
    if value is None:
        return UNKNOWN
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


@dataclass(frozen=True)
class Cells:
    headings: list[str]
    rows: list[list[str]]
    text_columns: int  # from the left; the others hold numbers
    footnotes: list[str]


def cells(table: Standings) -> Cells:
    rows = table.rows
    subsets = [name for name in rows[0].subsets if any(row.subsets.get(name) is not None for row in rows)]
    runs = list(grouped(rows, lambda row: row.run))
    short_runs = len({Path(run).name for run in runs}) == len(runs)
    remarks = grouped(rows, lambda row: row.hardware)
    footnotes = {note: [row for row in rows if note in row.notes] for row in rows for note in row.notes}
    footnotes = {f"timed on {hardware}": same for hardware, same in remarks.items() if hardware} | footnotes
    numbers = {note: n for n, note in enumerate((n for n, on in footnotes.items() if len(on) < len(rows)), 1)}

    def line(row: Row) -> list[str]:
        marks = [f"[{numbers[note]}]" for note in (f"timed on {row.hardware}", *row.notes) if note in numbers]
        return [
            str(row.rank or UNKNOWN),
            " ".join([row.config, *marks]),
            *([Path(row.run).name if short_runs else row.run] if len(runs) > 1 else []),
            percent(row.ap),
            *(percent(row.subsets.get(name)) for name in subsets),
            (">" if row.gmacs is not None and not row.macs_complete else "") + amount(row.gmacs),
            (">" if row.untimed_share else "") + amount(row.ms),
            amount(1000 / row.ms if row.ms and row.ms_complete else None),
            UNKNOWN if row.lookahead is None else str(row.lookahead),
            "*" * row.pareto,
        ]

    left = ["#", "config", *(["run"] if len(runs) > 1 else [])]
    return Cells(
        [*left, "AP", *subsets, "GMACs", "ms", "fps", "look-ahead", "Pareto"],
        [line(row) for row in rows],
        len(left),
        [f"[{numbers[note]}] {note}" if note in numbers else f"All: {note}" for note in footnotes],
    )
