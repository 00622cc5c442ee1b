"""Which checks a book can support, and their results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from svmscore.book.booked import developed_like, developed_on, developed_scores, expected_auc, with_mean_pds_of
from svmscore.book.drift import stability_checks
from svmscore.book.vetting.selection import ScoreSpread, thinning
from svmscore.book.vetting.vet import Vetting
from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Indices
from svmscore.core.notices import MOST_FINDINGS, Notice, is_among
from svmscore.model.fitted import RiskModel
from svmscore.risk import checks
from svmscore.risk.checks import Check
from svmscore.risk.developed import ReferenceAuc
from svmscore.risk.observed import Observed

FEWEST_FOR_SHARES = 100  # rows of a segment; fewer may crowd into one group by chance
MATERIAL_SHIFT = 1.1  # times the mean PD


def book_checks(
    model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds, vetting: Vetting, is_segment: bool = False
) -> Iterator[Check]:
    """Run the checks that these rows can support. `bins` is predictors x rows.

    Outcomes are checked if there are any. Drift is checked unless the rows are booked loans, which can't show it.
    """
    if len(rows.known.scores):
        yield from _outcome_checks(model, rows.known, limits, vetting, is_segment)
    if vetting.selection.booked_only:
        return
    yield from stability_checks(model, rows, bins, limits)
    if len(rows.scores) >= FEWEST_FOR_SHARES or not is_segment:
        yield from checks.concentration_checks(rows.by_group(model.rating.cuts)[0], limits)


def _outcome_checks(
    model: RiskModel, known: Observed, limits: Thresholds, vetting: Vetting, is_segment: bool
) -> Iterator[Check]:
    """Check the ranking, and the PDs too if the outcomes are of the kind that they are for."""
    are_safer = vetting.selection.safer is not None
    baseline = model.history.baseline
    rating = model.rating
    held_out = None
    if baseline.auc is not None and baseline.auc_low is not None:
        held_out = ReferenceAuc(baseline.auc, baseline.auc_low)
    yardstick = expected_auc(model, known) if are_safer else held_out
    yield from checks.discrimination_checks(known, rating.cuts, held_out, yardstick, limits)
    if vetting.unlike_the_pds:
        return
    developed = developed_like(model, known) if are_safer else developed_on(model)
    if are_safer or is_segment:
        developed = with_mean_pds_of(developed, model, known)
    names = [rating.group_name(group) for group in range(len(baseline.group_rows))]
    yield from checks.calibration_checks(known, rating.cuts, rating.calibration, developed, names, limits)


def segment_checks(
    model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds, vetting: Vetting, by_predictor: bool
) -> Iterator[Check]:
    """Run `book_checks` on one segment, without the alarms that slicing a book would raise by itself.

    Its selection is judged afresh, as one month or product may have been booked more strictly than the rest.
    """
    safer = vetting.selection.safer or thinning(model, ScoreSpread.of(model, rows))
    vetting = replace(vetting, selection=replace(vetting.selection, safer=safer))
    for check in book_checks(model, rows, bins, limits, vetting, is_segment=True):
        if check.name == "no_skill" and check.worst == "red":  # it is not corrected for the number of segments
            continue
        # A slice along a predictor differs from the whole book by construction, and ranks less well.
        if by_predictor and check.name in ("psi", "auc_fall", "largest_share", "no_skill"):
            check = replace(check, worst="green", green_because="by design")
        yield check


def vetting_checks(notices: Iterable[Notice]) -> Iterator[Check]:
    """Turn the findings that have a colour into checks. A check's value is the number of files that show it."""
    alike: dict[str, list[Notice]] = {}
    for notice in notices:
        if notice.colour:
            alike.setdefault(notice.key, []).append(notice)
    for first, *others in alike.values():
        finding = " ".join(notice.finding for notice in (first, *others[: MOST_FINDINGS - 1]))
        yield Check(first.code, first.column or "files", 1 + len(others), worst=first.colour, finding=finding)


def weighed_by_effect(check: Check, shifts: Mapping[str, float] | None, model: RiskModel) -> Check:
    """Soften a column's red PSI to amber, unless its shift matters to the PDs.

    `shifts` are of each column's mean part of the score.
    """
    if check.name != "psi" or check.worst != "red" or not shifts or check.subject not in shifts:
        return check
    scores = developed_scores(model)
    before = model.rating.calibration.pd(scores).mean()
    after = model.rating.calibration.pd(scores + shifts[check.subject]).mean()
    return check if max(after / before, before / after) >= MATERIAL_SHIFT else replace(check, worst="amber")


def waived_if_allowed(check: Check, allow: Sequence[str]) -> Check:
    """The check, turned green if it failed and `allow` lists it."""
    if check.status in ("amber", "red") and is_among(check.name, check.subject, allow):
        return replace(check, status="green", green_because="allowed")
    return check
