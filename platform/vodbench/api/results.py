"""Leaderboards, reports and comparisons of stored runs."""

from collections.abc import Sequence

from vodbench.api.arguments import PathLike, checked_choice, parsed_paths
from vodbench.errors import BadInput
from vodbench.experiment import Experiment
from vodbench.files import output_path
from vodbench.footage import Dataset, Protocol
from vodbench.paths import AnyPath
from vodbench.report.board import Leaderboard
from vodbench.report.comparison import Check, check_against
from vodbench.report.ranking import rank_runs
from vodbench.store import run_paths
from vodbench.store.run_reader import StoredRun


def leaderboard(*runs: PathLike, protocol: str | None = None) -> Leaderboard:
    """Ranks the configs of stored runs. A `protocol` other than their own scores the stored boxes again."""
    chosen = checked_choice("protocol", protocol, Protocol) if protocol else None
    stored = [StoredRun(path) for path in parsed_paths(runs)]
    return Leaderboard(stored, rank_runs(stored, chosen))


def report(
    *runs: PathLike, protocol: str | None = None, out: PathLike = run_paths.REPORT, pictures: bool = True
) -> AnyPath:
    """Writes one report for stored runs, with the pictures that they hold, and returns its path."""
    file = output_path(out)
    leaderboard(*runs, protocol=protocol).write_report(file, pictures)
    return file


def check(
    run: PathLike, baseline: PathLike, *, ap_margin: float = 0.5, cost_margin: float = 5.0, time_margin: float = 25.0
) -> Check:
    """Finds where a run is worse than its baseline: by points of AP, or by percent of MACs or of time."""
    if not all(margin >= 0 for margin in (ap_margin, cost_margin, time_margin)):
        raise BadInput("a margin must be 0 or more")
    return check_against(leaderboard(run).rows, leaderboard(baseline).rows, ap_margin, cost_margin, time_margin)


def rank_and_store(folder: AnyPath) -> Leaderboard:
    """Scores a run that has just ended, and writes its leaderboard into its folder."""
    run = StoredRun(folder)
    board = Leaderboard([run], rank_runs([run], keep_scores=True))
    board.write_parquet(folder / run_paths.LEADERBOARD)
    return board


def write_run_report(board: Leaderboard, experiment: Experiment, datasets: Sequence[Dataset]) -> None:
    from vodbench.report.pictures import take_pictures  # imports OpenCV

    for dataset in datasets:
        take_pictures(board.runs[0], experiment, dataset, board.rows)
    board.write_report(board.runs[0].path / run_paths.REPORT)
