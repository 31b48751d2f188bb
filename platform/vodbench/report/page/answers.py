"""The few sentences that a data set's section starts with."""

from dataclasses import dataclass

from vodbench.errors import counted
from vodbench.metrics.bootstrap import paired_test
from vodbench.report.cells import amount, percent, run_suffixes, span
from vodbench.report.ranking import Standings
from vodbench.report.rows import Row


@dataclass(frozen=True)
class Answer:
    question: str
    config: str
    details: str


def answers(table: Standings) -> list[Answer]:
    best = table.rows[0]
    if best.ap is None or best.disqualified:
        return []
    suffixes = run_suffixes(table.rows)

    def answer(question: str, row: Row, more: str = "") -> Answer:
        interval = f" (95%: {span(row.ap_low, row.ap_high)})" if row.ap_low is not None else ""
        name = row.config + suffixes[row.run]
        return Answer(question, name, f"{table.figure} {percent(row.ap)}{interval}, {_cost(row)}. {more}".strip())

    top = "The most accurate" if table.figure == "AP" else "The closest to the reference"
    found = [answer(f"{top} is", best, _lead(table))]
    timed = [row for row in table.rows if row.clock == best.clock and row.ms is not None]
    for points in (1, 5) if timed else ():
        near = [row for row in timed if 100 * (best.ap - (row.ap or 0.0)) <= points]
        cheapest = min(near, key=lambda row: (row.untimed_share, row.ms))
        question = f"The cheapest within {counted(points, 'point')} of it is"
        found.append(answer(question, cheapest, _saving(cheapest, best)))
    if causal := next((row for row in table.rows if row.lookahead == 0), None):
        found.append(answer("The best with no look-ahead is", causal))
    return found


def _cost(row: Row) -> str:
    if row.ms_complete:
        cost = f"at {amount(row.ms)} ms a frame"
    else:
        cost = f"with its detector on {percent(row.untimed_share, 0)}% of frames" if row.ms else "on mixed hardware"
    return f"{cost}, reading up to {counted(row.lookahead, 'frame')} ahead" if row.lookahead else cost


def _lead(table: Standings) -> str:
    if len(table.rows) < 2 or (test := paired_test(*(row.found.resampled for row in table.rows[:2]))).low is None:
        return ""
    return f"Its lead over the next is {'more' if test.low > 0 else 'no more'} than the choice of videos could explain."


def _saving(row: Row, best: Row) -> str:
    faster = best.ms / row.ms if row.ms_complete and row.ms and best.ms else 1.0
    return f"That is {faster:.1f} times as fast." if faster >= 1.05 else ""
