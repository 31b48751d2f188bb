"""The Python interface. Each command of `vodbench` is one call of it. Bad input raises `BadInput`.

torch, Ray and plotly take seconds to import, so they are imported only by the calls that need them.
"""

from vodbench.api.inspecting import inspect
from vodbench.api.recommending import Recommended, apply, capacity, load, recommend
from vodbench.api.results import check, leaderboard, report
from vodbench.api.running import Run, dry_run, run
from vodbench.api.scoring import export, score
from vodbench.api.training import train
from vodbench.errors import BadInput
from vodbench.report.board import Leaderboard

__all__ = [
    "BadInput",
    "Leaderboard",
    "Recommended",
    "Run",
    "apply",
    "capacity",
    "check",
    "dry_run",
    "export",
    "inspect",
    "leaderboard",
    "load",
    "recommend",
    "report",
    "run",
    "score",
    "train",
]
