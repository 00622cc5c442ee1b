"""Which checks a book can support, and their results."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from svmscore.arrays import Indices
from svmscore.config.schema import Thresholds
from svmscore.formulas.tree import sources_of
from svmscore.model.booked import (
    developed_like,
    developed_on,
    expected_auc,
    holds_booked_alone,
    lacks_the_risky,
    thinning,
    with_own_pds,
)
from svmscore.model.drift import stability_checks
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import DECLINE
from svmscore.notices import Notice, is_among
from svmscore.risk import checks
from svmscore.risk.checks import Check
from svmscore.risk.developed import Yardstick
from svmscore.risk.observed import Observed
from svmscore.scoring.book import Book

FEWEST_FOR_SHARES = 100  # rows of a segment; fewer may crowd into one group by chance


@dataclass(frozen=True)
class Likeness:
    """How a book differs from development's by its making, which is no fault of the model's."""

    selected: str | None = None  # in words, if only the safer applicants have outcomes
    booked_alone: bool = False  # so it can't show drift ...
    broken: Collection[str] = ()  # ... but in these columns, whose feed is at fault
    unlike_the_pds: str | None = None  # in words, if the outcomes can judge only the ranking
    is_segment: bool = False

    @classmethod
    def of(cls, book: Book, decisions: Indices, feed: Iterable[Notice]) -> "Likeness":
        """`feed` is what the guard on the feed says."""
        model = book.scorer.risk_model
        rows = book.rows
        if book.follows_live_loans:
            return cls(thinning(model, rows))
        broken = {each.column for each in feed if each.column and each.is_warning and not each.mild}
        broken |= {
            each.name for each in model.inputs.formulas if broken & {*sources_of(each.name, model.inputs.formulas)}
        }
        booked_alone = holds_booked_alone(model, rows, book.booked, decisions == DECLINE)
        selected = lacks_the_risky(model, rows) or ("the declined are absent" if booked_alone else None)
        return cls(selected, booked_alone, broken)


def book_checks(
    model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds, likeness: Likeness
) -> Iterator[Check]:
    if len(rows.known.scores):
        yield from _outcome_checks(model, rows.known, limits, likeness)
    for check in stability_checks(model, rows, bins, limits):
        if not likeness.booked_alone or check.subject in likeness.broken:
            yield check
    if not likeness.booked_alone and (len(rows.scores) >= FEWEST_FOR_SHARES or not likeness.is_segment):
        yield from checks.concentration_checks(rows.by_group(model.rating.cuts)[0], limits)


def _outcome_checks(model: RiskModel, known: Observed, limits: Thresholds, likeness: Likeness) -> Iterator[Check]:
    baseline = model.history.baseline
    rating = model.rating
    held_out = None
    if baseline.auc is not None and baseline.auc_low is not None:
        held_out = Yardstick(baseline.auc, baseline.auc_low)
    yardstick = expected_auc(model, known) if likeness.selected else held_out
    yield from checks.discrimination_checks(known, rating.cuts, held_out, yardstick, limits)
    if likeness.unlike_the_pds:
        return
    developed = developed_like(model, known) if likeness.selected else developed_on(model)
    if likeness.selected or likeness.is_segment:
        developed = with_own_pds(developed, model, known)
    names = [rating.group_name(group) for group in range(len(baseline.group_rows))]
    yield from checks.calibration_checks(known, rating.cuts, rating.calibration, developed, names, limits)


def segment_checks(
    model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds, likeness: Likeness, by_predictor: bool
) -> Iterator[Check]:
    likeness = replace(likeness, selected=likeness.selected or thinning(model, rows), is_segment=True)
    for check in book_checks(model, rows, bins, limits, likeness):
        if check.name == "no_skill" and check.worst == "red":  # it is not corrected for the number of segments
            continue
        # A slice along a predictor differs from the whole book by construction, and ranks less well.
        if by_predictor and check.name in ("psi", "auc_fall", "largest_share", "no_skill"):
            check = replace(check, worst="green", green_because="by design")
        yield check


def file_checks(feed: Iterable[Notice]) -> Iterator[Check]:
    """Among several files, the others would dilute one that is broken. The value is the count of findings."""
    faults: dict[tuple[str, str], list[str]] = {}
    for each in feed:
        if each.column and each.is_warning and not each.mild:
            faults.setdefault((each.code, each.column), []).append(each.finding)
    for (code, column), findings in faults.items():
        yield Check(code, column, len(findings), worst="red", finding=findings[0])


def excused(check: Check, allow: Sequence[str]) -> Check:
    if check.status in ("amber", "red") and is_among(check.name, check.subject, allow):
        return replace(check, status="green", green_because="allowed")
    return check
