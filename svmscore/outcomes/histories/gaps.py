"""Periods in which a history is damaged, so that their defaults would be missed."""

from collections.abc import Iterator

import numpy as np

from svmscore.core.arrays import Indices, Mask
from svmscore.core.errors import listed, quoted
from svmscore.core.notices import Degree, Notice
from svmscore.outcomes.histories.history import LoanHistory
from svmscore.reading.columns.ids import are_many_near, loose_id
from svmscore.reading.columns.periods import MAX_PERIODS

MANY_LOANS = 100  # in a period; fewer can be odd by chance
MOST, ALMOST_ALL = 0.5, 0.95
FEWEST_EXPECTED = 15  # rows in default, for none at all to be beyond chance
NEIGHBOURS = 3  # periods
MOST_EARLY = 0.05  # of the rows


def gap_notices(history: LoanHistory) -> Iterator[Notice]:
    yield from _respelt_ids(history)
    first = history.first_period
    step = history.step
    ages = history.periods - history.opened[history.loans]
    places = (history.periods - first) // step
    rows = np.bincount(places)

    def notice(periods: Mask, what: str, remedy: str, hides_many: bool) -> Notice:
        degree: Degree = "serious" if hides_many else "slight"
        names = history.period_names(first + step * np.flatnonzero(periods)).to_pylist()
        return Notice("history-gaps", f"{history.name} {what} {listed(names)}.", remedy=remedy, degree=degree)

    skipping = _skipping(history, places, len(rows))
    if (is_short := (rows == 0) | ((skipping > rows) & (skipping >= MANY_LOANS))).any():
        remedy = "A default seen only then is missed. Add those rows."
        yield notice(is_short, "lacks most of its loans in", remedy, hides_many=skipping[is_short].max() >= MANY_LOANS)
    if len(rows) > 1 and rows[-2] >= MANY_LOANS and rows[-1] < MOST * rows[-2]:
        is_last = np.arange(len(rows)) == len(rows) - 1
        yield notice(is_last, "has far fewer rows in its last period,", "Check that it is complete.", hides_many=False)

    is_large = rows >= MANY_LOANS
    undecided = np.bincount(places, history.undecided) / np.maximum(rows, 1)
    is_blank = is_large & (undecided >= ALMOST_ALL)
    if is_blank.any() and undecided[is_large].min() < MOST:
        yield notice(is_blank, "lacks the values that --default needs in", "Mend those periods.", hides_many=True)
    elif history.undecided.any():
        finding = f"in {history.undecided.mean():.1%} of the rows a blank or a special code leaves --default undecided."
        yield Notice("history-gaps", finding, remedy="Those rows count as missing.", degree="remark")
    if not is_blank.any() and (quiet := _without_defaults(history, ages, places)):
        is_quiet, is_abrupt = quiet
        remedy = "Has a column changed its unit or its codes? Mend those periods, or cover both forms in --default."
        what = "has no row that meets --default, against the other periods' rate, in"
        yield notice(is_quiet, what, remedy, hides_many=is_abrupt)

    if early := int(np.count_nonzero(ages < 0)):
        finding = f"{early:,} rows are from before their loan was opened, so they are in no window."
        yield Notice(
            "history-gaps",
            finding,
            remedy="Check --opened.",
            degree="remark" if early < MOST_EARLY * len(ages) else "slight",
        )
    if step > 1 and not history.is_calendar:
        finding = f"the rows are {step} periods apart, but ages and --window count single ones."
        yield Notice("history-gaps", finding, remedy="To count in such steps, number them 1, 2, 3.", degree="slight")


def _skipping(history: LoanHistory, places: Indices, count: int) -> Indices:
    """For each period, the loans that have a row before it and after it, but none in it."""
    skips = np.flatnonzero((np.diff(history.loans) == 0) & (np.diff(places) > 1))
    return np.cumsum(np.bincount(places[skips] + 1, minlength=count) - np.bincount(places[skips + 1], minlength=count))


def _without_defaults(history: LoanHistory, ages: Indices, places: Indices) -> tuple[Mask, bool] | None:
    """The runs of periods with no row in default, where rows of their ages should have had many.

    And whether one starts or ends abruptly. Defaults come and go with the economy, but never all at once.
    """
    in_default = history.met["--default"]
    defaults = np.bincount(places, in_default)
    if defaults.all():
        return None
    ages = ages.clip(0, MAX_PERIODS)
    by_age = np.bincount(ages, in_default) / np.maximum(np.bincount(ages), 1)
    expected = np.bincount(places, by_age[ages])
    runs = np.cumsum(defaults > 0)
    is_quiet = (defaults == 0) & (np.bincount(runs, expected * (defaults == 0))[runs] >= FEWEST_EXPECTED)
    if not is_quiet.any():
        return None
    is_abrupt = False
    for periods in (slice(None), slice(None, None, -1)):
        for edge in np.flatnonzero(np.diff(is_quiet[periods].astype(int)) == 1) + 1:
            beside = slice(max(edge - NEIGHBOURS, 0), edge)
            inside = slice(edge, edge + NEIGHBOURS)
            level = defaults[periods][beside].sum() / expected[periods][beside].sum()
            is_abrupt |= level * (expected * is_quiet)[periods][inside].sum() >= FEWEST_EXPECTED
    return is_quiet, bool(is_abrupt)


def _respelt_ids(history: LoanHistory) -> Iterator[Notice]:
    """A month that has been through a spreadsheet turns each of its loans into a second, short one."""
    ids = history.ids.to_pylist()
    first: dict[str, str] = {}
    twins = [(other, loan) for loan in ids if (other := first.setdefault(loose_id(loan), loan)) != loan]
    if are_many_near(len(twins), len(first)):
        finding = (
            f"{len(twins):,} ids in {history.name} differ from another only by leading zeros or case, such as "
            f"{quoted(twins[0][0])} and {quoted(twins[0][1])}, so their loans would be cut in two."
        )
        yield Notice("history-gaps", finding, remedy="Save the ids as text, alike in every period.")
