"""Made-up histories, and the rule for outcomes worked out one loan and one period at a time."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.support import loan_book

MONTHLY = ["--id", "id", "--period", "month", "--default", "dpd >= 90", "--closed", "status = 'repaid'"]


class Month(NamedTuple):
    """One row of a history. `default` is None where a blank leaves it undecided."""

    loan: object
    period: int
    opened: int | None
    default: bool | None
    closed: bool
    indeterminate: bool = False
    state: str = ""


def by_loan(rows):
    loans = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.period):
        loans[str(row.loan)][row.period] = row
    return loans


def is_lost(months, first, last):
    """`months` are one loan's rows by period. The window runs from `first` to `last`."""
    unwatched = 0
    is_closed = False
    for period in range(min(months), last + 3):
        row = months.get(period)
        if row and (row.default is not None or row.closed or period == min(months)):
            is_closed = row.closed
            unwatched = 0
        elif not is_closed and period >= first:
            unwatched += 1
        if unwatched and (period == last or (unwatched == 3 and period - 2 <= last)):
            return True
    return False


def verdict(months, start, first, window, end_of_history):
    """Such as "1 at 4", "0", "lost" or "young at 2". The window's first period is `first`."""
    inside = [row for row in months.values() if first <= row.period <= start + window]
    default_ages = [row.period - start for row in inside if row.default]
    at = f" at {default_ages[0]}" if default_ages else ""
    if start + window > end_of_history:
        return f"young{at}"
    if default_ages:
        return f"1{at}"
    if is_lost(months, first, start + window):
        return "lost"
    return "indeterminate" if any(row.indeterminate for row in inside) else "0"


def from_opening(rows, window):
    """Each loan's verdict and age."""
    start_of_history = min(row.period for row in rows)
    end_of_history = max(row.period for row in rows)
    found = {}
    for loan, months in by_loan(rows).items():
        first = months[min(months)]
        opened = first.period if first.opened is None else first.opened
        is_older = first.period == start_of_history if first.opened is None else first.period - opened > 1
        age = min(max(end_of_history - opened, 0), window)
        found[loan] = ("older" if is_older else verdict(months, opened, opened, window, end_of_history), age)
    return found


def as_of(rows, periods, window):
    """The same, by loan and as-of period."""
    end_of_history = max(row.period for row in rows)
    found = {}
    for loan, months in by_loan(rows).items():
        for period in months.keys() & set(periods):
            outcome = verdict(months, period, period + 1, window, end_of_history)
            if months[period].closed:
                outcome = "closed"
            if months[period].default:
                outcome = "in-default"
            found[loan, period] = (outcome, min(end_of_history - period, window))
    return found


def rolls(rows):
    end_of_history = max(row.period for row in rows)
    moves = Counter()
    for months in by_loan(rows).values():
        for period, row in months.items():
            if period + 1 in months:
                moves[row.state, months[period + 1].state] += 1
            elif period < end_of_history:
                moves[row.state, "closed" if row.closed else "gone"] += 1
    return dict(moves)


def written(path="out.csv"):
    """A file of outcomes, in the form that `from_opening` and `as_of` give."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    verdicts = table.why + table.default + np.where(table.default_age == "", "", " at " + table.default_age)
    keys = table.iloc[:, 0]
    if "opened" not in table:
        keys = zip(keys, table.iloc[:, 1].astype(int), strict=True)
    return dict(zip(keys, zip(verdicts, table.age.astype(int), strict=True), strict=True))


def ragged_history(seed=0, loans=300):
    """Twelve periods, with absent rows, loans that vanish and loans from before the first period."""
    random = np.random.default_rng(seed)
    rows = []
    for loan in range(loans):
        opened = int(random.integers(-3, 12))
        last = min(opened + int(random.integers(2, 14)), 12)
        months = [month for month in range(max(opened, 1), last + 1) if random.random() < 0.95]
        for month in months:
            status = "repaid" if month == months[-1] and random.random() < 0.9 else "open"
            rows.append((f"L{loan}", month, opened, int(random.choice([0, 60, 90], p=[0.9, 0.05, 0.05])), status))
    return pd.DataFrame(rows, columns=["loan", "month", "opened", "dpd", "status"]).sample(frac=1, random_state=seed)


def month_names(months):
    return (np.datetime64("2021-01") + np.asarray(months)).astype(str)


def lenders_history(loans=2400, months=30, seed=0, risk=1.0):
    """A sound history. A loan falls 30 days further behind each month or is cured, and leaves once it is at 90 days.

    `usage` is the share of its limit that it uses in that month, which moves, and makes it likelier to fall behind.
    """
    random = np.random.default_rng(seed)
    opened = random.integers(0, months, loans)
    usage = loan_book(loans, seed).usage.to_numpy()
    dpd = np.zeros(loans, int)
    is_open = np.ones(loans, bool)
    parts = []
    for month in range(months):
        chance = random.random(loans)
        usage = (usage + random.normal(0, 0.03, loans)).clip(0, 1)
        falls = chance < np.where(dpd > 0, 0.7, risk * 0.25 * usage**2)
        dpd = np.where(falls & (month > opened), dpd + 30, 0)
        is_repaid = (dpd == 0) & (month > opened) & (random.random(loans) < 0.01)
        columns = {"id": [f"{1001 + loan:06}" for loan in range(loans)], "t": month, "t0": opened}
        columns |= {"usage": usage.round(3), "dpd": dpd, "status": np.where(is_repaid, "repaid", "open")}
        parts.append(pd.DataFrame(columns)[is_open & (month >= opened)])
        is_open &= ~is_repaid & (dpd < 90)
    rows = pd.concat(parts, ignore_index=True)
    return rows.assign(month=month_names(rows.t), opened=month_names(rows.t0), age=rows.t - rows.t0)
