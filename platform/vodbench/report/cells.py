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
    decimals = sum(value < limit for limit in (1, 10, 100))
    return f"{value:,.{decimals}f}"


def gmacs_cell(row: Row) -> str:
    return (">" if row.gmacs is not None and not row.macs_complete else "") + amount(row.gmacs)


def fps_cell(row: Row) -> str:
    return amount(1000 / row.ms if row.ms and row.ms_complete else None)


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
            gmacs_cell(row),
            (">" if row.untimed_share else "") + amount(row.ms),
            fps_cell(row),
            UNKNOWN if row.lookahead is None else str(row.lookahead),
            "*" if row.pareto else "",
        ]

    left = ["#", "config", *(["run"] if len(run_names) > 1 else [])]
    accuracy = [table.figure, "95%"] if has_intervals else [table.figure]
    return Cells(
        [*left, *accuracy, *subsets, "GMACs", "ms", "fps", "look-ahead", "Pareto"],
        [line(row) for row in rows],
        len(left),
        [f"[{numbers[note]}] {note}" if note in numbers else f"All: {note}" for note in footnotes] + why_none,
    )


def run_suffixes(rows: Iterable[Row]) -> dict[str, str]:
    """By run, what follows a config's name where there are several runs."""
    names = short_names(row.run for row in rows)
    return {run: f" in {name}" if len(names) > 1 else "" for run, name in names.items()}


def short_names(runs: Iterable[str]) -> dict[str, str]:
    """The folders' own names, if those tell them apart."""
    names = {run: run.partition("?")[0].rpartition("/")[2] for run in runs}
    return names if len(set(names.values())) == len(names) else {run: run for run in names}
