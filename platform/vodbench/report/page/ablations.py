"""Tables in the form of the papers' ablations."""

import re

from vodbench.report.cells import UNKNOWN, Cells, amount, percent, run_suffixes
from vodbench.report.ranking import Standings, grouped
from vodbench.report.rows import Row

_MOST_COLUMNS = 12  # a setting with more values has them down the side
_SAME_FRAMES = {"key": "key", "stage1": "middle", "stage2": "quarter"}  # a lattice's sources, as nodes of any method


def sweep_tables(table: Standings) -> dict[str, Cells]:
    """For each setting that varies: a line for each set of configs that differ in it alone."""
    tables, suffixes = {}, run_suffixes(table.rows)
    for key in dict.fromkeys(key for row in table.rows for key in row.settings):
        groups = grouped(table.rows, lambda row, key=key: (row.run, row.method, _others(row, key)))  # type: ignore[misc]
        lines = [{row.settings.get(key, "none"): row for row in group} for group in groups.values()]
        if not (lines := [line for line in lines if len(line) > 1]):
            continue
        values = sorted({value for line in lines for value in line}, key=_by_size)
        names = [_without(key, first) + suffixes[first.run] for first, *_ in (line.values() for line in lines)]
        grid = [["config", *map(_short, values)]]
        grid += [[name, *(_cell(line.get(value)) for value in values)] for name, line in zip(names, lines, strict=True)]
        if len(values) > max(_MOST_COLUMNS, len(lines)):
            grid = [list(column) for column in zip([key, *grid[0][1:]], *grid[1:], strict=True)]
        tables[key] = Cells(grid[0], grid[1:], 1)
    return tables


def _others(row: Row, key: str) -> str:
    dependent = ("classifier",) if key == "rescore" else ()
    return repr({name: value for name, value in row.settings.items() if name not in (key, *dependent)})


def _by_size(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0.0, "" if value == "none" else str(value))


def _short(value: object) -> str:
    return str(value).rpartition("/")[2].removesuffix(".safetensors")


def _without(key: str, row: Row) -> str:
    return re.sub(rf" {re.escape(key)}=.*?(?= \w+=|$)", "", row.config)


def _cell(row: Row | None) -> str:
    if row is None:
        return UNKNOWN
    return f"{percent(row.ap)} ({amount(row.ms)} ms)" if row.ms_complete else percent(row.ap)


def lattice_tables(table: Standings) -> dict[str, Cells]:
    """Each lattice's nodes. Its edges' times are for one frame of that node."""
    baselines = {_keys_of(row): row for row in table.rows if row.method == "interpolation"}
    tables = {}
    for row in (row for row in table.rows if row.method == "lattice" and row.found.frames_by_source):
        baseline, found, lines = baselines.get(_keys_of(row)), row.found, []
        for source in sorted(found.frames_by_source, key=lambda name: (name != "key", name == "interpolated", name)):
            count, ap, stage = found.frames_by_source[source], found.measures.by_source.get(source), source[5:]
            node = _SAME_FRAMES.get(source) or (
                "rest" if (source, row.settings["stages"]) == ("interpolated", 2) else ""
            )
            other = baseline.found.measures.by_node.get(node) if baseline else None
            edges = [found.stage_ms.get(name + stage) for name in ("propagation", "refinement")]
            if source == "key":
                edges = [None, None]
            detector = sum(found.stage_ms.get(name, 0.0) for name in ("backbone", "heads", "detector", "postprocess"))
            times = [detector if source == "key" and row.ms_complete else None, *edges]
            each = (amount(None if ms is None else ms * found.frames / count) for ms in times)
            gain = UNKNOWN if ap is None or other is None else f"{100 * (ap - other):+.1f}"
            lines.append([source, f"{count:,}", *each, percent(ap), gain])
        headings = ["node", "frames", "detector ms", "T ms", "S ms", table.figure, "over interpolation"]
        tables[row.config] = Cells(headings, lines, 1)
    return tables


def _keys_of(row: Row) -> tuple[object, ...]:
    return row.run, *(row.settings.get(key) for key in ("detector", "interval", "keys", "easiness", "rescore"))
