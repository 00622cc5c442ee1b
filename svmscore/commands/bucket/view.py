"""A scoring run's summary, for a person and for a program."""

from svmscore.commands.bucket.workflow import Bucketing
from svmscore.documents import Document
from svmscore.render.decisions import decision_facts, reason_grid
from svmscore.render.screen import Screen
from svmscore.render.tables import STYLES, table_document

COUNTED = ("skipped-lines", "filtered-rows", "rejected-rows")  # the codes whose counts `show` gives


def show(result: Bucketing, screen: Screen) -> None:
    rows = f"{result.feed.rows:,} scored, {result.rejected:,} rejected, {result.skipped:,} lines skipped"
    if result.filtered:
        rows += f", {result.filtered:,} left out by --where"
    screen.facts([("Model", result.model.id), ("Rows", rows), *decision_facts(result.decisions)])
    STYLES[result.model.task].show(screen, "Data", result.table)
    if result.cited and result.cited.records():
        screen.heading("Reasons given to those not approved: as the first reason, and at any rank")
        screen.table(*reason_grid(result.cited, result.model.code_texts, width=54))


def document(result: Bucketing) -> Document:
    counts = {
        "scored": result.feed.rows,
        "rejected": result.rejected,
        "skipped": result.skipped,
        "filtered": result.filtered,
    }
    return {
        "model_id": result.model.id,
        "data": table_document(result.table),
        **counts,
        "flags": result.feed.flags_by_column(),
        "decisions": result.decisions,
        "reasons": result.cited.records() if result.cited else None,
    }
