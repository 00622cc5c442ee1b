"""How defaults build up with age, and how loans roll from state to state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.outcomes.histories.history import NEVER, LoanHistory
from svmscore.outcomes.histories.rule import Verdicts

EXITS = ("closed", "gone")  # where a loan goes that has no row in the next period
LEAST_REACHING = 0.1  # of the loans; an age that fewer have reached is too rough to stand for "eventually"


@dataclass(frozen=True)
class Cohort:
    """A vintage: the loans that were followed from one period, and how many had defaulted by each age."""

    opened: str | int
    loans: int
    defaults: Indices  # cumulative, from age 0 to the last that it has reached


@dataclass(frozen=True)
class Rolls:
    """How many rows in each state are in each state one step later."""

    states: list[str]
    counts: Indices  # states x destinations

    @property
    def destinations(self) -> list[str]:
        return [*self.states, *EXITS]


@dataclass(frozen=True)
class Maturity:
    """All vintages as one curve. Each age adds the new defaults of the vintages that have reached it."""

    loans: Indices  # by age
    rates: Floats  # cumulative

    @classmethod
    def of(cls, cohorts: Sequence[Cohort]) -> "Maturity":
        """Pool the vintages, up to the last age that enough of the loans have reached."""
        loans = np.zeros(max((len(cohort.defaults) for cohort in cohorts), default=0), int)
        fresh = np.zeros(len(loans))
        for cohort in cohorts:
            loans[: len(cohort.defaults)] += cohort.loans
            fresh[: len(cohort.defaults)] += np.diff(cohort.defaults, prepend=0)
        is_shown = loans >= LEAST_REACHING * loans.max(initial=0)
        return cls(loans[is_shown], np.cumsum(fresh / loans)[is_shown])

    @property
    def horizon(self) -> int:
        """The last age on the curve; -1 if it is empty."""
        return len(self.rates) - 1

    def caught(self, window: int) -> float | None:
        """The share of the defaults by the horizon that come within a window.

        It is None unless the history looks beyond the window, and has a default.
        """
        if window >= self.horizon or not self.rates[-1]:
            return None
        return float(self.rates[window] / self.rates[-1])


def vintages(history: LoanHistory, verdicts: Verdicts) -> list[Cohort]:
    """A cohort for each period from which loans were followed. A curve ends where its loans' rows do."""
    followed = np.flatnonzero(verdicts.is_followed)
    followed = followed[np.argsort(verdicts.windows.starts[followed], kind="stable")]
    starts, firsts = np.unique(verdicts.windows.starts[followed], return_index=True)
    names = history.period_names(starts).to_pylist()
    cohorts = []
    for name, start, members in zip(names, starts.tolist(), np.split(followed, firsts[1:]), strict=False):
        ages = verdicts.default_ages[members]
        last_rows = history.last_rows[verdicts.windows.loans[members]]
        is_settled = (ages != NEVER) | history.meets("--closed")[last_rows]
        last_age = history.last_period - start
        if not is_settled.all():
            last_age = int(np.where(ages == NEVER, history.periods[last_rows] - start, ages).max())
        reach = max(last_age + 1, 0)
        cohorts.append(Cohort(name, len(ages), np.cumsum(np.bincount(ages[ages < reach], minlength=reach))))
    return cohorts


def rolls(history: LoanHistory) -> Rolls | None:
    """Count the moves from each row's state to the loan's next, or out of the book. None without --state.

    The rows of the last period have nowhere to go yet.
    """
    states = history.states
    if states is None:
        return None
    count = len(states.names)
    follows = (np.diff(history.loans, append=-1) == 0) & (np.diff(history.periods, append=NEVER) <= history.step)
    exits = np.where(history.meets("--closed"), np.int16(count), np.int16(count + 1))
    after = np.where(follows, np.roll(states.codes, -1), exits)
    has_moved = follows | (history.periods + history.step <= history.last_period)
    moves = (states.codes * (count + len(EXITS)) + after)[has_moved]
    counts = np.bincount(moves, minlength=count * (count + len(EXITS))).reshape(count, -1)
    used = np.flatnonzero(counts.sum(axis=1) + counts.sum(axis=0)[:count]).tolist()
    return Rolls([states.names[state] for state in used], counts[np.ix_(used, [*used, count, count + 1])])
