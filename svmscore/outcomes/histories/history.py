"""A history of loans, as the few numbers that each loan and period contributes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.notices import Notice
from svmscore.reading.columns.periods import period_names
from svmscore.reading.columns.values import Levels

NEVER = 2**30  # as a period or an age


@dataclass(frozen=True)
class Request:
    """What the command line says of a history, and of the outcomes to be made from it."""

    id: str
    period: str
    opened: str | None
    state: str | None
    conditions: dict[str, str]  # by option
    window: int
    as_of: tuple[str, ...] = ()
    bands: list[float] | None = None  # of the state


@dataclass(frozen=True)
class LoanHistory:
    """A history of loans, with a row for each loan and period.

    The rows are in the order of the loans' first appearance, and then of their periods. An array has an entry for each
    row unless its comment says otherwise.
    """

    name: str
    id_name: str
    period_name: str
    ids: pa.Array  # for each loan
    opened: Indices  # for each loan
    is_calendar: bool  # periods are then months from January 1970
    loans: Indices
    periods: Indices
    met: dict[str, Mask]  # by option
    undecided: Mask  # where a blank or a special code leaves --default undecided
    arrears: list[Floats]  # the columns that --default reads, with a category's levels as numbers
    states: Levels | None
    notices: list[Notice]

    def period_names(self, periods: Indices) -> pa.Array:
        return period_names(periods, self.is_calendar)

    def meets(self, option: str) -> Mask:
        """Whether each row meets the condition of an option, such as --closed. No row meets one that was not given."""
        return self.met.get(option, np.zeros(len(self.loans), bool))

    @cached_property
    def first_period(self) -> int:
        return int(self.periods.min())

    @cached_property
    def last_period(self) -> int:
        return int(self.periods.max())

    @cached_property
    def first_rows(self) -> Indices:
        """Each loan's first row."""
        return np.flatnonzero(np.diff(self.loans, prepend=-1))

    @cached_property
    def last_rows(self) -> Indices:
        """Each loan's last row."""
        return np.append(self.first_rows[1:], len(self.loans)) - 1

    @cached_property
    def step(self) -> int:
        """The periods from one of a loan's rows to its next: one, or three in a history that is kept by the quarter."""
        gaps = np.bincount(np.diff(self.periods)[np.diff(self.loans) == 0])
        if not gaps.any():
            return 1
        # With dates, a loan's first or last row may fall between two reporting dates.
        return int(gaps.argmax() if self.is_calendar else np.gcd.reduce(np.flatnonzero(gaps)))

    def keys(self, loans: Indices, periods: Indices) -> Indices:
        """A sort key for each loan and period, which rises as the rows do.

        Any period after the history's last counts as the one just after it.
        """
        span = self.last_period - self.first_period + 1
        return loans.astype(np.int64) * (span + 1) + (periods - self.first_period).clip(0, span)

    def first_met(self, option: str, loans: Indices, periods: Indices) -> Indices:
        """For each of these loans, the first period that meets the condition, from the one given onwards; or NEVER."""
        rows = np.flatnonzero(self.meets(option))
        found = np.searchsorted(self.keys(self.loans[rows], self.periods[rows]), self.keys(loans, periods))
        is_same_loan = np.append(self.loans[rows], -1)[found] == loans
        return np.where(is_same_loan, np.append(self.periods[rows], NEVER)[found], NEVER)
