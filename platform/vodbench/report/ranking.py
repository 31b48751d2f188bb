"""Sorts rows into the tables within which they may be ranked."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from vodbench.errors import counted, listed
from vodbench.footage import Protocol
from vodbench.report.rows import Row
from vodbench.store.run_reader import StoredRun

Key = TypeVar("Key", bound=Hashable)

_ORIGINS = {
    "labelled": "labelled data",
    "rendered": "rendered scenes",
    "model-labelled": "model-labelled frames",
    "unlabelled": "footage without labels",
}


@dataclass(frozen=True)
class Standings:
    """Rows on the same frames and classes, under the same protocol, best first."""

    rows: list[Row]
    reason: str | None  # why they stand apart from their data set's main table

    @property
    def title(self) -> str:
        row = self.rows[0]
        return f"{row.dataset}: {describe_scoring(row.protocol, row.origin, row.frames, row.videos)}"

    @property
    def figure(self) -> str:
        """What `ap` may be called."""
        return "agreement" if self.rows[0].origin == "model-labelled" else "AP"


def describe_scoring(protocol: str, origin: str, frames: int, videos: int) -> str:
    figure = {"model-labelled": f"agreement with a reference ({protocol} AP)", "unlabelled": "cost"}
    extent = f"{counted(frames, 'frame')} of {counted(videos, 'video')}"
    return f"{figure.get(origin, f'{protocol} AP')} on {_ORIGINS[origin]}, {extent}"


def rank_runs(
    runs: Sequence[StoredRun], protocol: Protocol | None = None, keep_scores: bool = False
) -> list[Standings]:
    rows = [Row.of(run, record, protocol, keep_scores) for run in runs for record in run.manifest.configs]
    return [table for same_name in grouped(rows, lambda row: row.dataset).values() for table in _tables(same_name)]


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _tables(rows: list[Row]) -> list[Standings]:
    groups = grouped(rows, lambda r: (r.labels_digest, r.protocol, r.origin, r.lacks, r.disqualified, r.frames))
    ordered = sorted(groups.values(), key=lambda g: (bool(g[0].disqualified), len(g[0].lacks), -g[0].frames))
    tables = []
    for group in ordered:
        group.sort(key=lambda row: -(row.ap or 0.0))
        reason = _reason_apart(group[0], main=ordered[0][0])
        for place, row in enumerate(group, 1):
            row.reason, row.ranked, row.rank = reason, reason is None, None if row.disqualified else place
        if not group[0].disqualified:
            for same_clock in grouped(group, lambda row: row.clock).values():
                _mark_pareto_front(same_clock)
        tables.append(Standings(group, reason))
    return tables


def _reason_apart(row: Row, main: Row) -> str | None:
    if row.disqualified:
        return row.disqualified
    if row.lacks:
        return f"its detector lacks {len(row.lacks)} of the labelled classes, which score 0: {listed(row.lacks)}"
    if row.origin != main.origin:
        return f"measured on {_ORIGINS[row.origin]}, not on {_ORIGINS[main.origin]}"
    if row.labels_digest != main.labels_digest:
        return f"covers other frames or labels than {main.run}"
    if row.protocol != main.protocol:
        return f"scored under {row.protocol}, not {main.protocol}"
    return None


def _mark_pareto_front(rows: list[Row]) -> None:
    """Where a detector's time is unknown, the share of frames that it ran on comes before the rest of the time."""
    best = -1.0
    costs = [((row.untimed_share, row.ms, -row.ap), row) for row in rows if row.ms is not None and row.ap is not None]
    for cost, row in sorted(costs, key=lambda pair: pair[0]):
        row.pareto = -cost[2] > best
        best = max(best, -cost[2])
