"""Reads every text format: tables with one row a line, through numpy's reader."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import is_inverted, xywh_to_xyxy
from vodbench.errors import BadInput
from vodbench.files import open_text
from vodbench.paths import AnyPath

_BLANK = " \t\r\n,;"  # spreadsheets pad short and empty rows with delimiters
_TEXT_COLUMNS = ("video", "label")

# What a header may call each column.
_HEADINGS = {
    "video": "video videoname videoid sequence seq",
    "frame": "frame frameid frameindex frameidx framenumber",
    "id": "id track trackid",
    "left": "left x x1 xmin xtl bbleft bboxleft",
    "top": "top y y1 ymin ytl bbtop bboxtop",
    "width": "width w bbwidth bboxwidth",
    "height": "height h bbheight bboxheight",
    "right": "right x2 xmax xbr",
    "bottom": "bottom y2 ymax ybr",
    "score": "score conf confidence",
    "label": "label class classname category name",
    "config": "config",
}
_MEANINGS = {heading: column for column, names in _HEADINGS.items() for heading in names.split()}

Line = tuple[int, str]  # its number and its text


@dataclass(frozen=True, eq=False)
class NumberTable:
    path: AnyPath
    columns: Sequence[str]
    values: Floats  # (rows, at least len(columns))
    header_rows: int = 0
    texts: dict[str, list[str]] = field(default_factory=dict)  # what the numbers in a column of text stand for

    def __getitem__(self, column: str) -> Floats:
        return self.values[:, self.columns.index(column)]

    def corners(self) -> Floats:
        """From left and top, with either right and bottom or width and height."""
        by_corners = "right" in self.columns
        rest = ("right", "bottom") if by_corners else ("width", "height")
        box = np.column_stack([self[column] for column in ("left", "top", *rest)])
        xyxy = box if by_corners else xywh_to_xyxy(box)
        cause = "right or bottom is less than left or top" if by_corners else "the width or height is negative"
        self.refuse(is_inverted(xyxy), cause)
        return xyxy

    def frames_from(self, first: int) -> Ints:
        """Indices from 0, for a format that counts frames from `first`."""
        frames = self.whole_numbers("frame") - first
        self.refuse(frames < 0, f"frames count from {first} in this format")
        return frames

    def whole_numbers(self, column: str) -> Ints:
        values = self[column]
        self.refuse((values != np.rint(values)) | (np.abs(values) > 2**53), f"{column} is not a whole number")
        return values.astype(np.int64)

    def refuse(self, faulty: Mask | np.bool_, cause: str) -> None:
        """Raises for the first faulty row, if there is one."""
        if faulty.any():
            raise BadInput(self.blame(int(faulty.argmax()), cause))

    def blame(self, row: int, cause: str) -> str:
        number, line = next(islice(_lines(self.path, comments=not self.texts), row + self.header_rows, None))
        return f"{self.path}, line {number}: {cause}: {line[:120]}"


def first_row(path: AnyPath) -> list[str]:
    """The first line's cells. Those of a header are given as the columns that they mean."""
    line = next(_lines(path), None)
    return [_MEANINGS.get(_plain(cell), cell) for cell in _cells(line[1])] if line else []


def read_number_table(path: AnyPath, columns: Sequence[str]) -> NumberTable:
    """Reads rows that start with `columns`. A header is only checked, since the format fixes their order."""
    lines = _lines(path)
    first = next(lines, None)
    cells = _cells(first[1]) if first else []
    header_rows = int(len(cells) >= len(columns) and not any(re.match(r"[-+]?[\d.]", cell) for cell in cells))
    if first and header_rows:
        for heading, column in zip(cells, columns, strict=False):
            if column in _HEADINGS and _MEANINGS.get(_plain(heading), column) != column:
                raise BadInput(f"{path}, line {first[0]}: the column '{heading}' stands where this format has {column}")
        first = next(lines, None)
    if first is None:
        return NumberTable(path, columns, np.empty((0, len(columns))))
    table = NumberTable(path, columns, _parse(path, chain([first], lines), _delimiter(first[1])), header_rows)
    table.refuse(np.array([table.values.shape[1] < len(columns)]), f"expected the columns {', '.join(columns)}")
    return _all_finite(table)


def read_named_table(path: AnyPath) -> NumberTable:
    """Reads the columns whose headings are known, in any order."""
    lines, headings = _lines(path, comments=False), first_row(path)
    number, header = next(lines)
    columns = [column for column in headings if column in _HEADINGS and column != "id"]
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise BadInput(f"{path}, line {number}: two columns both mean '{twice[0]}': {header[:120]}")
    codes: dict[str, dict[str, int]] = {column: {} for column in (*_TEXT_COLUMNS, "config")}
    delimiter = _delimiter(header)

    def converter(column: str) -> Callable[[str], float]:
        if column in codes:
            return lambda text: codes[column].setdefault(text.strip(), len(codes[column]))
        return lambda text: float(text.replace(",", ".") if delimiter in (";", "\t") else text)

    converters = {headings.index(column): converter(column) for column in columns}
    first, values = next(lines, None), np.empty((0, len(columns)))
    if first:
        values = _parse(path, chain([first], lines), delimiter, usecols=list(converters), converters=converters)
    return _all_finite(NumberTable(path, columns, values, 1, {column: list(seen) for column, seen in codes.items()}))


def _all_finite(table: NumberTable) -> NumberTable:
    table.refuse(np.count_nonzero(~np.isfinite(table.values), axis=1) > 0, "a value is not a finite number")
    return table


def _parse(path: AnyPath, lines: Iterator[Line], delimiter: str | None, **options: Any) -> Floats:
    current, marks = (0, ""), set[str]()

    def texts() -> Iterator[str]:
        nonlocal current
        for current in lines:
            text = current[1]
            # Spreadsheets part cells by semicolons or tabs where the comma is the decimal mark.
            if delimiter in (";", "\t"):
                marks.update(re.findall(r"(?:^|[;\t])[\s\"-]*\d+([.,])\d+[\s\"]*(?=$|[;\t])", text))
                if len(marks) > 1:
                    raise ValueError("both '.' and ',' are used in numbers, so either may mark thousands")
                text = text if options else text.replace(",", ".")
            yield text

    try:
        parted_by = None if delimiter == "\t" and not options else delimiter  # any white space, among bare numbers
        return np.loadtxt(texts(), delimiter=parted_by, comments=None, quotechar='"', ndmin=2, **options)
    except ValueError as error:
        cause = str(error).split(" at row ")[0].replace("invalid column index", "too few cells for column")
        raise BadInput(f"{path}, line {current[0]}: {cause}: {current[1][:120]}") from error


def _lines(path: AnyPath, comments: bool = True) -> Iterator[Line]:
    """The lines that hold something. Where rows may start with a name, only those above the header are comments."""
    with open_text(path) as file:
        above = True
        for number, line in enumerate(file, 1):
            text = line.rstrip(_BLANK)
            if text and not (text[0] == "#" and (comments or above)) and not (above and text == "sep="):
                above = False
                yield number, text


def _delimiter(line: str) -> str | None:
    if ";" not in line and re.search(r"[^,\s]\s*\t\s*[^,\s]", line):
        return "\t"
    return next((mark for mark in ";," if mark in line), None)


def _cells(line: str) -> list[str]:
    mark = _delimiter(line)
    cells = next(csv.reader([line[:10_000]], delimiter=mark, skipinitialspace=True)) if mark else line.split()
    return [cell.strip(' "\t') for cell in cells]


def _plain(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())
