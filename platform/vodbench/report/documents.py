"""Leaderboards for spreadsheets and papers. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from vodbench.report.cells import cells
from vodbench.report.ranking import Standings
from vodbench.report.terminal import printable

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*-"},  # else read as part of the line break before, or as a dash
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    """One column for each entry of a breakdown, but none for each video."""
    rows = [dict(_flattened(record)) for record in records]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().rstrip("\n")


def _flattened(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{printable(name)}", part) for name, part in value.items() if key != "by_video")
        elif isinstance(value, str | list):
            text = printable(value if isinstance(value, str) else "; ".join(value))
            yield key, re.sub(r"^(?=\s*[-+=@])", "'", text)  # or a spreadsheet would take it for a formula
        else:
            yield key, value


def as_markdown(tables: Sequence[Standings]) -> str:
    def escaped(text: str) -> str:
        text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"([\\`*_\[\]|~$!])", r"\\\1", text)

    parts = []
    for table in tables:
        content = cells(table)
        rule = ["---" if k < content.text_columns else "---:" for k in range(len(content.headings))]
        lines = [list(map(escaped, content.headings)), rule, *(list(map(escaped, row)) for row in content.rows)]
        parts += [f"### {escaped(table.title)}", *map(escaped, _reason(table))]
        parts += ["\n".join(f"| {' | '.join(line)} |" for line in lines), *map(escaped, content.footnotes)]
    return "\n\n".join(parts)


def as_latex(tables: Sequence[Standings]) -> str:
    """It needs no package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(letter, letter) for letter in printable(text))

    parts = []
    for table in tables:
        content = cells(table)
        columns = "l" * content.text_columns + "r" * (len(content.headings) - content.text_columns)
        head, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (content.headings, *content.rows))
        caption = escaped(". ".join([table.title, *_reason(table), *content.footnotes]))
        lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *rows]
        parts.append("\n".join([*lines, r"\hline", r"\end{tabular}", rf"\caption{{{caption}.}}", r"\end{table}"]))
    return "\n\n".join(parts)


def _reason(table: Standings) -> list[str]:
    return [f"Not ranked with the others: {table.reason}"] if table.reason else []
