"""Leaderboards and reports of stored runs."""

from pathlib import Path

from vodbench.api.arguments import PathLike, checked_protocol
from vodbench.engine.plan import Plan
from vodbench.files import local_path, output_path
from vodbench.report.board import Leaderboard
from vodbench.report.ranking import rank_runs
from vodbench.store import run_paths
from vodbench.store.run_reader import StoredRun


def leaderboard(*runs: PathLike, protocol: str | None = None) -> Leaderboard:
    """Ranks the configs of stored runs. A `protocol` other than their own scores the stored boxes again."""
    stored = [StoredRun(path) for path in dict.fromkeys(map(local_path, runs))]
    return Leaderboard(stored, rank_runs(stored, checked_protocol(protocol)))


def report(*runs: PathLike, protocol: str | None = None, out: PathLike = run_paths.REPORT) -> Path:
    """Writes one report for stored runs, and returns its path."""
    file = output_path(out)
    leaderboard(*runs, protocol=protocol).write_report(file)
    return file


def summarise(folder: Path, plan: Plan) -> Leaderboard:
    """Scores a run that has just ended, and writes its leaderboard and report into its folder."""
    stored = [StoredRun(folder)]
    board = Leaderboard(stored, rank_runs(stored, keep_scores=True))
    board.write_parquet(folder / run_paths.LEADERBOARD)
    board.write_report(folder / run_paths.REPORT)
    return board
