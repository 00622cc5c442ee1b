"""What needs attention in a validation, and what to do about it. A finding that repeats in segments is one line."""

from dataclasses import dataclass, replace

from svmscore.core.errors import listed, quoted, shell_word
from svmscore.monitoring.figures import BookFigures
from svmscore.monitoring.validation import Validation
from svmscore.reading.columns.dates import looks_like_dates
from svmscore.reports.words import count, percent
from svmscore.risk.checks import Check, Status, worst_status

MOST_NAMED = 4  # segments, in one line
_ADVICE = {
    "early_defaults": (
        "Don't wait for the window to pass. Look at the vintages for a change in who applied, in the feed or in "
        "fraud, and consider a stricter cut-off."
    ),
    "replay": "Check that the system that decides runs this model's export, and gets the values that are in DATA.",
    "empty-file": "Check that it arrived whole.",
    "auc_fall": "Check that the outcomes belong to these rows, and the feed. If both are sound, train again.",
    "no_skill": "Check that the outcomes belong to these rows. If they do, train again.",
    "jeffreys": "Run `svmscore recalibrate` on these loans, and review the cut-off.",
    "hosmer_lemeshow": "Run `svmscore recalibrate` on these loans.",
    "too_few_defaults": "Check that the loans are old enough to have defaulted. If they are, recalibrate.",
    "largest_share": "If the applicants have changed for good, choose other groups.",
}
_ON_DRIFT = "Check the feed, and that it holds the declined too. If the applicants have changed, watch their outcomes."
_ON_BEHAVIOURAL_DRIFT = "Check the feed. If the loans have changed, watch their outcomes."


@dataclass(frozen=True)
class Finding:
    """One thing that needs attention, with the segments that show it and the advice for it."""

    status: Status
    check: str
    subjects: list[str]
    segments: list[str]
    in_book: bool  # whether the whole book shows it too
    finding: str
    advice: str


def findings(result: Validation) -> list[Finding]:
    """The amber and red checks as findings, in the order in which to read them.

    A broken feed leads, as it may cause the rest. Then comes the early warning, and then red before amber. Within a
    colour, drift is last.
    """
    alike: dict[tuple[str, str], list[Check]] = {}
    for check in result.checks:
        if check.status in ("amber", "red"):
            alike.setdefault((check.name, "" if check.name in _ADVICE else check.subject), []).append(check)
    if ("jeffreys", "") in alike:  # it says the same, and more plainly
        alike.pop(("hosmer_lemeshow", ""), None)
    if any(check.status == "red" for check in alike.get(("no_skill", ""), [])):
        alike.pop(("auc_fall", ""), None)
    order = {name: place for place, name in enumerate([*_ADVICE, "psi"])}
    found = [_finding(checks, result) for checks in alike.values()]
    found.sort(
        key=lambda finding: (
            finding.check in order,
            finding.check != "early_defaults",
            finding.status != "red",
            order.get(finding.check, -1),
        )
    )
    if drift := next((finding for finding in found if finding.check == "psi"), None):
        advice = _ON_BEHAVIOURAL_DRIFT if result.model.history.provenance.as_of else _ON_DRIFT
        found[found.index(drift)] = replace(drift, advice=f"{advice} {drift.advice}")
    return found


def _finding(checks: list[Check], result: Validation) -> Finding:
    """One finding for some checks that say the same, in the words of the one that matters most."""
    status = worst_status(checks)
    shown = min(
        checks, key=lambda check: (check.status != status, check.subject != "overall", check.segment is not None)
    )
    if shown.name == "psi" and shown.segment:
        shown = max(checks, key=lambda check: (check.status == status, check.value))
    flagged = {check.segment for check in checks}
    segments = [str(figures.segment) for figures in result.segments if figures.segment in flagged]
    words = _what_is_wrong(shown, result)
    if shown.segment:
        words += f" in {_named([shown.segment], result)}"
    if set(segments) - {shown.segment}:
        words += f"; it shows in {_where(segments, result)}"
    if (shown.name, shown.subject) == ("psi", "groups"):
        words += _largest_mover(shown, result)
    if (
        shown.name == "psi"
        and shown.worst == "amber"
        and shown.value >= result.limits.psi_red
        and shown.subject != "groups"
    ):
        words += ". It is not red, as it has moved the mean PD by under a tenth"
    words += "."
    subjects = list(dict.fromkeys(check.subject for check in checks))
    return Finding(status, shown.name, subjects, segments, None in flagged, words, _advice(shown, result))


def _named(segments: list[str], result: Validation) -> str:
    """Some segments in words, after the name of their column. Months need no such name."""
    if looks_like_dates(segments):
        return ", ".join(segments)
    return f"{result.by} {listed(segments)}"


def _where(segments: list[str], result: Validation) -> str:
    """The segments that show a finding, in words: by name if they are few, and otherwise summed up."""
    every = [figures.segment for figures in result.segments]
    if len(segments) <= MOST_NAMED:
        return _named(segments, result)
    if segments == every:
        return f"all {len(every)} segments"
    if segments == every[-len(segments) :]:
        return f"every segment from {segments[0]} on"
    return f"{len(segments)} of {len(every)} segments"


def _what_is_wrong(check: Check, result: Validation) -> str:
    if check.finding:
        return check.finding.removesuffix(".")
    if check.name == "psi" and check.subject == "groups":
        return f"The mix of risk has shifted: a PSI of {check.value:.2f}"
    if check.name == "psi":
        return f"Column {quoted(check.subject)} has shifted: a PSI of {check.value:.2f}"
    if check.name == "early_defaults" and (early := _figures(check, result).early):
        so_far = f"{count(early.defaults)} of {count(early.loans)}"
        return f"Young loans are defaulting early: {so_far} so far, against {early.expected:,.1f} expected by their age"
    expected = check.expected or 0
    of_whom = "" if check.subject == "overall" else f" of {check.subject}"
    return {
        "auc_fall": f"The model ranks too weakly: an AUC of {expected - check.value:.3f} against {expected:.3f}",
        "no_skill": f"The model ranks no better than chance: an AUC of {check.value:.3f}",
        "jeffreys": f"Defaults{of_whom} are above the PDs: {percent(check.value)} against {percent(expected)}",
        "hosmer_lemeshow": "The groups' default rates don't follow their PDs",
        "too_few_defaults": f"Defaults are far below the PDs: {percent(check.value, 0)} of those expected",
        "largest_share": f"One group holds {percent(check.value, 0)} of the borrowers",
    }[check.name]


def _figures(check: Check, result: Validation) -> BookFigures:
    """The figures of a check's segment, or of the whole book."""
    return next((figures for figures in result.segments if figures.segment == check.segment), result.figures)


def _largest_mover(check: Check, result: Validation) -> str:
    """A sentence to append, naming the column that has moved the score most; or nothing."""
    figures = _figures(check, result)
    return f". Column {quoted(figures.shifts[0].column)} has moved the score most" if figures.shifts else ""


def _advice(check: Check, result: Validation) -> str:
    if check.name == "psi":
        return f"To accept it: --allow {shell_word(f'psi:{check.subject}')}"
    ranks_badly = any(other.name in ("auc_fall", "no_skill") and other.status == "red" for other in result.checks)
    if ranks_badly and check.name in ("jeffreys", "hosmer_lemeshow"):
        return "Settle the ranking first: new PDs would not mend that."
    return _ADVICE.get(check.name, "Mend that file: `bucket` would refuse it.")
