"""Figures that others have published. None was measured here."""

from dataclasses import asdict, dataclass
from typing import Any

from vodbench.report.cells import UNKNOWN, Cells, amount, percent
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row


@dataclass(frozen=True)
class _Quoted:
    name: str
    ap: float  # percent
    source: str
    gmacs: float | None = None
    ms: float | None = None
    hardware: str = ""
    causal: bool = True
    method: str | None = None  # ours of the same kind
    interval: int | None = None
    why: str = ""  # our cost differs


_SALISA, _LATTICE = "SALISA's appendix, table 2", "Chen et al. 2018"
_FLOPS = "The paper's GFLOPs are multiply-adds, as our GMACs are. They follow the detector and its input size"
_TIME = "Other hardware and another detector"
_SALISA_TABLE = [
    _Quoted("D1 + D0", 52.2, _SALISA, 2.9, method="two_detector", interval=8, why=_FLOPS),
    _Quoted("D1 + copy", 30.6, _SALISA, 0.8, method="copy", interval=8, why=_FLOPS),
    _Quoted(
        "D1 + SiamFC", 51.6, _SALISA, 3.1, method="siamfc", interval=8,
        why="Its cost equals one AlexNet crop a frame. We count every object at three scales, on a thin network",
    ),
    _Quoted("SALISA, D1 + D0", 56.0, _SALISA, 2.9, method="salisa", interval=8, why=_FLOPS),
]  # fmt: skip
_LATTICE_RESULTS = [
    _Quoted("Faster R-CNN, ResNet-101", 74.5, _LATTICE, ms=1000 / 7, hardware="Titan X", method="per_frame", why=_TIME),
    _Quoted(
        "ST-Lattice", 79.6, _LATTICE, ms=1000 / 20, causal=False, method="lattice", why=f"{_TIME}, with tube rescoring"
    ),
    _Quoted(
        "ST-Lattice, fast",
        79.0,
        _LATTICE,
        ms=1000 / 62,
        causal=False,
        method="lattice",
        why=f"{_TIME}, with tube rescoring",
    ),
]
_ON_VID = [
    *_LATTICE_RESULTS,
    _Quoted("D&T", 79.8, _LATTICE, ms=1000 / 5, causal=False),
    _Quoted("R-FCN, ResNet-101", 74.1, "Deep Feature Flow's repository", ms=133, hardware="Titan X"),
    _Quoted(
        "DFF",
        73.0,
        "Deep Feature Flow's repository",
        ms=34,
        hardware="Titan X",
        method="dff",
        why=f"{_TIME}, with a full FlowNetS",
    ),
    _Quoted("FGFA", 77.1, "FGFA's repository", causal=False),
    _Quoted("SELSA", 81.5, "mmtracking", ms=1000 / 7.2, hardware="V100", causal=False),
    _Quoted("MEGA", 82.9, "MEGA's repository", causal=False),
    _Quoted("YOLOX-s", 69.5, "YOLOV's repository", ms=9.4, hardware="2080 Ti"),
    _Quoted("YOLOV-s", 77.3, "YOLOV's repository", ms=11.3, hardware="2080 Ti", causal=False),
]
_AT_IOU_07 = {
    "SpotNet": 86.80,
    "CenterNet": 83.48,
    "FG-BR_Net": 79.96,
    "R-FCN": 69.87,
    "Faster R-CNN": 58.45,
    "YOLOv2": 57.72,
}
_ON_DETRAC = [_Quoted(name, ap, "SpotNet's repository, at IoU 0.7") for name, ap in _AT_IOU_07.items()]


@dataclass(frozen=True)
class QuotedBeside:
    cells: Cells
    points: list[dict[str, Any]]


def quoted_beside(table: Standings, format: str) -> QuotedBeside:
    """The figures of the same data set, or for any other, those of the two papers that vodbench implements."""
    origin = table.rows[0].origin
    chosen = {"UA-DETRAC": _SALISA_TABLE, "ImageNet-VID": _LATTICE_RESULTS}
    if origin in ("model-labelled", "unlabelled"):
        chosen = {}
    elif origin == "labelled" and format == "imagenet-vid":
        chosen = {"ImageNet-VID": _ON_VID}
    elif origin == "labelled" and format == "ua-detrac":
        chosen = {"UA-DETRAC": _SALISA_TABLE + _ON_DETRAC}
    lines, points = [], []
    for dataset, figures in chosen.items():
        for quoted in figures:
            ours = (r for r in table.rows if r.method == quoted.method and quoted.interval in (None, r.interval))
            row = next(ours, None)
            where, cost = f"{dataset}; {quoted.source}", f"{_cost(quoted)} {quoted.hardware}".strip()
            beside = [_our_figures(row, in_macs=bool(quoted.gmacs)), quoted.why] if row else [UNKNOWN, ""]
            lines.append([quoted.name, where, f"{quoted.ap:g}", cost, *beside])
            points.append(asdict(quoted) | {"source": where})
    headings = [
        "quoted",
        "data set and source",
        "AP",
        "cost",
        "ours of that kind, on this data",
        "why the costs differ",
    ]
    return QuotedBeside(Cells(headings, lines, len(headings)), points)


def _cost(quoted: _Quoted) -> str:
    if quoted.gmacs:
        return f"{quoted.gmacs} GMACs"
    return f"{amount(quoted.ms)} ms" if quoted.ms else UNKNOWN


def _our_figures(row: Row, in_macs: bool) -> str:
    figures = f"{row.config}: {percent(row.ap)}"
    if in_macs:
        return f"{figures} at {amount(row.gmacs)} GMACs" if row.macs_complete else figures
    return f"{figures} at {amount(row.ms)} ms" if row.ms_complete else figures
