"""Whether so many loans are lost, or such risky ones, that the default rate of the rest can't be true."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.notices import Notice
from svmscore.outcomes.histories.history import LoanHistory
from svmscore.outcomes.histories.rule import LONG_GAP, Verdicts

MOST_LOST = 0.05  # of the loans that are old enough
MOST_HIDDEN = 0.1  # of the defaults: the lost loans that may well be defaults themselves
FEWEST_HIDDEN = 5
RISKY = 3  # times the usual chance of a default within a few steps
STATES = 30  # for a column with more values than this
MOST_ROWS = 1_000_000  # enough to tell which states are risky


def lost_loans_notices(history: LoanHistory, verdicts: Sequence[Verdicts]) -> Iterator[Notice]:
    found = _hidden_defaults(history, verdicts) or _too_many(history, verdicts)
    if found:
        yield Notice("lost-loans", found[0], remedy=found[1])


def _hidden_defaults(history: LoanHistory, verdicts: Sequence[Verdicts]) -> tuple[str, str] | None:
    """The finding and its remedy, if the lost may hide many defaults. Young ones would blind the early warning."""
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


def _too_many(history: LoanHistory, verdicts: Sequence[Verdicts]) -> tuple[str, str] | None:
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
    lost_values = lost_values[~np.isnan(lost_values)]
    distinct = np.union1d(values[~np.isnan(values)], lost_values)
    edges = distinct[:: 1 + len(distinct) // STATES]
    states, lost_states = (np.searchsorted(edges, part, side="right") for part in (values, lost_values))
    rows = np.bincount(states, minlength=len(edges) + 1)
    defaults = np.bincount(states, defaults_soon, len(edges) + 1)
    is_risky = (defaults + 0.5) / (rows + 1) > min(
        RISKY * (defaults.sum() + 1) / rows.sum(), 0.49
    )  # or seen only there
    return int(is_risky[lost_states].sum()), len(lost_values) * float(is_risky[states].mean())


def _stay_undecided(history: LoanHistory, last_seen: Indices) -> Mask:
    """Whether each lost loan stays on the book for some steps, and is never decided again."""
    last_rows = history.last_rows[history.loans[last_seen]]
    decided = np.cumsum(~history.undecided, dtype=np.int32)
    return (last_rows - last_seen >= LONG_GAP) & (decided[last_rows] == decided[last_seen])
