"""Whether only the loans that were approved have outcomes, and what a model expects of those."""

import math
from dataclasses import replace

import numpy as np

from svmscore.arrays import Floats, Indices, Mask
from svmscore.model.fitted import RiskModel
from svmscore.model.history import SCORE_PARTS
from svmscore.risk.approval import Ladder
from svmscore.risk.developed import Developed, Yardstick
from svmscore.risk.discrimination import Z_95, Ranking
from svmscore.risk.observed import Observed

ABSENT_CHANCE = 1e-3
THIN = 0.5  # of the safer rows' share with an outcome
LEAST_TAIL, FEWEST_IN_TAIL = 0.02, 20  # the share of the book, and the rows
CHANCE = 1e-6  # small, as every cut is tried
BAND = SCORE_PARTS // 10  # of development's scores, on each side of an edge
CLIFF = 4  # times as many rows just inside a cut-off as beyond it
UNEVEN = 3  # times as many at the likeliest score inside it as just inside it
MOSTLY = 0.95
AUC_VARIANCE = 0.07  # for each default behind an AUC, roughly, by Hanley and McNeil's formula


def lacks_the_risky(model: RiskModel, rows: Observed) -> str | None:
    """Whether only the safer applicants have outcomes, as where the model chose the loans; in words."""
    from svmscore.risk.binomial import binomial_p

    if not rows.is_known.any():
        return None
    if thin := thinning(model, rows):
        return thin
    seen = rows.known
    developed = developed_scores(model)
    count = seen.weights.sum() / seen.design_effect()
    for tail in (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02):
        limit = np.quantile(developed, 1 - tail, method="higher")
        before = np.mean(developed > limit)
        now = seen.mean(seen.scores > limit)
        if now < THIN * before and binomial_p((1 - now) * count, count, 1 - before) < ABSENT_CHANCE:
            pd = model.rating.calibration.pd(np.array([limit]))[0]
            return f"{now:.1%} of the loans have a PD over {pd:.1%}, against {before:.0%} at development"
    if model.lending.policy and seen.scores.max() <= model.lending.policy.refer_to < developed[-1]:
        return "the policy declines none of the loans"
    return None


def holds_booked_alone(model: RiskModel, rows: Observed, booked: Mask | None, declined: Mask) -> bool:
    """As against applicants who have become safer, whose scores would taper off and not end at a cut-off."""
    if booked is not None:
        everyone = replace(rows, outcomes=np.zeros(len(rows.scores)))
        if rows.mean(booked) >= MOSTLY and lacks_the_risky(model, everyone):
            return True
    count = rows.weights.sum() / rows.design_effect()
    then = model.history.decisions
    if then and not declined.any() and (1 - then["decline"] / sum(then.values())) ** count < CHANCE:
        return True
    return _ends_at_a_cut_off(developed_scores(model), rows, count)


def _ends_at_a_cut_off(developed: Floats, rows: Observed, count: float) -> bool:
    from svmscore.risk.binomial import binomial_p

    then = np.append(0, np.searchsorted(developed, developed, side="right")) / len(developed)
    by_part = np.bincount(np.searchsorted(developed[:-1], rows.scores), rows.weights, len(developed))
    now = np.append(0, np.cumsum(by_part)) / by_part.sum()

    def density(starts: Indices, ends: Indices | int) -> Floats:
        """Over development's."""
        return (now[ends] - now[starts]) / np.maximum(then[ends] - then[starts], 1e-9)

    edges = np.arange(BAND, len(developed) - BAND // 5)
    inside = density(edges - BAND, edges)
    beyond = np.maximum(density(edges, np.minimum(edges + BAND, len(developed))), density(edges, len(developed)))
    is_cliff = (inside > CLIFF * beyond) & (UNEVEN * inside > np.maximum.accumulate(inside))
    is_clear = binomial_p(now[edges] * count, count, then[edges]) < ABSENT_CHANCE
    return bool((is_cliff & is_clear & (THIN * beyond < 1) & (then[edges] < 1)).any())


def developed_like(model: RiskModel, seen: Observed) -> Developed:
    """How much data is behind the PDs of these safer loans."""
    whole = developed_on(model)
    scores = developed_scores(model)
    pds = model.rating.calibration.pd(scores)
    is_alike = scores <= max(np.quantile(seen.scores, MOSTLY), scores[BAND])
    return replace(whole, rows=whole.rows * is_alike.mean(), defaults=whole.defaults * pds[is_alike].sum() / pds.sum())


def with_own_pds(developed: Developed, model: RiskModel, seen: Observed) -> Developed:
    """A cut-off or a segment may hold only the safer or the riskier part of a group."""
    rows, expected = seen.by_group(model.rating.cuts, model.rating.calibration.pd(seen.scores))
    group_pd = np.where(rows > 0, expected / np.where(rows > 0, rows, 1), developed.group_pd)
    high = developed.group_pd_high + np.maximum(group_pd - developed.group_pd, 0)
    return replace(developed, group_pd=group_pd, group_pd_high=high)


def developed_on(model: RiskModel) -> Developed:
    baseline = model.history.baseline
    calibration = model.rating.calibration
    return Developed(
        rows=sum(baseline.group_rows) / baseline.design_effect,
        defaults=(baseline.defaults or model.history.train.defaults or 1) / baseline.design_effect,
        group_rows=np.array(baseline.group_rows) / baseline.design_effect,
        group_pd=np.array(calibration.group_pd),
        group_pd_high=np.array(baseline.group_pd_high or calibration.group_pd_high),
    )


def expected_auc(model: RiskModel, seen: Observed) -> Yardstick:
    """What the PDs expect of these very loans, and the least that they might, given the defaults behind them.

    The PDs are shifted to add up to the defaults. Each loan is then a default with weight p, and repaid with 1 - p.
    """
    seen = seen.by_borrower
    calibration = model.rating.calibration
    shifted = calibration.shifted(calibration.shift_to(seen.mean(seen.outcomes), seen.scores, seen.weights))
    auc = Ranking.of(seen.scores, shifted.pd(seen.scores), seen.weights).auc
    doubt = Z_95 * math.sqrt(AUC_VARIANCE / developed_like(model, seen).defaults)
    return Yardstick(auc, auc - min(doubt, (auc - 0.5) / 2))


def developed_scores(model: RiskModel) -> Floats:
    """Equally likely, and rising. A model that did not record them has its groups' sizes to go by."""
    if model.history.baseline.scores:
        return np.array(model.history.baseline.scores)
    low, high = model.rating.mu - 2 * model.rating.sigma, model.rating.mu + 4 * model.rating.sigma
    cuts = np.clip(model.rating.cuts, 2 * low - high, 2 * high - low)
    ends = [min([low, *cuts]), *cuts, max([high, *(cuts + model.rating.sigma)])]
    running = np.append(0, np.cumsum(model.history.baseline.group_rows))
    return np.interp((np.arange(SCORE_PARTS) + 0.5) / SCORE_PARTS, running / running[-1], ends)


def thinning(model: RiskModel, rows: Observed) -> str | None:
    """Where outcomes thin out along the score, as they do when the declined have none; in words."""
    from scipy.special import chdtrc

    ladder = Ladder.of(rows.scores, np.ones(len(rows.scores)))
    safer = ladder.running(1.0)
    safer_known = ladder.running(~np.isnan(rows.outcomes))
    riskier = safer[-1] - safer
    riskier_known = safer_known[-1] - safer_known
    large = np.minimum(safer, riskier) >= max(FEWEST_IN_TAIL, LEAST_TAIL * safer[-1])
    steps = np.flatnonzero(large & (riskier_known * safer < THIN * safer_known * riskier))
    if not len(steps):
        return None
    fits = _log_likelihood(safer_known[steps], safer[steps]) + _log_likelihood(riskier_known[steps], riskier[steps])
    if chdtrc(1, 2 * (fits.max() - _log_likelihood(safer_known[-1], safer[-1]))) > CHANCE:
        return None
    step = steps[fits.argmax()]
    pd = model.rating.calibration.pd(ladder.scores[[step]])[0]
    return (
        f"outcomes thin out from a PD of {pd:.1%}: of the riskiest {riskier[step] / safer[-1]:.0%} of the rows, "
        f"{riskier_known[step] / riskier[step]:.0%} have one, against {safer_known[step] / safer[step]:.0%} of the rest"
    )


def _log_likelihood(known: Floats, rows: Floats) -> Floats:
    from scipy.special import xlogy

    return xlogy(known, known / rows) + xlogy(rows - known, 1 - known / rows)
