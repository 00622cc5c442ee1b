"""Before and after, for a person and for a program."""

from svmscore.commands.recalibrate.workflow import Recalibration
from svmscore.config.schema import Settings
from svmscore.documents import Document, Records
from svmscore.render.card import line_sentence
from svmscore.render.decisions import decision_facts
from svmscore.render.model_view import policy_sentence
from svmscore.render.screen import Screen
from svmscore.render.tables import STYLES, group_records, table_document
from svmscore.render.words import percent, short


def document(result: Recalibration) -> Document:
    tables = {"before": table_document(result.before), "after": table_document(result.after)}
    return {"model_id": result.model.id, "previous_id": result.parent.id, **tables, "decisions": result.decisions}


def records(result: Recalibration) -> Records:
    return group_records(before=result.before, after=result.after)


def show(result: Recalibration, screen: Screen) -> None:
    parent = result.parent
    model = result.model
    unchanged = ", as no output changes" if model.id == parent.id else ""
    facts = [
        ("Before", f"{parent.id}; policy: {policy_sentence(parent)}"),
        ("After", f"{model.id}{unchanged}; policy: {policy_sentence(model)}"),
    ]
    before = Settings().flat() | parent.trained_with
    after = model.trained_with
    changes = [
        key
        if isinstance(after[key], dict) or key == "policy.rules"
        else f"{key} {short(before[key])} to {short(after[key])}"
        for key in after
        if after[key] != before[key]
    ]
    if changes:
        facts.append(("Changed", "; ".join(changes)))
    if model.card:
        facts.append(("Points", line_sentence(model)))
    screen.facts([*facts, *decision_facts(result.decisions)])
    for name, own, table in (("Before", parent, result.before), ("After", model, result.after)):
        mean_pd = "" if table.mean_pd is None else f", mean PD {percent(table.mean_pd, 2)}"
        screen.heading(STYLES[own.task].title(name, table) + mean_pd)
        header, rows = STYLES[own.task].grid(table)
        more = ([percent(row.pd, 2), f"{own.points_at(row.pd or 0.5):.0f}"] for row in table.groups)
        screen.table(
            [*header[:-1], "PD", "Points"], [cells[:-1] + extra for cells, extra in zip(rows, more, strict=True)]
        )
