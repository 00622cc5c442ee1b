"""The validation checks and their traffic lights.

A batch job stops on red, so red needs two things: significance after Holm's correction across the
checks, and a size that matters, beyond the uncertainty of the development figures themselves.
Amber needs significance too once the sampling error of those figures is allowed for.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr

from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Floats
from svmscore.features.bin_table import psi
from svmscore.risk import binomial
from svmscore.risk.calibration import Calibration
from svmscore.risk.developed import DevelopmentFigures, ReferenceAuc
from svmscore.risk.discrimination import Z_95, auc_error, class_sizes, could_be_chance
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking
from svmscore.risk.timing import TOO_FEW_DEFAULTS

Status = Literal["green", "amber", "red"]
Excuse = Literal["immaterial", "many tests", "sampling", "by design", "repeat", "allowed"]

STATUSES: tuple[Status, ...] = ("green", "amber", "red")
EACH_BORROWER_ONCE = "each borrower once"  # the subject of an AUC that counts borrowers, and not rows
FEWEST_FOR_AUC = 10  # rows of each class; DeLong's error is unreliable below this
MANY_FOR_AUC = 80
BEYOND_DOUBT = 10  # about as many rates are tested, and each PD may have come out low by chance


@dataclass(frozen=True)
class Check:
    """One validation figure, with its test and, once `judged`, its colour.

    `worst` is the colour that the size of the effect would justify, if it proves significant.
    """

    name: str
    subject: str
    value: float
    p_value: float | None = None
    expected: float | None = None
    worst: Status | None = None
    two_sample_p: float | None = None  # allowing for the sampling error of the development figure
    segment: str | None = None
    adjusted_p: float | None = None
    status: Status | None = None  # None for a figure that has no test
    green_because: Excuse | None = None  # where the p-value alone would suggest otherwise
    finding: str = ""  # where the figures don't say it


def colour(is_amber: bool, is_red: bool) -> Status:
    """The traffic light for these two conditions. Red outranks amber."""
    if is_red:
        return "red"
    return "amber" if is_amber else "green"


def stability_check(subject: str, now: Floats, then: Floats, limits: Thresholds, bin_effects: Floats) -> Check:
    """The PSI check of today's counts by bin against development's.

    `bin_effects` are each bin's design effect over the book's: a few large loans can move their bin's share.
    """
    value = psi(now, then)
    worst = colour(value >= limits.psi_amber, value >= max(limits.psi_red, limits.psi_amber))
    by_bin = binomial.homogeneity_p(now, then, np.maximum(bin_effects, 1))
    return Check("psi", subject, value, binomial.homogeneity_p(now, then), worst=worst, two_sample_p=by_bin)


def concentration(counts: Floats) -> tuple[float, float, float]:
    """The largest share, the shares' coefficient of variation, and the Herfindahl index (0 even, 1 all in one)."""
    share = counts / counts.sum()
    groups = len(counts)
    variation = np.sqrt(groups * ((share - 1 / groups) ** 2).sum())
    index = 1 + np.log((variation**2 + 1) / groups) / np.log(groups) if groups > 1 else 1.0
    return float(share.max()), float(variation), float(index)


def concentration_checks(rows: Floats, limits: Thresholds) -> Iterator[Check]:
    """The checks on how unevenly the borrowers fill the groups. `rows` has the count in each group."""
    largest, variation, index = concentration(rows)
    yield Check("largest_share", "groups", largest, worst="amber" if largest > limits.largest_share else "green")
    yield Check("concentration_cv", "groups", variation)
    yield Check("concentration_index", "groups", index)


def discrimination_checks(
    seen: Observed,
    cuts: list[float],
    developed: ReferenceAuc | None,
    yardstick: ReferenceAuc | None,
    limits: Thresholds,
) -> Iterator[Check]:
    """The checks on how well the scores rank: AUC, Gini and KS, and whether the AUC has fallen.

    `developed` is the held-out AUC at development. The fall is from the `yardstick`, which may be the same.
    """
    ranking = seen.ranking
    if not ranking.has_both_classes:
        return
    known, defaults = seen.by_group(cuts, seen.outcomes)
    auc = ranking.auc
    expected = yardstick.auc if yardstick else None
    yield Check("auc", "scores", auc, expected=expected if seen.by_borrower is seen else None)
    yield Check("auc", "groups", Ranking(defaults, known - defaults).auc)
    yield Check("gini", "scores", 2 * auc - 1)
    yield Check("ks", "scores", ranking.ks)
    if seen.by_borrower is not seen:
        seen = seen.by_borrower
        ranking = seen.ranking
        auc = ranking.auc
        yield Check("auc", EACH_BORROWER_ONCE, auc, expected=expected)
    if yardstick and min(class_sizes(seen)) >= FEWEST_FOR_AUC:
        error = auc_error(seen, ranking)
        fall = yardstick.auc - auc
        worst = colour(fall > limits.auc_fall, yardstick.low - auc > limits.auc_fall)
        p_value = float(ndtr(-fall / max(error, 1e-12)))
        both_errors = np.hypot(error, (yardstick.auc - yardstick.low) / Z_95)
        two_sample_p = float(ndtr(-fall / max(both_errors, 1e-12)))
        low = auc - Z_95 * error
        if low <= 0.5:  # scores that may not rank at all get no benefit of the doubt
            two_sample_p = p_value
        yield Check("auc_fall", "scores", fall, p_value, expected, worst, two_sample_p)
        # Among safer loans a sound AUC is so near chance that a test shared with all the others would miss its loss.
        is_lost = yardstick != developed and p_value < limits.p_amber and min(class_sizes(seen)) >= MANY_FOR_AUC
        if low <= 0.5 and is_lost:
            yield Check("no_skill", "scores", auc, expected=expected, worst="red")
        elif developed and low <= 0.5 and could_be_chance(*developed, low):  # so it had nothing to lose
            yield Check("no_skill", "scores", auc, expected=0.5, worst="amber")


def calibration_checks(
    seen: Observed,
    cuts: list[float],
    calibration: Calibration,
    developed: DevelopmentFigures,
    names: Sequence[str],
    limits: Thresholds,
) -> Iterator[Check]:
    """The checks of the PDs against the defaults seen, overall and in each group. `names` are the groups'."""
    row_pd = calibration.pd(seen.scores)
    group_pd = developed.group_pd
    known, defaults = seen.effective_counts(assign(seen.scores, cuts), len(group_pd))
    rate = seen.mean(seen.outcomes)
    mean_pd = seen.mean(row_pd)
    rows = seen.weights.sum() / seen.design_effect(seen.outcomes)
    overall = defaults.sum() if seen.independent else rate * rows
    high = mean_pd * (1 + 2 / np.sqrt(developed.defaults))  # about the upper end of a Poisson interval
    yield from _rate_checks("overall", overall, rows, mean_pd, high, developed.rows, limits)
    fewer_p = 1 - float(binomial.jeffreys_p(overall, rows, mean_pd))
    worst = colour(rate / mean_pd < TOO_FEW_DEFAULTS, False)
    yield Check("too_few_defaults", "overall", rate / mean_pd, fewer_p, 1.0, worst)

    prudent = binomial.most_prudent_pd(defaults, known, limits.prudent_level)
    for group in np.flatnonzero(known).tolist():
        pd = float(group_pd[group])
        behind = developed.group_pd_high[group], developed.group_rows[group]
        yield from _rate_checks(names[group], defaults[group], known[group], pd, *behind, limits)
        if defaults[group] < limits.few_defaults:
            yield Check("most_prudent_pd", names[group], float(prudent[group]), expected=pd)

    statistic, p_value = binomial.hosmer_lemeshow(defaults, known, group_pd)
    misplaced = np.abs(defaults - known * group_pd).sum() / (known @ group_pd)
    worst = colour(misplaced > limits.rate_ratio - 1, False)
    two_sample_p = binomial.two_sample_fit_p(defaults, known, group_pd, developed.group_rows)
    yield Check("hosmer_lemeshow", "groups", statistic, p_value, worst=worst, two_sample_p=two_sample_p)
    yield Check("brier", "overall", seen.mean((row_pd - seen.outcomes) ** 2))


def _rate_checks(
    subject: str, defaults: float, rows: float, pd: float, pd_high: float, rows_behind_pd: float, limits: Thresholds
) -> Iterator[Check]:
    """Jeffreys' test and the binomial test of one default rate against its PD."""
    rate = defaults / rows
    material = rate > limits.rate_ratio * pd
    beyond_doubt = binomial.binomial_p(defaults, rows, min(pd_high, 1.0)) < limits.p_red / BEYOND_DOUBT
    worst = colour(material, bool(material and beyond_doubt))
    two_sample_p = binomial.two_sample_p(defaults, rows, pd, rows_behind_pd)
    yield Check("jeffreys", subject, rate, float(binomial.jeffreys_p(defaults, rows, pd)), pd, worst, two_sample_p)
    yield Check("binomial", subject, rate, float(binomial.binomial_p(defaults, rows, pd)), pd, green_because="repeat")


def judged(checks: list[Check], limits: Thresholds) -> list[Check]:
    """The checks with their colours. The binomial test repeats Jeffreys', so it is shown but not counted."""
    tests = [check for check in checks if check.p_value is not None and check.name != "binomial"]
    two_sample = [check.p_value if check.two_sample_p is None else check.two_sample_p for check in tests]
    adjusted = zip(
        binomial.holm(np.array([check.p_value for check in tests])).tolist(),
        binomial.holm(np.array(two_sample)).tolist(),
        strict=True,
    )
    coloured = []
    for check in checks:
        if check.p_value is None:
            check = replace(check, status=check.worst)
        elif check.name == "binomial":
            check = replace(check, status="green")
        else:
            check = _tested(check, *next(adjusted), limits)
        if check.p_value is None or check.p_value >= limits.p_amber:
            check = replace(check, green_because=None)
        coloured.append(check)
    return coloured


def _tested(check: Check, adjusted_p: float, two_sample_p: float, limits: Thresholds) -> Check:
    """The check with the colour that its p-values earn. Both are given after Holm's correction."""
    check = replace(check, adjusted_p=adjusted_p, status="green")
    if check.worst == "green":
        return replace(check, green_because=check.green_because or "immaterial")
    if check.worst == "red" and adjusted_p < limits.p_red:
        return replace(check, status="red")
    if adjusted_p >= max(limits.p_amber, limits.p_red):
        return replace(check, green_because="many tests")
    if check.worst == "amber" and two_sample_p >= max(limits.p_amber, limits.p_red):  # a red size has allowed for it
        return replace(check, green_because="sampling")
    return replace(check, status="amber")


def worst_status(checks: Iterable[Check]) -> Status:
    """The gravest colour among the checks; green if none has a colour."""
    return max((check.status for check in checks if check.status), key=STATUSES.index, default="green")
