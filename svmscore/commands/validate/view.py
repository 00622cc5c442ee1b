"""A validation for the terminal and for a program."""

from collections.abc import Iterator
from types import ModuleType

from svmscore.commands.validate.workflow import Validation
from svmscore.config.combinations import settings_in_use
from svmscore.documents import Document, Records, dotted_values
from svmscore.render.blocks import Block, Cover, FactList, OnPage, Tabulated, Text, View
from svmscore.render.model_page import pd_against_rate, subject_of
from svmscore.render.tables import group_table, table_document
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


def of(result: Validation) -> View:
    model = result.model
    shown = [each for each in result.checks if each.segment is None and each.name != "binomial"]
    blocks: list[Block] = [
        FactList([("Model", model.id), ("Data", result.file)]),
        OnPage(lambda: _page().opening(result)),
        group_table(model, "Data", result.table),
        Tabulated(check_grid(shown), "Checks", "\n".join(excuses(shown))),
    ]
    if any(each.segment for each in result.checks):
        blocks.append(Tabulated(segment_grid(result.checks), "By segment"))
    blocks.append(OnPage(lambda: _page().detail(result)))
    blocks += [Text(sentence, "summary") for sentence in _findings(result)]
    blocks.append(Text(f"Status: {result.verdict}", "summary", result.status))
    settings = settings_in_use(model.history.trained_with, ["tune"]) | dotted_values(
        {"validation": result.limits.model_dump()}
    )
    return View(
        blocks,
        document(result),
        check_records(result),
        Cover("Validation report", subject_of(model), settings, result.status),
    )


def _page() -> ModuleType:
    from svmscore.commands.validate import charts

    return charts


def _findings(result: Validation) -> Iterator[str]:
    for status in ("red", "amber"):
        own = [each for each in result.checks if each.status == status]
        names = [" ".join(filter(None, (each.name, each.subject, each.segment))) for each in own]
        if len(names) > 8:
            names[8:] = ["..."]
        if own:
            yield f"{len(own)} of {len(result.checks)} checks are {status}: {'; '.join(names)}."
    if result.table.known:
        yield pd_against_rate(result.table)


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
