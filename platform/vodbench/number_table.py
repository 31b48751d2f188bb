"""Reads the text formats: tables of numbers, one row a line."""

import gzip
import lzma
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from vodbench.arrays import Floats, Ints, Mask
from vodbench.boxes import is_inverted, xywh_to_xyxy
from vodbench.errors import BadInput

_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open}
_BLANK = " \t\r\n,;"  # spreadsheets pad short and empty rows with delimiters

# What a header may call each column. A header is only checked: the format fixes the order.
_HEADINGS = {
    "frame": "frame frameid frameindex",
    "left": "left x x1 xmin bbleft",
    "top": "top y y1 ymin bbtop",
    "width": "width w bbwidth",
    "height": "height h bbheight",
    "right": "right x2 xmax",
    "bottom": "bottom y2 ymax",
    "score": "score conf confidence",
}


@dataclass(frozen=True, eq=False)
class NumberTable:
    path: Path
    columns: Sequence[str]
    values: Floats  # (rows, at least len(columns))
    header_rows: int = 0

    def __getitem__(self, column: str) -> Floats:
        return self.values[:, self.columns.index(column)]

    def box(self) -> Floats:
        """The four columns from `left` on."""
        first = self.columns.index("left")
        return self.values[:, first : first + 4]

    def xywh_boxes(self) -> Floats:
        """Corners, from left, top, width and height."""
        xyxy = xywh_to_xyxy(self.box())
        self.refuse(is_inverted(xyxy), "the width or height is negative")
        return xyxy

    def frames_from_one(self) -> Ints:
        """Indices from 0, for a format that counts frames from 1."""
        frames = self.whole_numbers("frame") - 1
        self.refuse(frames < 0, "frames count from 1 in this format")
        return frames

    def whole_numbers(self, column: str) -> Ints:
        values = self[column]
        self.refuse((values != np.rint(values)) | (np.abs(values) > 2**53), f"{column} is not a whole number")
        return values.astype(np.int64)

    def refuse(self, faulty: Mask, cause: str) -> None:
        """Raises for the first faulty row, if there is one."""
        if faulty.any():
            number, line = next(islice(_lines(self.path), int(faulty.argmax()) + self.header_rows, None))
            raise BadInput(f"{self.path}, line {number}: {cause}: {line[:120]}")


def read_number_table(path: Path, columns: Sequence[str]) -> NumberTable:
    """Reads rows that start with `columns`, parted by commas, semicolons or white space."""
    try:
        lines = _lines(path)
        first = next(lines, None)
        header_rows = int(first is not None and _is_header(_cells(first[1]), columns))
        if first and header_rows:
            _check_header(f"{path}, line {first[0]}", _cells(first[1]), columns)
            first = next(lines, None)
        if first is None:
            return NumberTable(path, columns, np.empty((0, len(columns))))
        values = _parse(path, chain([first], lines), _delimiter(first[1]))
    except (OSError, EOFError, UnicodeError, lzma.LZMAError) as error:
        raise BadInput(f"{path}: cannot be read as UTF-8 text: {error}") from error
    table = NumberTable(path, columns, values, header_rows)
    table.refuse(np.array([values.shape[1] < len(columns)]), f"expected the columns {', '.join(columns)}")
    table.refuse(np.count_nonzero(~np.isfinite(values), axis=1) > 0, "a value is not a finite number")
    return table


def _parse(path: Path, lines: Iterator[tuple[int, str]], delimiter: str | None) -> Floats:
    current = (0, "")

    def texts() -> Iterator[str]:
        nonlocal current
        for current in lines:
            # Spreadsheets part cells by semicolons where the comma is the decimal mark.
            yield current[1].replace(",", ".") if delimiter == ";" else current[1]

    try:
        return np.loadtxt(texts(), delimiter=delimiter, comments=None, quotechar='"', ndmin=2)
    except UnicodeError:
        raise
    except ValueError as error:
        cause = str(error).split(" at row ")[0]
        raise BadInput(f"{path}, line {current[0]}: {cause}: {current[1][:120]}") from error


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold something, with their numbers."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if (text := line.rstrip(_BLANK)) and text[0] != "#":
                yield number, text


def _delimiter(line: str) -> str | None:
    return next((mark for mark in ";," if mark in line), None)


def _cells(line: str) -> list[str]:
    return [cell.strip(' "\t') for cell in line.split(_delimiter(line))]


def _is_header(cells: list[str], columns: Sequence[str]) -> bool:
    return len(cells) >= len(columns) and not any(re.match(r"[-+]?[\d.]", cell) for cell in cells)


def _check_header(place: str, headings: list[str], columns: Sequence[str]) -> None:
    meanings = {heading: column for column, names in _HEADINGS.items() for heading in names.split()}
    for heading, column in zip(headings, columns, strict=False):
        if meanings.get(re.sub(r"[^a-z0-9]", "", heading.lower()), column) != column:
            raise BadInput(f"{place}: the column '{heading}' stands where this format has {column}")
