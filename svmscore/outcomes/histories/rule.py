"""The rule that gives a loan its outcome over a window, or says why it has none."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Indices, Mask
from svmscore.outcomes.histories.history import NEVER, LoanHistory

LONG_GAP = 3  # steps unwatched; a loan can default and be cured in that time
LATEST_FIRST_STATEMENT = 3  # months after opening
NOT_LOST = -1


@dataclass(frozen=True)
class Gaps:
    """Stretches in which a loan that was not closed is absent or undecided, in the order of the rows."""

    history: LoanHistory
    last_seen: Indices  # the row before each
    next_seen: Indices  # the period after it, or NEVER

    @classmethod
    def of(cls, history: LoanHistory) -> "Gaps":
        """Find a history's gaps. The time after the last row of a loan that was not closed is one too."""
        is_closed = history.meets("--closed")
        is_watched = ~history.undecided | is_closed
        is_watched[history.first_rows] = True
        rows = np.flatnonzero(is_watched)
        periods = history.periods[rows]
        following = np.append(periods[1:], NEVER).astype(periods.dtype)
        following[np.diff(history.loans[rows], append=-1) != 0] = NEVER
        opens_gap = (following - periods >= 2 * history.step) & ~is_closed[rows]
        return cls(history, rows[opens_gap], following[opens_gap])

    def last_seen_before_gap(self, loans: Indices, before: Indices, ends: Indices) -> Indices:
        """For each window, the row before a gap that leaves its loan unwatched; or NOT_LOST.

        A window runs from the step after `before` to `ends`. Such a gap starts in it, and is long or lasts to its end.
        """
        long = self._first(LONG_GAP, loans, before, ends, before + (LONG_GAP + 1) * self.history.step)
        return np.where(long == NOT_LOST, self._first(1, loans, before, ends, ends + 1), long)

    def _first(self, steps: int, loans: Indices, before: Indices, ends: Indices, until: Indices) -> Indices:
        """As `last_seen_before_gap`, for the first gap of at least `steps` that is not over before `until`."""
        history = self.history
        least = (steps + 1) * history.step
        is_long = self.next_seen - history.periods[self.last_seen] >= least
        last_seen = self.last_seen[is_long]
        next_seen = self.next_seen[is_long]
        if not len(last_seen):
            return np.full(len(loans), NOT_LOST)
        found = np.searchsorted(history.keys(history.loans[last_seen], next_seen), history.keys(loans, until))
        found = found.clip(max=len(last_seen) - 1)
        rows = last_seen[found]
        since = np.maximum(history.periods[rows], before)
        is_found = (history.loans[rows] == loans) & (next_seen[found] >= until)
        return np.where(is_found & (since + history.step <= ends) & (next_seen[found] - since >= least), rows, NOT_LOST)


@dataclass(frozen=True)
class Windows:
    """Loans, each followed from a period: that of its opening, or an as-of period."""

    loans: Indices
    starts: Indices
    left_out: dict[str, Mask]  # those that can't be followed from there, by reason
    counts_start: bool  # whether the starting period is itself in the window

    @classmethod
    def from_opening(cls, history: LoanHistory, knows_opened: bool) -> "Windows":
        """Follow every loan from its opening. One whose history starts too long after that is left out as `older`."""
        first_ages = history.periods[history.first_rows] - history.opened
        if not knows_opened:
            is_older = history.opened == history.first_period
        elif history.is_calendar:
            is_older = first_ages > max(LATEST_FIRST_STATEMENT, history.step)
        else:
            is_older = first_ages > 1
        return cls(np.arange(len(history.ids)), history.opened, {"older": is_older}, counts_start=True)

    @classmethod
    def as_of(cls, history: LoanHistory, period: int) -> "Windows":
        """Follow the loans that have a row in this period. Those already in default or closed are left out."""
        rows = np.flatnonzero(history.periods == period)
        left_out = {"in-default": history.meets("--default")[rows], "closed": history.meets("--closed")[rows]}
        return cls(history.loans[rows], history.periods[rows], left_out, counts_start=False)


@dataclass(frozen=True)
class Verdicts:
    """What became of the loan in each of some windows. Every array has an entry for each window."""

    windows: Windows
    lines: list[str]  # the names of the rule's lines: `default`, `good`, or a reason for having no outcome
    line: Indices  # the place in `lines` of the first that applies
    ages: Indices  # how much of the window has passed
    default_ages: Indices  # of the first default, in the window or after it; or NEVER
    last_seen: Indices  # the last row before a loan went unwatched in its window; or NOT_LOST

    def are(self, *lines: str) -> Mask:
        """Whether each window was decided by one of these lines of the rule."""
        return np.array([line in lines for line in self.lines])[self.line]

    @property
    def has_defaulted(self) -> Mask:
        """Whether each loan has defaulted in its window, even if the window has not passed yet."""
        return self.are("default", "young") & (self.default_ages <= self.ages)

    @property
    def is_lost_so_far(self) -> Mask:
        """Whether each loan is lost; or is young, and already on the way to being lost."""
        return self.are("lost", "young") & (self.last_seen != NOT_LOST) & ~self.has_defaulted

    @property
    def is_followed(self) -> Mask:
        """Whether each loan could be followed from the start of its window."""
        return ~self.are(*self.windows.left_out)

    @property
    def counts(self) -> dict[str, int]:
        """How many windows each line of the rule decided."""
        return dict(zip(self.lines, np.bincount(self.line, minlength=len(self.lines)).tolist(), strict=True))


def judge(history: LoanHistory, gaps: Gaps, windows: Windows, length: int) -> Verdicts:
    """Apply the rule to windows of `length` periods: each gets an outcome, or the reason why it has none."""
    loans = windows.loans
    starts = windows.starts
    ends = starts + length
    firsts = starts if windows.counts_start else starts + 1
    defaults = history.first_met("--default", loans, firsts)

    so_far = np.minimum(ends, history.last_period)
    last_seen = gaps.last_seen_before_gap(loans, starts - history.step if windows.counts_start else starts, so_far)
    last_rows = history.last_rows[loans]
    leaves = (history.periods[last_rows] < so_far) & ~history.meets("--closed")[last_rows]
    last_seen = np.where(leaves & (last_seen == NOT_LOST), last_rows, last_seen)

    lines = windows.left_out | {  # the first that applies decides
        "young": ends > history.last_period,
        "default": defaults <= ends,
        "lost": last_seen != NOT_LOST,
        "indeterminate": history.first_met("--indeterminate", loans, firsts) <= ends,
        "good": np.ones(len(loans), bool),
    }
    return Verdicts(
        windows,
        list(lines),
        np.argmax(list(lines.values()), axis=0).astype(np.int8),
        (history.last_period - starts).clip(0, length),
        np.where(defaults == NEVER, NEVER, defaults - starts),
        last_seen,
    )
