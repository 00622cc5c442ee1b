"""`validate`: does the model still work on these borrowers?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmscore.arrays import Indices
from svmscore.columns.values import Columns
from svmscore.config.schema import Thresholds
from svmscore.files.names import find_column
from svmscore.model.fitted import RiskModel, require_risk_model
from svmscore.notices import Notice, is_among
from svmscore.risk import checks
from svmscore.risk.checks import Check, Status
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.scoring.book import Book, read_book
from svmscore.scoring.scorer import Scorer


def baseline_places(model: RiskModel, columns: Columns) -> Indices:
    """Columns x rows, each row's bin: all that the checks need of the predictors."""
    pairs = zip(model.score.encoder.names, model.history.baseline.tables, strict=True)
    kind = np.min_scalar_type(max(len(table.bins) for table in model.history.baseline.tables))
    return np.array([table.bins.place(columns[name]) for name, table in pairs], kind)


@dataclass(frozen=True)
class Validation:
    model: RiskModel
    file: str
    limits: Thresholds
    status: Status
    checks: list[Check]
    table: GroupTable
    known: Observed
    rejected: int
    notices: list[Notice]
    book: Book

    @property
    def verdict(self) -> str:
        return (
            self.status if len(self.known.scores) else f"{self.status}, but only drift was checked: no outcome was read"
        )


def validate(
    scorer: Scorer, path: str, by: str | None, limits: Thresholds, max_rejects: float, allow: Sequence[str]
) -> Validation:
    model = require_risk_model(scorer.model, "validate")
    beside = {by: "--by"} if by else {}
    book = read_book(
        scorer, path, beside, lambda file: lambda scored: baseline_places(model, scored.assessed.columns), max_rejects
    )
    found = list(book_checks(model, book.rows, book.derived, limits))
    found = checks.judged([*found, *(_segment_checks(model, book, by, limits) if by else ())], limits)
    found = [_excused(check, allow) for check in found]
    known = book.rows.known
    notices = [*book.notices, *book.training_file_note(), *_skipped(found)]
    if any(each.name == "no_skill" and each.segment is None for each in found):
        notices.append(Notice("no-skill", "the model ranks no better than chance here, and did not at development."))
    table = model.rating.table(known, book.rows.by_group(model.rating.cuts)[0])
    return Validation(
        model, book.source.name, limits, checks.worst_status(found), found, table, known, book.rejected, notices, book
    )


def _excused(check: Check, allow: Sequence[str]) -> Check:
    if check.status != "green" and is_among(check.name, check.subject, allow):
        return replace(check, status="green", green_because="allowed")
    return check


def book_checks(model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds) -> Iterator[Check]:
    if len(rows.known.scores):
        yield from _outcome_checks(model, rows.known, limits)
    yield from _stability_checks(model, rows, bins, limits)
    yield from checks.concentration_checks(rows.by_group(model.rating.cuts)[0], limits)


def _outcome_checks(model: RiskModel, known: Observed, limits: Thresholds) -> Iterator[Check]:
    baseline = model.history.baseline
    auc = None if baseline.auc is None or baseline.auc_low is None else (baseline.auc, baseline.auc_low)
    yield from checks.discrimination_checks(known, model.rating.cuts, auc, limits)
    developed = checks.Developed(
        defaults=(baseline.defaults or model.history.train.defaults or 1) / baseline.design_effect,
        group_rows=np.array(baseline.group_rows) / baseline.design_effect,
        group_pd_high=np.array(baseline.group_pd_high or model.rating.calibration.group_pd_high),
    )
    names = [model.rating.group_name(group) for group in range(len(baseline.group_rows))]
    yield from checks.calibration_checks(known, model.rating.cuts, model.rating.calibration, developed, names, limits)


def _stability_checks(model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds) -> Iterator[Check]:
    baseline = model.history.baseline
    weighings = [rows]
    # Amounts would shift any column that goes with size, if training had none. Then both ways of counting must agree.
    if rows.relative and model.inputs.columns.weight is None:
        weighings.append(replace(rows, weights=(rows.weights > 0).astype(float)))
    effects = [each.design_effect() for each in weighings]
    names = ["groups", *model.score.encoder.names]
    trained = [baseline.group_rows, *(each.rows for each in baseline.tables)]
    for name, counts, own in zip(names, trained, (assign(rows.scores, model.rating.cuts), *bins), strict=True):
        then = np.array(counts) / baseline.design_effect
        found = []
        for weighed, effect in zip(weighings, effects, strict=True):
            now = np.bincount(own, weighed.weights / effect, len(then))
            bin_effects = weighed.design_effects(own, len(then)) / effect
            found.append(checks.stability_check(name, now, then, limits, bin_effects))
        yield min(found, key=lambda check: check.value)


def _segment_checks(model: RiskModel, book: Book, by: str, limits: Thresholds) -> Iterator[Check]:
    segments = book.segments(by)
    by_predictor = find_column(by, model.score.encoder.names) is not None
    for name in segments.mass(book.rows.weights):
        rows = np.flatnonzero(segments.isin([name]))
        for check in book_checks(model, book.rows[rows], book.derived[:, rows], limits):
            # A slice along a predictor differs from the whole book by construction, and ranks less well.
            if by_predictor and check.name in ("psi", "auc_fall", "largest_share", "no_skill"):
                check = replace(check, worst="green", green_because="by design")
            yield replace(check, segment=name or "(blank)")


def _skipped(found: list[Check]) -> Iterator[Notice]:
    names = {check.name for check in found}
    if "jeffreys" not in names:
        yield Notice("skipped-check", "no row has a known outcome, so only stability and concentration were checked.")
    elif "auc_fall" not in names:
        why = f"that needs a held-out AUC in the model and {checks.FEWEST_FOR_AUC} rows of each class"
        yield Notice("skipped-check", f"the fall in AUC was not tested: {why}.")
