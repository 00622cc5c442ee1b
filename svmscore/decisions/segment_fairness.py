"""How each segment of a book fares under a model, beside the most approved one. It measures, and gives no verdict."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from svmscore.book.book import Book, Standings
from svmscore.book.contributions import ContributionSums
from svmscore.book.reading import read_book
from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.features.bins import banded
from svmscore.model.fitted import RiskModel
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.numbers import number_cells
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.risk.approval import ApprovalCurve, ratio_interval
from svmscore.risk.observed import Observed
from svmscore.risk.table import as_count

MOST_VALUES = 10  # a number with more needs bands
REFERENCE_ROWS, REFERENCE_SHARE = 30, 0.02  # a smaller segment could lead by chance
DRIVERS = 5
BLANK = "(blank)"


@dataclass(frozen=True)
class Driver:
    """A column that sets a segment's scores apart from the reference's."""

    column: str
    gap: float  # its mean contribution here, less that in the reference


@dataclass(frozen=True)
class Segment:
    """How one segment fares: the share approved, its ratio to the reference's, and the segment's outcomes."""

    segment: str
    rows: float
    approved: float
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    rate: float | None
    mean_pd: float
    auc: float | None
    drivers: list[Driver]
    offers: dict[str, float | None]  # the mean among the approved


@dataclass(frozen=True)
class Fairness:
    """How each segment of a book fares, and which one is the reference for the rest."""

    model: RiskModel
    file: str
    by: str
    approved: float
    reference: str
    segments: list[Segment]
    notices: list[Notice]


def measure(
    setup: ScoringSetup, path: str, by: str, edges: list[float] | None, share: float | None, max_rejects: float
) -> Fairness:
    """Divide a file into segments by a column, and compare each one's approval with the reference's.

    `edges` cut a number into bands. With a `share`, that much of the book is approved in place of the policy's choice.
    """
    model = setup.risk_model
    sums = ContributionSums(model, by)

    def keep(file: ScoredFile, scored: ScoredBatch) -> Standings:
        sums.note(file, scored)
        return Standings.of(model, scored)

    book = read_book(setup, path, {by: "--by"}, lambda file: partial(keep, file), max_rejects)
    rows = book.rows
    segments = _segments(book, by, edges)
    approved = book.kept.approved
    if share is not None:
        is_open = ~book.kept.ruled_out
        approved = is_open & ApprovalCurve.of(np.where(is_open, rows.scores, np.inf), rows.weights).approving(share)
    sizes = np.bincount(segments.codes, rows.weights, len(segments.names))
    granted = np.bincount(segments.codes, rows.weights * approved, len(segments.names))
    effective_sizes = sizes / rows.design_effects(segments.codes, len(sizes))
    divisors = np.where(sizes > 0, sizes, 1)
    rates = granted / divisors
    means = sums.by_segment(segments) / divisors
    large = np.flatnonzero((effective_sizes >= REFERENCE_ROWS) & (sizes >= REFERENCE_SHARE * sizes.sum()))
    reference = int(large[rates[large].argmax()] if len(large) else sizes.argmax())
    found = []
    for code in np.flatnonzero(sizes).tolist():
        ratios: tuple[float | None, float | None, float | None] = (
            (1.0, 1.0, 1.0) if rates[reference] else (None, None, None)
        )
        if code != reference and rates[reference]:
            ratios = (
                rates[code] / rates[reference],
                *ratio_interval((rates[code], effective_sizes[code]), (rates[reference], effective_sizes[reference])),
            )
        gaps = means[:, code] - means[:, reference]
        largest = np.argsort(-np.abs(gaps), kind="stable")[:DRIVERS]
        drivers = [Driver(model.score.encoder.names[column], gaps[column]) for column in largest if gaps[column]]
        outcomes = _outcomes(model, rows[segments.codes == code])
        offers = book.mean_offers(approved & (segments.codes == code))
        name = segments.names[code] or BLANK
        found.append(Segment(name, as_count(sizes[code]), rates[code], *ratios, *outcomes, drivers, offers))
    notices = book.notices
    if not len(large):
        notices.append(
            Notice("small-segments", f"no segment has {REFERENCE_ROWS} borrowers, so the largest is the reference.")
        )
    return Fairness(
        model, book.source.name, by, rows.mean(approved), segments.names[reference] or BLANK, found, notices
    )


def _outcomes(model: RiskModel, rows: Observed) -> tuple[float | None, float, float | None]:
    """The default rate, the mean PD and the AUC, over the same rows: those with an outcome, if any has one."""
    known = rows.known
    if not len(known.scores):
        return None, rows.mean(model.rating.calibration.pd(rows.scores)), None
    ranking = known.ranking
    return (
        known.mean(known.outcomes),
        known.mean(model.rating.calibration.pd(known.scores)),
        ranking.auc if ranking.has_both_classes else None,
    )


def _segments(book: Book, by: str, edges: list[float] | None) -> Levels:
    """Each row's segment. The names are in the order in which to show them, with blanks last."""
    if edges is None and not number_cells(book.beside.column(by), book.setup.data, by).mostly_numbers:
        levels = book.segments(by)
        names = sorted(levels.names, key=lambda name: (name == MISSING_LEVEL, name))
        return Levels(np.array(list(map(names.index, levels.names)))[levels.codes], names)
    numbers = book.numbers(by)
    book.require(~numbers.unreadable, by, "which is not a number", "If that means missing, list it in data.missing.")
    special = book.special_codes(by, numbers.values)
    if edges is not None:
        return banded(numbers.values, edges, special)
    blank = np.isnan(numbers.values) | np.isin(numbers.values, special)
    distinct = np.unique(numbers.values[~blank])
    if len(distinct) > MOST_VALUES:
        cuts = np.unique(np.quantile(numbers.values[~blank], [0.25, 0.5, 0.75], method="nearest"))
        quartiles = ",".join(f"{cut:.15g}" for cut in cuts)
        raise InputError(
            f"--by {quoted(by)} is a number with {len(distinct):,} values.\nCut it into bands: --bands={quartiles}"
        )
    distinct = np.union1d(distinct, special)
    return Levels(np.searchsorted(distinct, numbers.values), [*map(code_text, distinct), MISSING_LEVEL])
