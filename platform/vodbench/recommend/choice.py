"""Which configs are worth more clips, and which one wins."""

from collections.abc import Mapping
from dataclasses import dataclass

from vodbench.errors import BadInput
from vodbench.recommend.request import Budget
from vodbench.report.cells import amount
from vodbench.report.measurements import Measurements

KEPT_SHARE = 0.95  # of the best config's figure, where no cost is given
_DOUBT = 0.06  # how far a few clips may misjudge a figure
_TIME_DOUBT = 1.15
_MOST_SURVIVORS, _MOST_FINALISTS = 16, 3

Measured = Mapping[str, Measurements]  # by config


@dataclass(frozen=True)
class Choice:
    budget: Budget

    def survivors(self, measured: Measured) -> list[str]:
        """Those that could still win."""
        eligible = self._eligible(measured, _TIME_DOUBT)
        best = _best(eligible)
        floor = _ap(eligible[best]) * (1 if self.budget.limits_cost else KEPT_SHARE) - _DOUBT
        near = [name for name, found in eligible.items() if _ap(found) >= floor]
        if self.budget.limits_cost:
            near.sort(key=lambda name: -_ap(eligible[name]))
        else:
            near.sort(key=lambda name: _cost(eligible[name]))
            near = [
                n for k, n in enumerate(near) if all(_ap(eligible[o]) < _ap(eligible[n]) + _DOUBT / 2 for o in near[:k])
            ]
        return list(dict.fromkeys([self.winner(measured), best, *near]))[:_MOST_SURVIVORS]

    def winner(self, measured: Measured) -> str:
        eligible = self._eligible(measured)
        best = _best(eligible)
        if self.budget.limits_cost:
            return best
        good = (name for name, found in eligible.items() if _ap(found) >= KEPT_SHARE * _ap(eligible[best]))
        return min(good, key=lambda name: _cost(eligible[name]))

    def finalists(self, measured: Measured) -> list[str]:
        """The winner and its stand-ins: with a budget cheaper configs, and without one better ones up to the best."""
        eligible, chosen = self._eligible(measured), [self.winner(measured)]
        while len(chosen) < _MOST_FINALISTS:
            last = eligible[chosen[-1]]
            if self.budget.limits_cost:
                cheaper = {name: found for name, found in eligible.items() if _cost(found) < _cost(last)}
                following = _best(cheaper) if cheaper else None
            else:
                better = [name for name, found in eligible.items() if _ap(found) >= _ap(last) + 0.01]
                following = min(better, key=lambda name: _cost(eligible[name]), default=None)
            if following is None:
                break
            chosen.append(following)
        return list(dict.fromkeys([*chosen, _best(eligible)]))

    def holds(self, name: str, measured: Measured) -> bool:
        """Whether clips that the search has not seen bear it out."""
        if not self._within(measured[name], 1.0):
            return False
        best = max(_ap(found) for found in measured.values() if self._within(found, _TIME_DOUBT))
        return _ap(measured[name]) >= (KEPT_SHARE - (0 if self.budget.limits_cost else 0.01)) * best

    def _eligible(self, measured: Measured, slack: float = 1.0) -> dict[str, Measurements]:
        eligible = {name: found for name, found in measured.items() if self._within(found, slack)}
        if not eligible:
            name, found = min(measured.items(), key=lambda entry: _cost(entry[1]))
            if found.untimed_share or (self.budget.max_gmacs and found.gmacs is None):
                raise BadInput(f"the cost of {name} is unknown, so it cannot be held to {self.budget}")
            cost = f"{amount(1000 / (found.ms or 1))} frames/s and {amount(found.gmacs)} GMACs"
            raise BadInput(f"no config has {self.budget}. The cheapest is {name}, at {cost}")
        return eligible

    def _within(self, found: Measurements, slack: float) -> bool:
        budget = self.budget
        return (
            (budget.max_lookahead is None or (found.lookahead or 0) <= budget.max_lookahead)
            and (not budget.max_gmacs or (found.gmacs is not None and found.gmacs <= budget.max_gmacs))
            and (not budget.min_fps or (not found.untimed_share and (found.ms or 0) * budget.min_fps <= 1000 * slack))
        )


def _ap(found: Measurements) -> float:
    return found.ap or 0.0


def _cost(found: Measurements) -> tuple[float, float]:
    return found.untimed_share, found.ms or 0.0


def _best(measured: Measured) -> str:
    return min(measured, key=lambda name: (-round(_ap(measured[name]), 4), _cost(measured[name])))
