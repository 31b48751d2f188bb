"""Configs' measures side by side, as text."""

from collections.abc import Iterator, Sequence

from vodbench.metrics.measures import Measures
from vodbench.report.cells import UNKNOWN, Cells, amount, percent

ERROR_NAMES = {
    "missed": "missed",
    "misplaced": "misplaced",
    "wrong_class": "wrong class",
    "duplicate": "duplicate",
    "background": "background",
    "misplaced_and_wrong_class": "misplaced and wrong class",
}


def measures_table(headings: Sequence[str], measured: Sequence[Measures], figure: str = "AP") -> Cells:
    """A measure that none of them has is left out."""
    columns = [dict(measure_lines(measures, figure)) for measures in measured]
    names = dict.fromkeys(name for column in columns for name, text in column.items() if text != UNKNOWN)
    return Cells(["measure", *headings], [[name, *(c.get(name, UNKNOWN) for c in columns)] for name in names], 1)


def measure_lines(measures: Measures, figure: str) -> Iterator[tuple[str, str]]:
    breakdowns = {
        "{} objects": measures.by_size,
        "{} motion": measures.by_motion,
        "{} frames after a key frame": measures.by_key_distance if len(measures.by_key_distance) > 1 else {},
        "{} motion, midway between key frames": measures.middle_by_motion,
    }
    for form, figures in breakdowns.items():
        yield from ((f"{figure}, {form.format(name)}", percent(ap)) for name, ap in figures.items())
    yield f"Streaming {figure}", percent(measures.streaming_ap)
    yield "Latency when live, p95 (ms)", amount(measures.latency_ms_p95)
    yield "Delay to find a new object (frames)", amount(measures.delay_frames)
    if point := measures.operating_point:
        yield "Score threshold with the best F1", f"{point.score:.3f}"
        yield "Precision there", percent(point.precision)
        yield "Recall there", percent(point.recall)
        yield "Flicker there", percent(measures.flicker, 2)
    for kind, error in measures.errors.items():
        yield f"Errors there: {ERROR_NAMES[kind]}", f"{error.count:,}"
