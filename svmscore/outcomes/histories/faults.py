"""Faults that would make a history's default rate untrue: damaged periods, and loans that were lost from view."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import listed, quoted
from svmscore.core.notices import Degree, Notice
from svmscore.outcomes.histories.history import LoanHistory
from svmscore.outcomes.histories.rule import LONG_GAP, Verdicts
from svmscore.reading.columns.ids import loose_id, many_match_loosely
from svmscore.reading.columns.periods import MAX_PERIODS

MANY_LOANS = 100  # in a period; fewer can be odd by chance
MOST, ALMOST_ALL = 0.5, 0.95
FEWEST_EXPECTED = 15  # rows in default, for none at all to be beyond chance
NEIGHBOURS = 3  # periods
MOST_EARLY = 0.05  # of the rows
MOST_LOST = 0.05  # of the loans that are old enough
MOST_HIDDEN = 0.1  # of the defaults: the lost loans that may well be defaults themselves
FEWEST_HIDDEN = 5
RISKY = 3  # times the usual chance of a default within a few steps
STATES = 30  # for a column with more values than this
MOST_ROWS = 1_000_000  # enough to tell which states are risky


def gap_notices(history: LoanHistory) -> Iterator[Notice]:
    """Notices of damage to a history, such as respelt ids, or periods that are missing, blank or free of defaults."""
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
        what = "has no row that meets --default, though its other periods have many, in"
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
        finding = f"the rows are {step} periods apart, but ages and --window count single periods."
        yield Notice("history-gaps", finding, remedy="To count in such steps, number them 1, 2, 3.", degree="slight")


def _skipping(history: LoanHistory, places: Indices, count: int) -> Indices:
    """For each period, the number of loans that have a row before it and after it, but none in it."""
    skips = np.flatnonzero((np.diff(history.loans) == 0) & (np.diff(places) > 1))
    return np.cumsum(np.bincount(places[skips] + 1, minlength=count) - np.bincount(places[skips + 1], minlength=count))


def _without_defaults(history: LoanHistory, ages: Indices, places: Indices) -> tuple[Mask, bool] | None:
    """Find the runs of periods with no row in default, where rows of their ages should have had many.

    Returns those periods, and whether a run starts or ends abruptly; or None if there is no such run. Defaults come and
    go with the economy, but never all at once.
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
    """A notice if many ids differ from another only by leading zeros or case.

    A month that has been through a spreadsheet turns each of its loans into a second, short one.
    """
    ids = history.ids.to_pylist()
    first: dict[str, str] = {}
    twins = []
    for loan in ids:
        first_spelling = first.setdefault(loose_id(loan), loan)
        if first_spelling != loan:
            twins.append((first_spelling, loan))
    if many_match_loosely(len(twins), len(first)):
        finding = (
            f"{len(twins):,} ids in {history.name} differ from another only by leading zeros or case, such as "
            f"{quoted(twins[0][0])} and {quoted(twins[0][1])}, so their loans would be cut in two."
        )
        yield Notice("history-gaps", finding, remedy="Save the ids as text, alike in every period.")


def lost_loans_notices(history: LoanHistory, verdicts: Sequence[Verdicts]) -> Iterator[Notice]:
    """A notice if the loans that were lost from view may hide many defaults, or are too many to leave out."""
    found = _hidden_defaults(history, verdicts) or _too_many_lost(history, verdicts)
    if found:
        finding, remedy = found
        yield Notice("lost-loans", finding, remedy=remedy)


def _hidden_defaults(history: LoanHistory, verdicts: Sequence[Verdicts]) -> tuple[str, str] | None:
    """The finding and its remedy, if the lost loans may hide many defaults.

    Young loans count too, as losing them would blind the early warning.
    """
    last_seen = np.concatenate([part.last_seen[part.is_lost_so_far] for part in verdicts])
    defaults = sum(int(part.has_defaulted.sum()) for part in verdicts)
    least = max(MOST_HIDDEN * defaults, FEWEST_HIDDEN)
    if len(last_seen) <= least:
        return None
    in_arrears, by_chance = _in_arrears(history, last_seen)
    if in_arrears - by_chance > max(least, 3 * np.sqrt(by_chance)):
        return (
            f"{in_arrears:,} loans were last seen in arrears, and then leave the history or go blank within the "
            f"window. Only {defaults:,} are counted as defaults, so the rate is too low.",
            "Were they sold, written off or moved to collections? Add their rows, or count that state in --default.",
        )
    if (blank := int(_stay_undecided(history, last_seen).sum())) > least:
        return (
            f"{blank:,} loans stay on the book, but a blank or a special code leaves --default undecided from some "
            f"period on. They may be defaults, beside the {defaults:,} that are counted.",
            "If a blank means written off, add that status to --default; if it means repaid, to --closed. "
            "If it means no arrears, write the column as COALESCE(COLUMN, 0).",
        )
    return None


def _too_many_lost(history: LoanHistory, verdicts: Sequence[Verdicts]) -> tuple[str, str] | None:
    """The finding and its remedy, if too many are lost for the rest to stand for them all."""
    last_seen = np.concatenate([part.last_seen[part.are("lost")] for part in verdicts])
    judged = sum(int(part.are("default", "lost", "indeterminate", "good").sum()) for part in verdicts)
    if len(last_seen) <= MOST_LOST * judged:
        return None
    lost = f"{len(last_seen):,} of the {judged:,} loans that are old enough ({len(last_seen) / judged:.0%})"
    if np.mean(last_seen != history.last_rows[history.loans[last_seen]]) > 0.5:
        return (
            f"{lost} are absent or blank for a part of the window, in which they may have defaulted.",
            "Add the missing rows. If a blank means no arrears, write the column as COALESCE(COLUMN, 0).",
        )
    remedy = "Say what a repaid loan's last row looks like, with --closed."
    if "--closed" in history.met:
        remedy = "Check that --closed covers every way of repaying, and that no period's file is cut short."
    cause = "leave the history within the window, with no default"
    return f"{lost} {cause}. If they were repaid, leaving them out inflates the rate.", remedy


def _in_arrears(history: LoanHistory, last_seen: Indices) -> tuple[int, float]:
    """How many of these rows are in a state from which loans often default; and how many would be by chance.

    The states are the values of a column that --default reads. The loans that were not lost show which are risky.
    """
    is_evidence = ~history.meets("--default") & ~history.undecided
    is_evidence &= ~np.isin(np.arange(len(history.ids)), history.loans[last_seen])[history.loans]
    rows = np.flatnonzero(is_evidence)
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    if not len(rows):
        return 0, 0.0
    periods = history.periods[rows]
    defaults_soon = history.first_met("--default", history.loans[rows], periods) <= periods + LONG_GAP * history.step
    counts = [_in_risky_states(values[rows], defaults_soon, values[last_seen]) for values in history.arrears]
    return max(counts, key=lambda count: count[0] - count[1])


def _in_risky_states(values: Floats, defaults_soon: Mask, lost_values: Floats) -> tuple[int, float]:
    """What `_in_arrears` counts, for the states of one column. `values` are those of loans that were not lost."""
    lost_values = lost_values[~np.isnan(lost_values)]
    distinct = np.union1d(values[~np.isnan(values)], lost_values)
    edges = distinct[:: 1 + len(distinct) // STATES]
    states = np.searchsorted(edges, values, side="right")
    lost_states = np.searchsorted(edges, lost_values, side="right")
    rows = np.bincount(states, minlength=len(edges) + 1)
    defaults = np.bincount(states, defaults_soon, len(edges) + 1)
    # A state that only the lost were seen in gets a rate of 0.5, so the cap makes it risky.
    risky_rate = min(RISKY * (defaults.sum() + 1) / rows.sum(), 0.49)
    is_risky = (defaults + 0.5) / (rows + 1) > risky_rate
    return int(is_risky[lost_states].sum()), len(lost_values) * float(is_risky[states].mean())


def _stay_undecided(history: LoanHistory, last_seen: Indices) -> Mask:
    """Whether each lost loan stays on the book for some steps, and is never decided again."""
    last_rows = history.last_rows[history.loans[last_seen]]
    decided = np.cumsum(~history.undecided, dtype=np.int32)
    return (last_rows - last_seen >= LONG_GAP) & (decided[last_rows] == decided[last_seen])
