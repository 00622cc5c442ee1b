"""What `bucket` shows: the counts of a scoring run, and each model's tables."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from svmscore.batch.job import BucketResult, ModelResult
from svmscore.batch.loss import Losses, LossTerms
from svmscore.book.amounts import share_text
from svmscore.book.citations import MOST_WORDS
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
    records: Records = []
    for part in result.by_model:
        facts = [("Model", part.model.id), ("Segment", segment_text(part.model.segment) or "everyone else")]
        facts += [("Rows", f"{part.feed.rows:,} scored"), *decision_facts(part.decisions if part.feed.rows else None)]
        blocks += [FactList(facts), *(_tables(part, result.loss) if part.feed.rows else [])]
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


def _tables(part: ModelResult, terms: LossTerms | None) -> Iterator[Block]:
    yield group_table(part.model, "Data", part.table)
    if part.losses and terms:
        yield _loss_table(part.losses, terms)
    if part.cited and part.cited.records():
        title = "Reasons given to those not approved: as the first reason, and at any rank"
        yield Tabulated(reason_grid(part.cited, part.model.code_texts, MOST_WORDS), title)


def _loss_table(losses: Losses, terms: LossTerms) -> Tabulated:
    header = ["Group", "Exposure", "Expected loss", "Of exposure"]
    with_totals = [[*by_group, by_group.sum()] for by_group in (losses.exposure, losses.expected, losses.stressed)]
    names = [*map(str, range(1, len(losses.exposure) + 1)), "All"]
    rows = []
    for name, exposure, expected, stressed in zip(names, *with_totals, strict=True):
        cells = [name, amount(exposure), amount(expected), percent(expected / exposure if exposure else None, 2)]
        rows.append([*cells, amount(stressed)] if terms.stress else cells)
    legend = (
        f"The exposure is {terms.exposure or '1 for each loan'}, and the LGD {share_text(terms.lgd or '1', '--lgd')}."
    )
    if terms.stress:
        header.append("Stressed")
        legend += f" The stress multiplies the odds of default by {terms.stress:g}."
    return Tabulated((header, rows), "Expected loss", legend)


def _loss_figures(exposure: float, expected: float, stressed: float, terms: LossTerms) -> dict[str, float | None]:
    return {
        "exposure": float(exposure),
        "expected": float(expected),
        "stressed": float(stressed) if terms.stress else None,
    }


def _total_loss(result: BucketResult) -> dict[str, float | None] | None:
    parts = [part.losses for part in result.by_model if part.losses]
    if not result.loss:
        return None
    exposure = sum(part.exposure.sum() for part in parts)
    expected = sum(part.expected.sum() for part in parts)
    stressed = sum(part.stressed.sum() for part in parts)
    return _loss_figures(exposure, expected, stressed, result.loss)


def _loss_document(losses: Losses, terms: LossTerms) -> Document:
    by_group = zip(losses.exposure, losses.expected, losses.stressed, strict=True)
    groups = [{"group": group, **_loss_figures(*figures, terms)} for group, figures in enumerate(by_group, 1)]
    return {
        **_loss_figures(losses.exposure.sum(), losses.expected.sum(), losses.stressed.sum(), terms),
        "groups": groups,
    }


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
