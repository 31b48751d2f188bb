"""A table of standings as text, the same in a terminal and on a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vodbench.metrics.bootstrap import TOO_FEW_VIDEOS
from vodbench.report.ranking import Standings, grouped
from vodbench.report.rows import Row

UNKNOWN = "-"


def percent(fraction: float | None, decimals: int = 1) -> str:
    return UNKNOWN if fraction is None else f"{100 * fraction:.{decimals}f}"


def span(low: float | None, high: float | None) -> str:
    return UNKNOWN if low is None else f"{percent(low)} to {percent(high)}"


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
    footnotes: Sequence[str] = ()


def cells(table: Standings) -> Cells:
    rows = table.rows
    subsets = [name for name in rows[0].subsets if any(row.subsets.get(name) is not None for row in rows)]
    run_names = short_names(row.run for row in rows)
    remarks = grouped(rows, lambda row: row.hardware)
    notes = dict.fromkeys(note for row in rows for note in row.notes)
    footnotes = {note: [row for row in rows if note in row.notes] for note in notes}
    footnotes = {f"timed on {hardware}": same for hardware, same in remarks.items() if hardware} | footnotes
    numbers = {note: n for n, note in enumerate((n for n, on in footnotes.items() if len(on) < len(rows)), 1)}

    has_intervals = any(row.ap_low is not None for row in rows)
    why_none = [] if has_intervals or rows[0].ap is None else [f"No 95% intervals: {TOO_FEW_VIDEOS}"]

    def line(row: Row) -> list[str]:
        marks = [f"[{numbers[note]}]" for note in (f"timed on {row.hardware}", *row.notes) if note in numbers]
        return [
            str(row.rank or UNKNOWN),
            " ".join([row.config, *marks]),
            *([run_names[row.run]] if len(run_names) > 1 else []),
            percent(row.ap),
            *([span(row.ap_low, row.ap_high)] if has_intervals else []),
            *(percent(row.subsets.get(name)) for name in subsets),
            (">" if row.gmacs is not None and not row.macs_complete else "") + amount(row.gmacs),
            (">" if row.untimed_share else "") + amount(row.ms),
            amount(1000 / row.ms if row.ms and row.ms_complete else None),
            UNKNOWN if row.lookahead is None else str(row.lookahead),
            "*" * row.pareto,
        ]

    left = ["#", "config", *(["run"] if len(run_names) > 1 else [])]
    return Cells(
        [*left, table.figure, *["95%"] * has_intervals, *subsets, "GMACs", "ms", "fps", "look-ahead", "Pareto"],
        [line(row) for row in rows],
        len(left),
        [f"[{numbers[note]}] {note}" if note in numbers else f"All: {note}" for note in footnotes] + why_none,
    )


def short_names(runs: Iterable[str]) -> dict[str, str]:
    """The folders' own names, if those tell them apart."""
    names = {run: run.partition("?")[0].rpartition("/")[2] for run in runs}
    return names if len(set(names.values())) == len(names) else {run: run for run in names}
