"""What `vodbench recommend` concluded, as it is kept in the run's folder and shown."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from vodbench.paths import AnyPath
from vodbench.report.cells import Cells
from vodbench.report.terminal import printable, titled
from vodbench.store import run_paths


class Recommendation(BaseModel):
    config: str
    score_threshold: float
    sentences: list[str]
    tables: dict[str, Cells]  # by title

    def as_text(self) -> str:
        tables = (titled([title], cells) for title, cells in self.tables.items())
        return "\n\n".join(["\n".join(map(printable, self.sentences)), *tables])


def stored_recommendation(run: AnyPath) -> Recommendation | None:
    with suppress(OSError, ValidationError):
        return Recommendation.model_validate_json((run / run_paths.RECOMMENDATION).read_bytes())
    return None
