"""A validation for the terminal and for a program."""

from svmscore.commands.validate.workflow import Validation
from svmscore.documents import Document, Records
from svmscore.render.screen import Screen
from svmscore.render.tables import STYLES, table_document
from svmscore.render.words import DASH, Grid, fixed, p_text, percent
from svmscore.risk.checks import Check, worst_status

_EXCUSES = {
    "immaterial": "the difference is real, but under the size that matters",
    "many tests": "among so many tests, one p-value this small is to be expected",
    "sampling": "the figure from development has a sampling error too, which would explain the difference",
    "by design": "a slice along a predictor differs from the whole book by construction",
    "repeat": "it repeats the jeffreys test, which gives the colour",
    "allowed": "it failed, and `allow` accepts that",
}


def excuses(checks: list[Check]) -> list[str]:
    """What the words in the last column of `check_grid` mean."""
    used = {each.green_because for each in checks}
    return [f"Green for '{word}': {meaning}." for word, meaning in _EXCUSES.items() if word in used]


def check_grid(checks: list[Check]) -> Grid:
    def value(check: Check, number: float | None) -> str:
        return (
            percent(number, 2)
            if check.name in ("jeffreys", "binomial", "most_prudent_pd", "largest_share")
            else fixed(number)
        )

    rows = [
        [
            each.name,
            each.subject,
            value(each, each.value),
            "" if each.expected is None else value(each, each.expected),
            p_text(each.p_value),
            each.status,
            each.green_because or ("no test" if each.name == "most_prudent_pd" else ""),
        ]
        for each in checks
    ]
    return ["Check", "Subject", "Value", "Expected", "p", "Status", "Why"], rows


def segment_grid(checks: list[Check]) -> Grid:
    """A line for each segment: its main figures, its colour, and the first check with that colour."""
    rows = []
    for segment in dict.fromkeys(each.segment for each in checks if each.segment):
        own = [each for each in checks if each.segment == segment]
        found = {(each.name, each.subject): each for each in reversed(own)}
        auc = found.get(("auc", "scores"))
        overall = found.get(("jeffreys", "overall"))
        status = worst_status(own)
        causes = [f"{each.name} {each.subject}" for each in own if each.status == status != "green"]
        rates = [percent(overall.value), percent(overall.expected)] if overall else [DASH, DASH]
        figures = [fixed(auc.value) if auc else DASH, *rates]
        cause = "".join(causes[:1]) + (f" +{len(causes) - 1}" if len(causes) > 1 else "")
        rows.append([segment, *figures, fixed(found["psi", "groups"].value), status, cause])
    return ["Segment", "AUC", "Rate", "PD", "PSI", "Status", "Check"], rows


def show(result: Validation, screen: Screen) -> None:
    screen.facts([("Model", result.model.id), ("Data", result.file)])
    STYLES[result.model.task].show(screen, "Data", result.table)
    screen.heading("Checks")
    shown = [each for each in result.checks if each.segment is None and each.name != "binomial"]
    screen.table(*check_grid(shown))
    for sentence in excuses(shown):
        screen.line(sentence)
    if any(each.segment for each in result.checks):
        screen.heading("By segment")
        screen.table(*segment_grid(result.checks))
    screen.line()
    screen.line(f"Status: {result.verdict}", result.status)


def check_records(result: Validation) -> Records:
    keys = ("name", "subject", "value", "p_value", "status", "expected", "adjusted_p", "segment", "green_because")
    return [{key: getattr(check, key) for key in keys} for check in result.checks]


def document(result: Validation) -> Document:
    return {
        "status": result.status,
        "model_id": result.model.id,
        "drift_only": not len(result.known.scores),
        "verdict": result.verdict,
        "checks": check_records(result),
        "data": table_document(result.table),
        "rejected": result.rejected,
    }
