"""`validate`: does the model still work on these borrowers?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Thresholds
from svmscore.errors import InputError, quoted
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.risk import checks
from svmscore.risk.checks import Check, Status
from svmscore.risk.groups import assign
from svmscore.risk.table import GroupTable, Observed
from svmscore.tables.cells import as_levels, as_text, missing_markers
from svmscore.tables.columns import Columns, Levels, find_column
from svmscore.tables.dates import looks_like_dates, read_dates
from svmscore.tables.reader import skipped_lines_note
from svmscore.workflows.scoring import OutcomeTally, ScoredFile, Scorer

MAX_SEGMENTS = 200


@dataclass(frozen=True)
class Book:
    """Scored rows, with no more of their columns than the bins they fall in. Unknown outcomes are NaN."""

    rows: Observed
    bins: Indices  # columns x rows

    @classmethod
    def of(cls, model: RiskModel, columns: Columns, rows: Observed) -> "Book":
        pairs = zip(model.encoder.columns, model.baseline.profiles, strict=True)
        return cls(
            rows, np.array([profile.bins(feature, columns[feature.column]) for feature, profile in pairs], np.int8)
        )

    def __getitem__(self, rows: Indices) -> "Book":
        return Book(self.rows[rows], self.bins[:, rows])

    @property
    def known(self) -> Observed:
        return self.rows[~np.isnan(self.rows.outcomes) & (self.rows.weights > 0)]

    def by_group(self, model: RiskModel) -> Floats:
        return np.bincount(assign(self.rows.scores, model.cuts), self.rows.weights, len(model.cuts) + 1)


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


def require_risk_model(model: Model) -> RiskModel:
    if not isinstance(model, RiskModel):
        raise InputError(
            "validate does not apply to task: regression, which has no PDs.\n"
            "`svmscore bucket DATA` gives MAE, RMSE and R2."
        )
    return model


def validate(scorer: Scorer, path: str, by: str | None, limits: Thresholds, max_rejects: float) -> Validation:
    model, outcomes = require_risk_model(scorer.model), OutcomeTally()
    books, segment_cells, lines = [], [], []
    rejected, first_bad = 0, None
    with scorer.open(path) as file:
        by = by and file.column(by, "--by")
        for scored in file.batches(max_rejects > 0, "\nTo leave out a few bad rows: --max-rejects 0.01"):
            rejected, first_bad = rejected + len(scored.bad), first_bad or next(iter(scored.bad), None)
            outcomes.add(scored, scorer.schema)
            books.append(Book.of(model, scored.typed.columns, Observed(scored.scores, scored.outcomes, scored.weights)))
            if by:
                segment_cells.append(as_text(scored.batch.column(by)))
                lines.append(scored.batch.lines)
    if first_bad and rejected > max_rejects * (rejected + sum(len(each.rows.scores) for each in books)):
        excess = f"\nThere are {rejected:,} bad rows, more than --max-rejects {max_rejects:g}."
        raise file.source.error(replace(first_bad, remedy=first_bad.remedy + excess))
    if not any(each.rows.weights.any() for each in books):
        raise InputError(f"{file.source.name} has no rows under its header.")
    book = Book(Observed.joined([each.rows for each in books]), np.hstack([each.bins for each in books]))
    found = list(book_checks(model, book, limits))
    if by:
        segments = _segments(file, by, pa.concat_arrays(segment_cells), np.concatenate(lines))
        found += _segment_checks(model, book, segments, find_column(by, model.encoder.names) is not None, limits)
    found = checks.judged(found, limits)
    notices = [*skipped_lines_note(file.source.name, file.source.skipped), *outcomes.notices(scorer), *_skipped(found)]
    notices += [Notice("rejected-rows", f"{rejected:,} bad rows were left out.")] if rejected else []
    table = model.table(book.known, book.by_group(model))
    return Validation(
        model, file.source.name, limits, checks.worst_status(found), found, table, book.known, rejected, notices
    )


def book_checks(model: RiskModel, book: Book, limits: Thresholds) -> Iterator[Check]:
    baseline, known, by_group = model.baseline, book.known, book.by_group(model)
    if len(known.scores):
        developed = None if baseline.auc is None or baseline.auc_low is None else (baseline.auc, baseline.auc_low)
        yield from checks.discrimination_checks(known, model.cuts, developed, limits)
        yield from checks.calibration_checks(known, model.cuts, model.calibration, model.train.defaults or 1, limits)
    yield checks.stability_check("groups", by_group, np.array(baseline.group_rows), limits)
    for name, profile, bins in zip(model.encoder.names, baseline.profiles, book.bins, strict=True):
        now = np.bincount(bins, book.rows.weights, len(profile.counts))
        yield checks.stability_check(name, now, np.array(profile.counts), limits)
    yield from checks.concentration_checks(by_group, limits)


def _segments(file: ScoredFile, by: str, cells: pa.Array, lines: Indices) -> Levels:
    """A column of dates is cut by month."""
    data = file.scorer.data
    levels = as_levels(cells, missing_markers(data, by))
    if looks_like_dates(levels.names):
        months = read_dates(levels, by, file.source, lines, data.date_format).astype("datetime64[M]")
        distinct, codes = np.unique(months, return_inverse=True)
        levels = Levels(codes, ["" if np.isnat(month) else str(month) for month in distinct])
    if len(levels.names) > MAX_SEGMENTS:
        raise InputError(
            f"--by {quoted(by)} makes {len(levels.names):,} segments, over the limit of {MAX_SEGMENTS}.\n"
            "Choose a coarser column."
        )
    return levels


def _segment_checks(
    model: RiskModel, book: Book, segments: Levels, by_predictor: bool, limits: Thresholds
) -> Iterator[Check]:
    for name in segments.mass(book.rows.weights):
        for check in book_checks(model, book[np.flatnonzero(segments.isin([name]))], limits):
            # A slice along a predictor differs from the whole book by construction, and ranks less well.
            expected = by_predictor and check.name in ("psi", "auc_fall", "largest_share")
            yield replace(check, segment=name or "(blank)", worst="green" if expected else check.worst)


def _skipped(found: list[Check]) -> Iterator[Notice]:
    names = {check.name for check in found}
    if "jeffreys" not in names:
        yield Notice("skipped-check", "no row has a known outcome, so only stability and concentration were checked.")
    elif "auc_fall" not in names:
        why = f"that needs a held-out AUC in the model and {checks.FEWEST_FOR_AUC} rows of each class"
        yield Notice("skipped-check", f"the fall in AUC was not tested: {why}.")
