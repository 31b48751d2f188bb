"""What report.js draws from."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from vodbench.report.cells import UNKNOWN, run_suffixes
from vodbench.report.measure_tables import ERROR_NAMES, measure_lines
from vodbench.report.pictures import Pictures
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row

# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers. Each method has a symbol of its own too.
_STYLES = {
    "per_frame": ("#000000", "star"),
    "lattice": ("#0072B2", "circle"),
    "interpolation": ("#56B4E9", "square"),
    "salisa": ("#D55E00", "diamond"),
    "two_detector": ("#E69F00", "triangle-up"),
    "box_flow": ("#009E73", "triangle-down"),
    "kalman": ("#CC79A7", "cross"),
    "copy": ("#888888", "x"),
    "scout": ("#882255", "bowtie"),
    "siamfc": ("#332288", "pentagon"),
    "dff": ("#999933", "hexagram"),
}
_OTHER_STYLES = [("#117733", "hourglass"), ("#44AA99", "star-square"), ("#AA4499", "hexagon")]
_MOST_WITH_DETAILS = 400  # configs whose figures for each video and each round go into the page
_UNIT = 10_000  # those are whole hundredths of a point


def method_styles(tables: Sequence[Standings]) -> dict[str, tuple[str, str]]:
    others = sorted({row.method for table in tables for row in table.rows} - _STYLES.keys())
    return _STYLES | dict(zip(others, cycle(_OTHER_STYLES)))


def chart_data(table: Standings, quoted: list[dict[str, Any]], pictures: Mapping[str, Pictures]) -> dict[str, Any]:
    names = run_suffixes(table.rows)
    in_table = {(row.run, row.config) for row in table.rows}
    return {
        "figure": table.figure,
        "videos": list(table.rows[0].found.measures.by_video),
        "errorNames": ERROR_NAMES,
        "rows": [_row(row, names[row.run], table.figure, k < _MOST_WITH_DETAILS) for k, row in enumerate(table.rows)],
        "quoted": quoted,
        "pictures": {
            run: found.model_dump(
                exclude={"inputs": True, "configs": {c for c in found.configs if (run, c) not in in_table}}
            )
            for run, found in pictures.items()
            if any((run, config) in in_table for config in found.configs)
        },
    }


def _row(row: Row, suffix: str, figure: str, detailed: bool) -> dict[str, Any]:
    found, measures = row.found, row.found.measures
    others = {key: value for key, value in row.settings.items() if key != "interval"}
    curve = re.sub(r"(?<= )\w*detector=| interval=\d+", "", row.config)
    return row.model_dump(include={"run", "config", "method", "interval", "ap", "ap_low", "ap_high", "lookahead"}) | {
        "name": row.config + suffix,
        "curve": repr((row.run, row.method, others, curve)),  # it runs along the interval, with all else equal
        "curveName": curve + suffix,
        "clock": row.hardware if row.ms_complete else None,
        "ms": row.ms if row.ms_complete else None,
        "gmacs": row.gmacs if row.macs_complete else None,
        "replayed": row.detector if row.untimed_share else None,
        "share": 100 * row.untimed_share or None,
        "stages": {stage: round(ms, 4) for stage, ms in found.stage_ms.items() if stage != "decode"},
        "distance": list(measures.by_key_distance.items()),
        "groups": {f"{name} objects": ap for name, ap in measures.by_size.items()}
        | {f"{name} motion": ap for name, ap in measures.by_motion.items()},
        "errors": {kind: error.ap_gain for kind, error in measures.errors.items()},
        "lines": [
            line
            for line in measure_lines(measures, figure)
            if line[1] != UNKNOWN and not line[0].startswith(f"{figure},")
        ],
        "byVideo": [None if ap is None else round(ap * _UNIT) for ap in measures.by_video.values()] if detailed else [],
        "resampled": [round(ap * _UNIT) for ap in found.resampled] if detailed else [],
    }
