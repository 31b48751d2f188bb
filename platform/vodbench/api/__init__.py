"""The Python interface. Each command of `vodbench` is one call of it. Bad input raises `BadInput`.

torch, Ray and plotly take seconds to import, so they are imported only by the calls that need them.
"""

from vodbench.api.results import leaderboard, report
from vodbench.api.running import Run, dry_run, run
from vodbench.api.scoring import score
from vodbench.api.training import train
from vodbench.errors import BadInput
from vodbench.report.board import Leaderboard

__all__ = ["BadInput", "Leaderboard", "Run", "dry_run", "leaderboard", "report", "run", "score", "train"]
