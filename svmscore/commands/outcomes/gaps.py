"""Periods in which a history is damaged, so that their defaults would be missed."""

from collections.abc import Iterator

import numpy as np

from svmscore.arrays import Indices, Mask
from svmscore.commands.outcomes.curves import period_step
from svmscore.commands.outcomes.history import MAX_PERIODS, LoanHistory
from svmscore.errors import listed
from svmscore.notices import Notice

MANY_LOANS = 100  # in a period; fewer can be odd by chance
MOST, ALMOST_ALL = 0.5, 0.95
FEWEST_EXPECTED = 15  # rows in default, for none at all to be beyond chance
MOST_EARLY = 0.05  # of the rows


def gap_notices(history: LoanHistory, ages: Indices) -> Iterator[Notice]:
    first = int(history.periods.min())
    step = period_step(history)
    places = (history.periods - first) // step
    rows = np.bincount(places)

    def notice(periods: Mask, what: str, remedy: str, mild: bool) -> Notice:
        names = history.period_names(first + step * np.flatnonzero(periods)).to_pylist()
        return Notice("history-gaps", f"{history.name} {what} {listed(names)}.", remedy=remedy, mild=mild)

    skipping = _skipping(history, places, len(rows))
    if (is_short := (rows == 0) | ((skipping > rows) & (skipping >= MANY_LOANS))).any():
        remedy = "A default seen only then is missed. Add those rows."
        yield notice(is_short, "lacks most of its loans in", remedy, mild=skipping[is_short].max() < MANY_LOANS)
    if len(rows) > 1 and rows[-2] >= MANY_LOANS and rows[-1] < MOST * rows[-2]:
        is_last = np.arange(len(rows)) == len(rows) - 1
        yield notice(is_last, "has far fewer rows in its last period,", "Check that it is complete.", mild=True)

    is_large = rows >= MANY_LOANS
    undecided = np.bincount(places, history.undecided) / np.maximum(rows, 1)
    is_blank = is_large & (undecided >= ALMOST_ALL)
    if is_blank.any() and undecided[is_large].min() < MOST:
        yield notice(is_blank, "lacks the values that --default needs in", "Mend those periods.", mild=False)
    elif history.undecided.any():
        finding = f"in {history.undecided.mean():.1%} of the rows a blank leaves --default undecided, and so not met."
        yield Notice("history-gaps", finding, remedy="Check that a blank means no arrears.", quiet=True)
    if not is_blank.any() and (is_quiet := _without_defaults(history, ages, places)).any():
        remedy = "Has a column changed its unit or its codes?"
        yield notice(
            is_quiet, "has no row that meets --default, against the other periods' rate, in", remedy, mild=True
        )

    if early := int(np.count_nonzero(ages < 0)):
        finding = f"{early:,} rows are from before their loan was opened, so they are in no window."
        yield Notice("history-gaps", finding, remedy="Check --opened.", mild=True, quiet=early < MOST_EARLY * len(ages))
    if step > 1:
        finding = f"the rows are {step} periods apart, but ages and --window count single ones."
        yield Notice("history-gaps", finding, remedy="To count in such steps, number them 1, 2, 3.", mild=True)


def _skipping(history: LoanHistory, places: Indices, count: int) -> Indices:
    """For each period, the loans that have a row before it and after it, but none in it."""
    skips = np.flatnonzero((np.diff(history.loans) == 0) & (np.diff(places) > 1))
    return np.cumsum(np.bincount(places[skips] + 1, minlength=count) - np.bincount(places[skips + 1], minlength=count))


def _without_defaults(history: LoanHistory, ages: Indices, places: Indices) -> Mask:
    """The runs of periods with no row in default, where rows of their ages should have had many."""
    in_default = history.met["--default"]
    ages = ages.clip(0, MAX_PERIODS)
    by_age = np.bincount(ages, in_default) / np.maximum(np.bincount(ages), 1)
    expected = np.bincount(places, by_age[ages])
    is_quiet = np.bincount(places, in_default) == 0
    runs = np.cumsum(~is_quiet)
    return is_quiet & (np.bincount(runs, expected * is_quiet)[runs] >= FEWEST_EXPECTED)
