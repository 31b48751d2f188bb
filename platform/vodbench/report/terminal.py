"""Leaderboards and scores as plain text."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from vodbench.metrics.bootstrap import TOO_FEW_VIDEOS
from vodbench.metrics.measures import Measures
from vodbench.report.cells import Cells, cells, percent, span
from vodbench.report.measure_tables import measures_table
from vodbench.report.ranking import Standings, describe_scoring


def as_text(tables: Sequence[Standings]) -> str:
    """No cell is cut or wrapped to fit a width, since half a number is a wrong number."""
    return "\n\n".join(_table(table) for table in tables)


def scores_as_text(scores: dict[str, Any]) -> str:
    """`scores` is what `api.score` returns."""
    classes = {name: ap for name, ap in scores["per_class"].items() if ap is not None}
    figures = [("AP", scores["ap"]), *scores["subsets"].items(), *(classes.items() if len(classes) > 1 else ())]
    width = max(len(name) for name, _ in figures)
    title = describe_scoring(scores["protocol"], scores["origin"], scores["frames"], scores["videos"])
    lines = [title, *(f"{printable(name):<{width}}  {percent(ap, 2):>6}" for name, ap in figures)]
    if "measures" in scores:
        interval = TOO_FEW_VIDEOS if scores["ap_low"] is None else span(scores["ap_low"], scores["ap_high"])
        table = measures_table(["value"], [Measures.model_validate(scores["measures"])])
        lines += ["", titled([f"95% interval: {interval}"], table)]
    return "\n".join(lines)


def _table(table: Standings) -> str:
    return titled(
        [table.title, *([f"Not ranked with the others: {table.reason}"] if table.reason else [])], cells(table)
    )


def titled(above: Sequence[str], content: Cells) -> str:
    rows = [[printable(cell) for cell in row] for row in (content.headings, *content.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            c + gap if k < content.text_columns else gap + c for k, (c, gap) in enumerate(zip(row, gaps, strict=True))
        )
        return "  ".join(padded).rstrip()

    body = [line(rows[0]), line(["-" * width for width in widths]), *map(line, rows[1:])]
    return "\n".join([*map(printable, above), *body, *map(printable, content.footnotes)])


def printable(text: str) -> str:
    """Names must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
