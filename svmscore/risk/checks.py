"""The validation checks and their traffic lights.

A batch job stops on red, so red needs two things: significance after Holm's correction across the
checks, and a size that matters, beyond the uncertainty of the development figures themselves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr

from svmscore.arrays import Floats
from svmscore.config.schema import Thresholds
from svmscore.risk import binomial
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import Z_95, Ranking, auc_error, class_sizes, could_be_chance
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.stability import concentration, psi

Status = Literal["green", "amber", "red"]
STATUSES: tuple[Status, ...] = ("green", "amber", "red")
FEWEST_FOR_AUC = 10  # rows of each class; DeLong's error is unreliable below this
FAR_FEWER = 0.5
BEYOND_DOUBT = 10  # about as many rates are tested, and each PD may have come out low by chance


@dataclass(frozen=True)
class Check:
    """`worst` is the colour that the size of the effect would justify, if it proves significant."""

    name: str
    subject: str
    value: float
    p_value: float | None = None
    expected: float | None = None
    worst: Status = "green"
    segment: str | None = None
    adjusted_p: float | None = None
    status: Status = "green"


def stability_check(subject: str, now: Floats, then: Floats, limits: Thresholds) -> Check:
    value = psi(now, then)
    worst = STATUSES[(value >= limits.psi_amber) + (value >= max(limits.psi_red, limits.psi_amber))]
    return Check("psi", subject, value, binomial.homogeneity_p(now, then), worst=worst)


def concentration_checks(rows: Floats, limits: Thresholds) -> Iterator[Check]:
    largest, variation, index = concentration(rows)
    yield Check("largest_share", "groups", largest, worst="amber" if largest > limits.largest_share else "green")
    yield Check("concentration_cv", "groups", variation)
    yield Check("concentration_index", "groups", index)


def discrimination_checks(
    seen: Observed, cuts: list[float], developed: tuple[float, float] | None, limits: Thresholds
) -> Iterator[Check]:
    """`developed` is the held-out AUC at development, and the low end of its interval."""
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    if not ranking.has_both_classes:
        return
    known, defaults = seen.by_group(cuts, seen.outcomes)
    auc = ranking.auc
    expected = developed[0] if developed else None
    yield Check("auc", "scores", auc, expected=expected if seen.by_borrower is seen else None)
    yield Check("auc", "groups", Ranking(defaults, known - defaults).auc)
    yield Check("gini", "scores", 2 * auc - 1)
    yield Check("ks", "scores", ranking.ks)
    if seen.by_borrower is not seen:
        seen = seen.by_borrower
        ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
        auc = ranking.auc
        yield Check("auc", "each borrower once", auc, expected=expected)
    if developed and min(class_sizes(seen)) >= FEWEST_FOR_AUC:
        error = auc_error(seen, ranking)
        fall = developed[0] - auc
        worst = STATUSES[(fall > limits.auc_fall) + (developed[1] - auc > limits.auc_fall)]
        yield Check("auc_fall", "scores", fall, float(ndtr(-fall / max(error, 1e-12))), worst=worst)
        if (low := auc - Z_95 * error) <= 0.5 and could_be_chance(*developed, low):  # so it had nothing to lose
            yield Check("no_skill", "scores", auc, expected=0.5, worst="amber")


def calibration_checks(
    seen: Observed,
    cuts: list[float],
    calibration: Calibration,
    developed_defaults: float,
    pd_high: Floats,
    names: Sequence[str],
    limits: Thresholds,
) -> Iterator[Check]:
    """`pd_high` is the top of each group PD's own interval."""
    row_pd, group_pd = calibration.pd(seen.scores), np.array(calibration.group_pd)
    known, defaults = seen.effective_counts(assign(seen.scores, cuts), len(group_pd))
    rate, mean_pd, rows = (
        seen.mean(seen.outcomes),
        seen.mean(row_pd),
        seen.weights.sum() / seen.design_effect(seen.outcomes),
    )
    overall = defaults.sum() if seen.independent else rate * rows
    uncertain_by = 1 + 2 / np.sqrt(developed_defaults)  # about the upper end of a Poisson interval
    yield from _rate_checks("overall", overall, rows, mean_pd, mean_pd * uncertain_by, limits)
    fewer_p = 1 - float(binomial.jeffreys_p(overall, rows, mean_pd))
    yield Check(
        "too_few_defaults", "overall", rate / mean_pd, fewer_p, 1.0, "amber" if rate / mean_pd < FAR_FEWER else "green"
    )
    prudent = binomial.most_prudent_pd(defaults, known, limits.prudent_level)
    for group in np.flatnonzero(known).tolist():
        subject, pd = names[group], group_pd[group]
        yield from _rate_checks(subject, defaults[group], known[group], pd, pd_high[group], limits)
        if defaults[group] < limits.few_defaults:
            yield Check("most_prudent_pd", subject, float(prudent[group]), expected=pd)
    statistic, p_value = binomial.hosmer_lemeshow(defaults, known, group_pd)
    misplaced = np.abs(defaults - known * group_pd).sum() / (known @ group_pd)
    yield Check(
        "hosmer_lemeshow", "groups", statistic, p_value, worst="amber" if misplaced > limits.rate_ratio - 1 else "green"
    )
    yield Check("brier", "overall", seen.mean((row_pd - seen.outcomes) ** 2))


def _rate_checks(
    subject: str, defaults: float, rows: float, pd: float, pd_high: float, limits: Thresholds
) -> Iterator[Check]:
    rate = defaults / rows
    material = rate > limits.rate_ratio * pd
    beyond_doubt = binomial.binomial_p(defaults, rows, min(pd_high, 1.0)) < limits.p_red / BEYOND_DOUBT
    worst = STATUSES[int(material) + int(material and beyond_doubt)]
    yield Check("jeffreys", subject, rate, float(binomial.jeffreys_p(defaults, rows, pd)), pd, worst)
    yield Check("binomial", subject, rate, float(binomial.binomial_p(defaults, rows, pd)), pd)


def judged(checks: list[Check], limits: Thresholds) -> list[Check]:
    """The checks with their colours. The binomial test repeats Jeffreys', so it is shown but not counted."""
    tests = [i for i, check in enumerate(checks) if check.p_value is not None and check.name != "binomial"]
    adjusted = dict(zip(tests, binomial.holm(np.array([checks[i].p_value for i in tests])).tolist(), strict=True))
    coloured = []
    for position, check in enumerate(checks):
        p_value = adjusted.get(position)
        evidence = 2 if p_value is None else max(p_value < limits.p_amber, 2 * (p_value < limits.p_red))
        coloured.append(replace(check, adjusted_p=p_value, status=STATUSES[min(evidence, STATUSES.index(check.worst))]))
    return coloured


def worst_status(checks: list[Check]) -> Status:
    return max((check.status for check in checks), key=STATUSES.index, default="green")
