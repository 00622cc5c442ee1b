"""What `bucket` shows: the counts of a scoring run, and each model's tables."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from svmscore.batch.job import BucketResult, ModelResult
from svmscore.batch.loss import Losses, LossTerms
from svmscore.book.amounts import share_text
from svmscore.book.citations import MOST_WORDS
from svmscore.core.arrays import Floats
from svmscore.core.documents import Document, Records
from svmscore.model.segment import segment_text
from svmscore.reports.blocks import Block, Cover, FactList, Tabulated, View
from svmscore.reports.model_page import subject_of
from svmscore.reports.tables import decision_facts, group_records, group_table, reason_grid, table_document
from svmscore.reports.words import Facts, amount, percent

COUNTED = ("skipped-lines", "filtered-rows", "rejected-rows", "outside-rows")  # the summary gives their counts


def of(result: BucketResult) -> View:
    """The view of a scoring run. With several models it has the totals, and then a part for each model."""
    subject = "; ".join(subject_of(part.model) for part in result.by_model)
    cover = Cover("Scored borrowers", subject, asdict(result.loss) if result.loss else {})
    if len(result.by_model) == 1:
        (only,) = result.by_model
        blocks = [FactList([("Model", only.model.id), *_run_facts(result)]), *_tables(only, result.loss)]
        return View(blocks, _model_document(only, result), group_records(data=only.table), cover, counted=COUNTED)

    blocks = [FactList(_run_facts(result))]
    if result.loss:
        by_segment = [(_segment_of(part), _totals(part.losses)) for part in result.by_model if part.losses]
        blocks.append(_loss_table("Expected loss", "Segment", by_segment, result.loss))
    records: Records = []
    for part in result.by_model:
        facts = [("Model", part.model.id), ("Segment", _segment_of(part))]
        facts += [("Rows", f"{part.feed.rows:,} scored"), *decision_facts(part.decisions if part.feed.rows else None)]
        blocks += [FactList(facts), *(_tables(part, result.loss, is_named=True) if part.feed.rows else [])]
        records += [{"model_id": part.model.id, **record} for record in group_records(data=part.table)]
    document: Document = {"models": [_model_document(part, result) for part in result.by_model]}
    document |= _counts(result, result.by_model)
    document |= {"outside": result.unrouted, "decisions": _decisions(result), "loss": _total_loss(result)}
    return View(blocks, document, records, cover, counted=COUNTED)


def _run_facts(result: BucketResult) -> Facts:
    counts = _counts(result, result.by_model)
    rows = f"{counts['scored']:,} scored, {counts['rejected']:,} rejected, {result.skipped:,} lines skipped"
    if result.filtered:
        is_as_of = any(notice.code == "other-periods" for notice in result.notices)
        rows += f", {result.filtered:,} left out" + ("" if is_as_of else " by --where")
    if result.unrouted:
        rows += f", {result.unrouted:,} in no segment (referred, and in no table)"
    facts = [("Rows", rows), *decision_facts(_decisions(result))]
    if total := _total_loss(result):
        stressed = "" if total["stressed"] is None else f"; stressed, {amount(total['stressed'])}"
        facts.append(("Loss", f"{amount(total['expected'])} expected, of {amount(total['exposure'])}{stressed}"))
    return facts


def _counts(result: BucketResult, parts: list[ModelResult]) -> dict[str, int]:
    return {
        "scored": sum(part.feed.rows for part in parts),
        "rejected": sum(part.rejected for part in parts),
        "skipped": result.skipped,
        "filtered": result.filtered,
    }


def _decisions(result: BucketResult) -> dict[str, int] | None:
    """How many rows got each decision, over all the models. A row in no segment is referred."""
    counts = Counter[str]()
    for part in result.by_model:
        counts.update(part.decisions or {})
    if counts:
        counts["refer"] += result.unrouted
    return dict(counts) or None


def _segment_of(part: ModelResult) -> str:
    return segment_text(part.model.segment) or "everyone else"


def _tables(part: ModelResult, terms: LossTerms | None, is_named: bool = False) -> Iterator[Block]:
    """One model's tables. Among several models they are named for theirs, as a workbook gives each a sheet."""
    yield group_table(part.model, f"Model {part.model.id}" if is_named else "Data", part.table)
    if part.losses and terms:
        by_group = [(str(group), figures) for group, figures in enumerate(_by_group(part.losses), 1)]
        yield _loss_table(f"Loss of model {part.model.id}" if is_named else "Expected loss", "Group", by_group, terms)
    if part.cited and part.cited.records():
        whose = f" of model {part.model.id}," if is_named else ""
        title = f"Reasons{whose} given to those not approved: as the first reason, and at any rank"
        yield Tabulated(reason_grid(part.cited, part.model.code_texts, MOST_WORDS), title)


def _by_group(losses: Losses) -> Floats:
    """The exposure, the expected loss and the stressed loss of each group: groups x 3."""
    return np.column_stack([losses.exposure, losses.expected, losses.stressed])


def _totals(losses: Losses) -> Floats:
    return np.array([losses.exposure.sum(), losses.expected.sum(), losses.stressed.sum()])


def _loss_table(title: str, kind: str, parts: list[tuple[str, Floats]], terms: LossTerms) -> Tabulated:
    """A line for each named part of the book, such as a group or a segment, and a line for them all."""
    header = [kind, "Exposure", "Expected loss", "Of exposure"]
    total = np.sum([figures for _, figures in parts], axis=0)
    rows = []
    for name, (exposure, expected, stressed) in [*parts, ("All", total)]:
        cells = [name, amount(exposure), amount(expected), percent(expected / exposure if exposure else None, 2)]
        rows.append([*cells, amount(stressed)] if terms.stress else cells)
    legend = (
        f"The exposure is {terms.exposure or '1 for each loan'}, and the LGD {share_text(terms.lgd or '1', '--lgd')}."
    )
    if terms.stress:
        header.append("Stressed")
        legend += f" The stress multiplies the odds of default by {terms.stress:g}."
    return Tabulated((header, rows), title, legend)


def _loss_figures(figures: Floats, terms: LossTerms) -> dict[str, float | None]:
    exposure, expected, stressed = figures
    return {
        "exposure": float(exposure),
        "expected": float(expected),
        "stressed": float(stressed) if terms.stress else None,
    }


def _total_loss(result: BucketResult) -> dict[str, float | None] | None:
    if not result.loss:
        return None
    by_model = [_totals(part.losses) for part in result.by_model if part.losses]
    return _loss_figures(np.sum(by_model, axis=0), result.loss)


def _loss_document(losses: Losses, terms: LossTerms) -> Document:
    groups = [{"group": group, **_loss_figures(figures, terms)} for group, figures in enumerate(_by_group(losses), 1)]
    return {**_loss_figures(_totals(losses), terms), "groups": groups}


def _model_document(part: ModelResult, result: BucketResult) -> Document:
    return {
        "model_id": part.model.id,
        "data": table_document(part.table),
        **_counts(result, [part]),
        "flags": part.feed.flags_by_column(),
        "decisions": part.decisions,
        "reasons": part.cited.records() if part.cited else None,
        "loss": _loss_document(part.losses, result.loss) if part.losses and result.loss else None,
    }
