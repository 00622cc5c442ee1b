"""A scoring run's summary, for a person and for a program."""

from svmscore.commands.bucket.workflow import Bucketing
from svmscore.documents import Document
from svmscore.render.blocks import Block, FactList, Tabulated, View
from svmscore.render.decisions import decision_facts, reason_grid
from svmscore.render.tables import group_records, group_table, table_document
from svmscore.scoring.citations import MOST_WORDS

COUNTED = ("skipped-lines", "filtered-rows", "rejected-rows")  # the codes whose counts the summary gives


def of(result: Bucketing) -> View:
    rows = f"{result.feed.rows:,} scored, {result.rejected:,} rejected, {result.skipped:,} lines skipped"
    if result.filtered:
        is_as_of = any(notice.code == "other-periods" for notice in result.notices)
        rows += f", {result.filtered:,} left out" + ("" if is_as_of else " by --where")
    facts = [("Model", result.model.id), ("Rows", rows), *decision_facts(result.decisions)]
    blocks: list[Block] = [FactList(facts), group_table(result.model, "Data", result.table)]
    if result.cited and result.cited.records():
        title = "Reasons given to those not approved: as the first reason, and at any rank"
        blocks.append(Tabulated(reason_grid(result.cited, result.model.code_texts, MOST_WORDS), title))
    return View(blocks, document(result), group_records(data=result.table), counted=COUNTED)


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
