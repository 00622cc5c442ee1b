"""How defaults build up with age, and how loans roll from state to state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.arrays import Floats, Indices, Mask
from svmscore.commands.outcomes.history import LoanHistory
from svmscore.files.names import natural_key

LEAST_REACHING = 0.1  # of the loans; an age that fewer have reached is too rough to stand for "eventually"


@dataclass(frozen=True)
class Cohort:
    opened: str | int
    loans: int
    defaults: Indices  # cumulative, from age 0 to the last that it has reached


@dataclass(frozen=True)
class Roll:
    before: str
    after: str
    rows: int


@dataclass(frozen=True)
class Maturity:
    """All vintages as one curve. Each age adds the new defaults of the vintages that have reached it."""

    loans: Indices  # by age
    rates: Floats  # cumulative

    @classmethod
    def of(cls, cohorts: Sequence[Cohort]) -> "Maturity":
        loans = np.zeros(max((len(each.defaults) for each in cohorts), default=0), int)
        fresh = np.zeros(len(loans))
        for cohort in cohorts:
            loans[: len(cohort.defaults)] += cohort.loans
            fresh[: len(cohort.defaults)] += np.diff(cohort.defaults, prepend=0)
        is_shown = loans >= LEAST_REACHING * loans.max(initial=0)
        return cls(loans[is_shown], np.cumsum(fresh / loans)[is_shown])

    @property
    def horizon(self) -> int:
        return len(self.rates) - 1

    def caught(self, window: int) -> float | None:
        """The share of the defaults by the horizon. None unless the history looks beyond the window."""
        if window >= self.horizon or not self.rates[-1]:
            return None
        return float(self.rates[window] / self.rates[-1])


def vintages(history: LoanHistory, is_watched: Mask, default_ages: Indices) -> list[Cohort]:
    """Of the loans that were watched from their start."""
    loans = pa.table({"opened": history.opened[is_watched], "age": default_ages[is_watched]})
    grouped = loans.group_by("opened").aggregate([("age", "list")]).sort_by("opened")
    opened = grouped["opened"].to_numpy()
    reaches = np.maximum(history.periods.max() - opened + 1, 0)
    found = []
    for name, reach, own in zip(history.period_names(opened).to_pylist(), reaches, grouped["age_list"], strict=True):
        ages = own.values.to_numpy()
        found.append(Cohort(name, len(ages), np.cumsum(np.bincount(ages[ages < reach], minlength=reach))))
    return found


def distinct_periods(history: LoanHistory) -> Indices:
    return np.sort(pc.unique(pa.array(history.periods)).to_numpy())


def period_step(history: LoanHistory) -> int:
    """One; but three in a history of dates that is kept by the quarter."""
    return int(np.gcd.reduce(np.diff(distinct_periods(history)))) or 1


def rolls(history: LoanHistory) -> list[Roll] | None:
    """From each period to the next. A loan that skips one is not counted across the gap."""
    states = history.states
    if states is None:
        return None
    follows = (np.diff(history.loans) == 0) & (np.diff(history.periods) == period_step(history))
    moves = pa.table({"before": states.codes[:-1][follows], "after": states.codes[1:][follows]})
    counts = moves.group_by(["before", "after"]).aggregate([([], "count_all")]).to_pylist()
    found = [Roll(states.names[each["before"]], states.names[each["after"]], each["count_all"]) for each in counts]
    return sorted(found, key=lambda each: (natural_key(each.before), natural_key(each.after)))
