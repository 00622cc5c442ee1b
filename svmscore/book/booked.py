"""What a model expects of booked loans, which are safer than the applicants it was developed on."""

import math
from dataclasses import replace

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.model.fitted import RiskModel
from svmscore.model.history import SCORE_PARTS
from svmscore.risk.developed import DevelopmentFigures, ReferenceAuc
from svmscore.risk.discrimination import Z_95
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking

BAND = SCORE_PARTS // 10  # of development's scores: the least that counts as like the booked loans
MOSTLY = 0.95
AUC_VARIANCE = 0.07  # for each default behind an AUC, roughly, by Hanley and McNeil's formula


def developed_like(model: RiskModel, seen: Observed) -> DevelopmentFigures:
    """How much data is behind the PDs of these safer loans."""
    whole = developed_on(model)
    scores = developed_scores(model)
    pds = model.rating.calibration.pd(scores)
    is_alike = scores <= max(np.quantile(seen.scores, MOSTLY), scores[BAND])
    return replace(whole, rows=whole.rows * is_alike.mean(), defaults=whole.defaults * pds[is_alike].sum() / pds.sum())


def with_mean_pds_of(developed: DevelopmentFigures, model: RiskModel, seen: Observed) -> DevelopmentFigures:
    """Development's figures, with each group's PD made the mean PD of these rows in that group.

    A cut-off or a segment may hold only the safer or the riskier part of a group.
    """
    rows, expected = seen.by_group(model.rating.cuts, model.rating.calibration.pd(seen.scores))
    group_pd = np.where(rows > 0, expected / np.where(rows > 0, rows, 1), developed.group_pd)
    high = developed.group_pd_high + np.maximum(group_pd - developed.group_pd, 0)
    return replace(developed, group_pd=group_pd, group_pd_high=high)


def developed_on(model: RiskModel) -> DevelopmentFigures:
    """The groups' PDs, and how much data is behind them."""
    baseline = model.history.baseline
    calibration = model.rating.calibration
    return DevelopmentFigures(
        rows=sum(baseline.group_rows) / baseline.design_effect,
        defaults=(baseline.defaults or model.history.train.defaults or 1) / baseline.design_effect,
        group_rows=np.array(baseline.group_rows) / baseline.design_effect,
        group_pd=np.array(calibration.group_pd),
        group_pd_high=np.array(baseline.group_pd_high or calibration.group_pd_high),
    )


def expected_auc(model: RiskModel, seen: Observed) -> ReferenceAuc:
    """The AUC that the PDs expect of these very loans, and the least that it might be, given the data behind them.

    The PDs are shifted to add up to the defaults. Each loan is then a default with weight p, and repaid with 1 - p.
    """
    seen = seen.by_borrower
    calibration = model.rating.calibration
    shifted = calibration.shifted(calibration.shift_to(seen.mean(seen.outcomes), seen.scores, seen.weights))
    auc = Ranking.of(seen.scores, shifted.pd(seen.scores), seen.weights).auc
    doubt = Z_95 * math.sqrt(AUC_VARIANCE / developed_like(model, seen).defaults)
    return ReferenceAuc(auc, auc - min(doubt, (auc - 0.5) / 2))


def developed_scores(model: RiskModel) -> Floats:
    """Development's scores, as SCORE_PARTS equally likely values in rising order.

    For a model that did not record them, they are estimated from its groups' sizes.
    """
    if model.history.baseline.scores:
        return np.array(model.history.baseline.scores)
    low, high = model.rating.mu - 2 * model.rating.sigma, model.rating.mu + 4 * model.rating.sigma
    cuts = np.clip(model.rating.cuts, 2 * low - high, 2 * high - low)
    ends = [min([low, *cuts]), *cuts, max([high, *(cuts + model.rating.sigma)])]
    running = np.append(0, np.cumsum(model.history.baseline.group_rows))
    return np.interp((np.arange(SCORE_PARTS) + 0.5) / SCORE_PARTS, running / running[-1], ends)
