"""What `validate` shows: its tables, what needs attention, and the status."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from types import ModuleType

from svmscore.commands.views.validate_findings import findings
from svmscore.config.combinations import settings_in_use
from svmscore.core.codes import CODES
from svmscore.core.documents import Document, Records, dotted_values
from svmscore.monitoring.early import EarlyWarning
from svmscore.monitoring.replay import Replay
from svmscore.monitoring.validation import Validation
from svmscore.reports.blocks import Block, Cover, FactList, OnPage, Tabulated, Text, View
from svmscore.reports.model_page import pd_against_rate, subject_of
from svmscore.reports.model_view import definition_facts, policy_sentence
from svmscore.reports.tables import group_table, offer_cells, table_document
from svmscore.reports.words import Grid, count, fixed, grid_of, p_text, percent
from svmscore.risk.checks import Check, worst_status

MOST_SHIFTS = 4
_RATES = ("jeffreys", "binomial", "most_prudent_pd", "largest_share", "early_defaults")  # shown as percentages

_EXCUSES = {
    "immaterial": "the difference is real, but under the size that matters",
    "many tests": "among so many tests, one p-value this small is to be expected",
    "sampling": "the expected figure rests on so few loans at development that chance could explain the difference",
    "by design": "the segments are cut by a predictor, so they are bound to differ from the whole book",
    "repeat": "it repeats the jeffreys test, which gives the colour",
    "allowed": "it failed, and `allow` accepts that",
}


def excuses(checks: list[Check]) -> list[str]:
    """The sentences under `check_grid`, which explain its last column and any bound on a PD."""
    used = {check.green_because for check in checks}
    sentences = [f"Green for '{word}': {meaning}." for word, meaning in _EXCUSES.items() if word in used]
    if any(check.name == "most_prudent_pd" for check in checks):
        sentences.append(
            "most_prudent_pd is a cautious bound on the PD of a group with few defaults. It pools the group with all "
            "the riskier ones, so it can be far above the group's own rate. It is no test."
        )
    return sentences


def check_grid(checks: list[Check]) -> Grid:
    def value(check: Check, number: float | None) -> str:
        return percent(number, 2) if check.name in _RATES else fixed(number)

    rows = [
        [
            check.name,
            check.subject,
            value(check, check.value),
            "" if check.expected is None else value(check, check.expected),
            p_text(check.p_value),
            check.status or "",
            check.green_because or "",
        ]
        for check in checks
    ]
    return ["Check", "Subject", "Value", "Expected", "p", "Status", "Why"], rows


def lending_grid(result: Validation) -> Grid:
    """The table of what was decided and what was booked, in each segment and in all."""
    rows = []
    for figures in (*result.segments, result.figures):
        cells = {"Segment": figures.segment or "All", "Rows": count(figures.rows)}
        cells |= {name.capitalize(): percent(figures.share_with(name)) for name in figures.decisions or {}}
        cells |= {f"Rule {code}": count(rule_rows) for code, rule_rows in figures.rules.items()}
        cells |= offer_cells(figures.offers)
        if figures.booked is not None:
            cells["Booked"] = count(figures.booked)
        if figures.overrides is not None:
            cells["Overrides"] = count(figures.overrides)
        rows.append(cells)
    return grid_of(rows)


def outcome_grid(result: Validation) -> Grid:
    """The table of outcomes in each segment and in all, with each line's colour and the first check that has it."""
    rows = []
    for figures in (*result.segments, result.figures):
        checks = [check for check in result.checks if check.segment == figures.segment]
        status = worst_status(checks)
        causes = [f"{check.name} {check.subject}" for check in checks if check.status == status and status != "green"]
        cells = {"Segment": figures.segment or "All", "Known": count(figures.known), "Rate": percent(figures.rate)}
        cells |= {"PD": percent(figures.mean_pd), "AUC": fixed(figures.auc), "PSI": fixed(figures.psi)}
        cells["Status"] = status if any(check.status for check in checks) else ""
        cells["Check"] = "".join(causes[:1]) + (f", {len(causes) - 1} more" if len(causes) > 1 else "")
        rows.append(cells)
    return grid_of(rows)


def early_table(early: EarlyWarning) -> Tabulated:
    """The table of young loans' defaults so far, by vintage, beside those that the PDs expect."""
    rows = [
        [name, str(loans.ages.max()), count(loans.count), count(loans.defaults), f"{loans.expected(early.timing):,.1f}"]
        for name, loans in early.by_vintage().items()
    ]
    total = early.figures
    rows.append(["All", "", count(total.loans), count(total.defaults), f"{total.expected:,.1f}"])
    legend = "Expected is each loan's PD times the share of defaults that is due by its age."
    title = "Early warning: loans whose window has not passed"
    return Tabulated((["Vintage", "Age", "Loans", "Defaults so far", "Expected"], rows), title, legend)


def shift_table(result: Validation) -> list[Tabulated]:
    """The table of the columns that have moved the book's score most, or any segment's, if that is known."""
    everyone = [figures for figures in (*result.segments, result.figures) if figures.shifts]
    largest = [moved for figures in everyone for moved in figures.shifts or []]
    largest.sort(key=lambda moved: -abs(moved.shift))
    names = list(dict.fromkeys(moved.column for moved in largest))[:MOST_SHIFTS]
    digits = 1 if result.model.card else 3
    rows = []
    for figures in everyone:
        by_column = {moved.column: moved.shift for moved in figures.shifts or []}
        shifts = [sum(by_column.values()), *(by_column[name] for name in names)]
        rows.append([figures.segment or "All", *(f"{shift:+.{digits}f}" for shift in shifts)])
    unit = "points (more is safer)" if result.model.card else "score (more is riskier)"
    title = f"What has moved the mean {unit} since development"
    return [Tabulated((["Segment", "In all", *names], rows), title)] if rows else []


def of(result: Validation) -> View:
    """The view of a validation: waivers and faults in the feed first, then the tables, the findings and the status."""
    model = result.model
    found = findings(result)
    shown = [check for check in result.checks if check.segment is None and check.name != "binomial"]
    facts = [("Model", model.id), ("Data", result.book.origins.name)]
    facts += definition_facts(model.inputs.target_formula, model.history.provenance)
    if model.lending.policy:
        facts.append(("Policy", policy_sentence(model)))
    blocks: list[Block] = [OnPage(lambda: _page_charts().trends(result)), FactList(facts)]
    if result.figures.decisions or result.segments or result.figures.booked is not None:
        blocks.append(Tabulated(lending_grid(result), "Lending", _lending_legend(result)))
    if result.replay and result.replay.first_differences:
        blocks.append(replay_table(result.replay))
    if result.segments:
        blocks.append(
            Tabulated(outcome_grid(result), "By segment", "Rate, PD and AUC are of the rows with an outcome.")
        )
    if result.early:
        early: list[Block] = [early_table(result.early), OnPage(lambda: _page_charts().early_curves(result))]
        is_alarmed = any(finding.check == "early_defaults" for finding in found)
        blocks = early + blocks if is_alarmed else blocks + early
    blocks += shift_table(result)
    blocks += [OnPage(lambda: _page_charts().opening(result)), group_table(model, "Data", result.table)]
    if shown:
        blocks.append(Tabulated(check_grid(shown), "Checks", "\n".join(excuses(shown))))
    blocks.append(OnPage(lambda: _page_charts().detail(result)))
    # A waiver comes first, or it would be forgotten; and so does a broken feed, which makes the tables wrong.
    opening = [Text(f"Waived by `allow`: {', '.join(result.waivers)}.", "summary")] if result.waivers else []
    for finding in found:
        line = Text(finding.finding, "summary", finding.status, finding.advice)
        if finding.check in CODES and finding.check != "psi":
            opening.append(line)
        else:
            blocks.append(line)
    blocks = [*opening, *blocks]
    if not found and result.has_checked_anything:
        blocks.append(Text("No check needs attention.", "summary"))
    blocks += [Text(sentence, "summary") for sentence in _sentences(result)]
    blocks.append(Text(f"Status: {result.verdict}", "summary", result.status))

    settings = settings_in_use(model.history.trained_with, ["tune"])
    settings |= dotted_values({"validation": result.limits.model_dump()})
    cover = Cover("Validation report", subject_of(model), settings, result.status)
    return View(blocks, document(result), check_records(result), cover)


def _lending_legend(result: Validation) -> str:
    if result.book.logged:
        legend = "Decisions and rules are from the log."
        return legend if result.figures.overrides is None else f"{legend} Overrides were declined, yet booked."
    if result.figures.overrides is None:
        return ""
    return "Overrides were booked, yet this policy declines them. If the policy has changed since, give --decisions."


def replay_table(replay: Replay) -> Tabulated:
    rows = [
        [row.id, row.logged, row.logged_points, row.replayed, f"{row.points:.0f}"] for row in replay.first_differences
    ]
    title = "The first decisions that the model does not give again"
    return Tabulated((["Id", "Logged", "Logged points", "Replayed", "Points"], rows), title)


def _page_charts() -> ModuleType:
    """The module of charts. It is imported only for a report, as matplotlib is slow to load."""
    from svmscore.commands.views import validate_charts

    return validate_charts


def _sentences(result: Validation) -> Iterator[str]:
    """The summary of the whole book: its approvals, replay, outcomes, ranking and overrides."""
    book = result.figures
    if book.decided:
        approved = percent(book.share_with("approve"))
        who = "The log approved" if result.book.logged else "The policy approves"
        rows = f"the {count(book.decided)} rows"
        booked = "" if book.booked is None else f", and {percent(book.booked / book.rows)} were booked"
        if not math.isclose(book.decided, book.rows):
            rows += " that it has"
            booked = booked.replace(" were", f" of all {count(book.rows)} were")
        yield f"{who} {approved} of {rows}{booked}."
    if book.replay and book.replay.rows:
        sentence = f"{count(book.replay.rows)} logged decisions were replayed, and {count(book.replay.differ)} differ."
        if book.replay.newly_referred:
            sentence += (
                f" Another {count(book.replay.newly_referred)} would now be referred: for a far number, a negative "
                "offer, or being outside the segment."
            )
        yield sentence
    judges_pds = not result.book.vetting.unlike_the_pds
    if book.known:
        against = pd_against_rate(result.table) if judges_pds else f"The default rate is {percent(book.rate, 2)}."
        yield f"{count(book.known)} have an outcome. {against}"
    if book.early:
        yield (
            f"Of {count(book.early.loans)} young loans, {count(book.early.defaults)} have defaulted so far, where the "
            f"PDs expect {book.early.expected:,.1f} by their age."
        )
    for check in result.checks:
        if check.name == "auc_fall" and check.segment is None and check.expected is not None:
            yardstick = (
                "that the PDs expect of these loans" if result.book.vetting.selection.safer else "at development"
            )
            opening = "With each borrower counted once, the" if result.counts_borrowers_once else "The"
            yield f"{opening} AUC is {check.expected - check.value:.3f}, against {check.expected:.3f} {yardstick}."
    overridden = "were declined, yet booked" if result.book.logged else "were booked that this policy declines"
    if book.override_known and book.override_defaults is not None:
        rate = percent(book.override_defaults / book.override_known)
        expected = f", where their PDs expect {percent(book.override_mean_pd)}" if judges_pds else ""
        yield (
            f"{count(book.overrides)} {overridden}. Of the {count(book.override_known)} with an outcome, "
            f"{rate} defaulted{expected}."
        )
    elif book.overrides:
        yield f"{count(book.overrides)} {overridden}. None has an outcome yet."


def check_records(result: Validation) -> Records:
    keys = ("name", "subject", "value", "p_value", "status", "expected", "adjusted_p", "segment", "green_because")
    return [{key: getattr(check, key) for key in keys} for check in result.checks]


def document(result: Validation) -> Document:
    return {
        "status": result.status,
        "model_id": result.model.id,
        "drift_only": not result.reads_outcomes,
        "verdict": result.verdict,
        "waivers": result.waivers,
        "findings": list(map(asdict, findings(result))),
        "book": asdict(result.figures),
        "segments": list(map(asdict, result.segments)),
        "checks": check_records(result),
        "data": table_document(result.table),
        "rejected": result.book.rejected,
    }
