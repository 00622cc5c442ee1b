"""What `recalibrate` shows: the model's policy and groups, before and after."""

from svmscore.config.schema import Settings
from svmscore.core.documents import Document, Records
from svmscore.reports.blocks import Block, FactList, Tabulated, View
from svmscore.reports.card import points_scale_sentence
from svmscore.reports.model_view import policy_sentence
from svmscore.reports.tables import decision_facts, group_records, group_table, table_document
from svmscore.reports.words import grid_of, percent, short
from svmscore.training.recalibration.recalibrate import Recalibration


def document(result: Recalibration) -> Document:
    tables = {"before": table_document(result.before), "after": table_document(result.after)}
    return {
        "model_id": result.model.id,
        "previous_id": result.parent.id,
        **tables,
        "decisions": result.decisions,
        "development_approved": result.development_approved,
    }


def records(result: Recalibration) -> Records:
    return group_records(before=result.before, after=result.after)


def _setting(value: object) -> str:
    return "none" if value is None else short(value)


def of(result: Recalibration) -> View:
    """The view of a recalibration: what changed, and the table of groups before and after."""
    parent = result.parent
    model = result.model
    unchanged = ", as no output changes" if model.id == parent.id else ""
    facts = [
        ("Before", f"{parent.id}; policy: {policy_sentence(parent)}"),
        ("After", f"{model.id}{unchanged}; policy: {policy_sentence(model)}"),
    ]
    before = Settings().flat() | parent.history.trained_with
    after = model.history.trained_with
    changes = [
        key
        if isinstance(after[key], dict) or key == "policy.rules"
        else f"{key} from {_setting(before[key])} to {_setting(after[key])}"
        for key in after
        if after[key] != before[key]
    ]
    if changes:
        facts.append(("Changed", "; ".join(changes)))
    shares = result.development_approved
    if shares["after"] is not None:
        was = "" if shares["before"] is None else f", where it was {percent(shares['before'])}"
        has_rules = any(rule.tree.columns for rule in model.lending.rules)
        rules = ". Rules that read a column are not counted" if has_rules else ""
        facts.append(("Approval", f"{percent(shares['after'])} of development's rows{was}{rules}"))
    if model.card:
        facts.append(("Points", points_scale_sentence(model)))
    blocks: list[Block] = [FactList([*facts, *decision_facts(result.decisions)])]
    for name, version, table in (("Before", parent, result.before), ("After", model, result.after)):
        mean_pd = "" if table.mean_pd is None else f", mean PD {percent(table.mean_pd, 2)}"
        plain = group_table(version, name, table)
        header, rows = plain.grid
        lines = [dict(zip(header[:-1], cells, strict=False)) for cells in rows]
        for cells, row in zip(lines, table.groups, strict=True):
            cells["PD"] = percent(row.pd, 2)
            cells.setdefault("Points", f"{version.rating.points_at(row.pd or 0.5):.0f}")
        blocks.append(Tabulated(grid_of(lines), plain.title + mean_pd))
    return View(blocks, document(result), records(result))
