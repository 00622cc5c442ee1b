"""What `outcomes` shows: how many loans have each outcome, the vintages, and the roll rates."""

import math
from collections.abc import Iterator
from functools import partial

from svmscore.core.documents import Document, Records
from svmscore.outcomes.histories.curves import Rolls
from svmscore.outcomes.histories.loan_outcomes import LoanOutcomes
from svmscore.reports.blocks import Block, Cover, FactList, OnPage, Section, Tabulated, Text, View
from svmscore.reports.words import Grid, count, percent

MOST_AGES = 8  # as the columns of a table
MOST_LINES = 24  # of vintages, in a table; more are taken several at a time
_VINTAGE_TITLE = "Share of each vintage that has defaulted, by age"
_AS_OF_TITLE = "Share of the loans that have defaulted, by periods after the as-of period"
_MEANINGS = {
    "older": "opened before their history starts",
    "in-default": "already in default in the as-of period",
    "closed": "closed in the as-of period",
    "young": "not yet at the end of the window",
    "lost": "not watched through the window, and not closed",
    "indeterminate": "--indeterminate, with no default",
}


def vintage_records(result: LoanOutcomes) -> Records:
    return [
        {"opened": cohort.opened, "age": age, "loans": cohort.loans, "defaults": defaults}
        for cohort in result.vintages
        for age, defaults in enumerate(cohort.defaults.tolist())
    ]


def document(result: LoanOutcomes) -> Document:
    curve = zip(result.maturity.loans.tolist(), result.maturity.rates.tolist(), strict=True)
    return {
        "loans": len(result.table),
        "defaults": result.defaults,
        "rate": result.rate,
        "left_out": result.left_out,
        "window": result.request.window,
        "definition": result.definition,
        "caught": result.maturity.caught(result.request.window),
        "maturity": [{"age": age, "loans": loans, "rate": rate} for age, (loans, rate) in enumerate(curve)],
        "vintages": vintage_records(result),
        "rolls": None if result.rolls is None else _roll_records(result.rolls),
    }


def _roll_records(rolls: Rolls) -> Records:
    return [
        {"from": state, "to": destination, "rows": rows}
        for state, counts in zip(rolls.states, rolls.counts.tolist(), strict=True)
        for destination, rows in zip(rolls.destinations, counts, strict=True)
        if rows
    ]


def of(result: LoanOutcomes) -> View:
    """The view of the outcomes that were made from a history."""
    request = result.request
    window = f"at ages 0 to {request.window}"
    if request.as_of:
        window = f"in the {request.window} periods after {', '.join(request.as_of)}"
    facts = [("History", result.file), ("Default", result.definition), ("Window", window)]
    loans = [
        ["1", "", count(result.defaults), "a default in the window"],
        ["0", "", count(result.known - result.defaults), "none"],
        *(["blank", why, count(loans), _MEANINGS[why]] for why, loans in result.left_out.items()),
    ]
    blocks: list[Block] = [FactList(facts), Tabulated((["Default", "Why", "Loans", "Which"], loans))]
    if result.maturity.horizon >= 0:
        blocks.append(OnPage(partial(_charts, result)))
        blocks.append(Tabulated(_vintage_grid(result), _AS_OF_TITLE if request.as_of else _VINTAGE_TITLE))
    if result.rolls and result.rolls.states:
        title = f"Roll rates: {request.state} in one period (down) and in the next (across)"
        blocks.append(Tabulated(_roll_grid(result.rolls), title))
    blocks += [Text(sentence, "summary") for sentence in _sentences(result)]
    settings: Document = {"--id": request.id, "--period": request.period, "--opened": request.opened}
    settings |= {"--state": request.state, **request.conditions, "--window": request.window}
    cover = Cover("Outcomes report", result.file, settings | {"--as-of": ", ".join(request.as_of) or None})
    return View(blocks, document(result), vintage_records(result), cover)


def _charts(result: LoanOutcomes) -> list[Section]:
    from svmscore.commands.views.outcomes_charts import figures

    return [("", [figures(result)])]


def _sentences(result: LoanOutcomes) -> Iterator[str]:
    counted = "snapshots of a loan" if len(result.request.as_of) > 1 else "loans"
    known = f"{result.known:,} of {len(result.table):,} {counted} have an outcome"
    yield f"{known}, and {percent(result.rate, 2)} of those default." if result.known else f"{known}."
    window = result.request.window
    horizon = result.maturity.horizon
    if (caught := result.maturity.caught(window)) is not None:
        until = f"within {horizon} periods" if result.request.as_of else f"by age {horizon}"
        yield f"A window of {window} catches {percent(caught, 0)} of the defaults that come {until}."
    elif result.defaults:
        yield "Too few loans are older than the window to show how many defaults come after it."


def _vintage_grid(result: LoanOutcomes) -> Grid:
    """The share of each vintage that has defaulted by a few ages. Neighbours share a line if there are many."""
    curve = result.maturity
    step = next((spacing for spacing in (1, 2, 3, 6, 12, 24, 60) if curve.horizon <= spacing * MOST_AGES), 120)
    ages = sorted({*range(step, curve.horizon + 1, step), min(result.request.window, curve.horizon)})
    size = math.ceil(len(result.vintages) / MOST_LINES)
    rows = []
    for start in range(0, len(result.vintages), size):
        cohorts = result.vintages[start : start + size]
        loans = sum(cohort.loans for cohort in cohorts)
        reach = min(len(cohort.defaults) for cohort in cohorts)
        rates = [
            percent(sum(cohort.defaults[age] for cohort in cohorts) / loans) if age < reach else "" for age in ages
        ]
        name = " to ".join(dict.fromkeys(str(cohort.opened) for cohort in (cohorts[0], cohorts[-1])))
        rows.append([name, count(loans), *rates])
    rows.append(["All", count(int(curve.loans[0])), *(percent(curve.rates[age]) for age in ages)])
    rows.append(["Caught by then", "", *(percent(curve.caught(age), 0) for age in ages)])
    return ["As of" if result.request.as_of else "Opened", "Loans", *map(str, ages)], rows


def _roll_grid(rolls: Rolls) -> Grid:
    rows = []
    for state, counts in zip(rolls.states, rolls.counts.tolist(), strict=True):
        if total := sum(counts):
            rows.append([state, count(total), *(percent(moved / total) if moved else "" for moved in counts)])
    return ["From", "Rows", *rolls.destinations], rows
