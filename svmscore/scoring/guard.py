"""What a file's outcomes can support."""

import numpy as np

from svmscore.arrays import Floats
from svmscore.model.fitted import RiskModel
from svmscore.model.history import SCORE_PARTS
from svmscore.notices import Notice
from svmscore.risk.approval import Ladder
from svmscore.risk.checks import FAR_FEWER
from svmscore.risk.discrimination import Ranking, auc_interval
from svmscore.risk.observed import Observed

LEAST_GINI_KEPT = 1 / 3  # of the development Gini; with less, the PDs are nearly one number
IMMATURE_CHANCE = 0.05
ABSENT_CHANCE = 1e-3
THIN = 0.5  # of the safer rows' share with an outcome
LEAST_TAIL, FEWEST_IN_TAIL = 0.02, 20  # the share of the book, and the rows
CHANCE = 1e-6  # small, as every cut is tried


def unranked_outcomes(model: RiskModel, rows: Observed, file: str, decide: bool) -> list[Notice]:
    """A small file may show no skill by chance, so it must also fall clearly short of development."""
    seen = rows.known.by_borrower
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    if not ranking.has_both_classes:
        return []
    auc = ranking.auc
    low, high = auc_interval(seen, ranking)
    developed = model.history.baseline.auc or model.history.train.auc or 0.5
    lost = low <= 0.5 or auc - 0.5 < LEAST_GINI_KEPT * (developed - 0.5)
    if auc > 0.5 and not (lost and high < developed):
        return []
    cause = "Check that data.bad names the default" if high < 0.5 else "Check that the outcomes belong to these rows"
    message = f"{file}: the scores don't rank these outcomes: their AUC is {auc:.3f}, against {developed:.3f}"
    return [Notice("unranked-outcomes", f"{message} at development.", remedy=f"{cause}.", mild=not decide)]


def immature_outcomes(model: RiskModel, rows: Observed, file: str, decide: bool) -> list[Notice]:
    """`decide` says whether the outcomes choose a cut-off or set the PDs."""
    from svmscore.risk.binomial import jeffreys_p

    seen = rows.known
    if not len(seen.scores):
        return []
    rate = seen.mean(seen.outcomes)
    expected = seen.mean(model.rating.calibration.pd(seen.scores))
    count = seen.weights.sum() / seen.design_effect(seen.outcomes)
    if 1 - jeffreys_p(rate * count, count, FAR_FEWER * expected) > IMMATURE_CHANCE or expected * count < 10:
        return []
    finding = (
        f"{file}: {rate:.2%} of the loans defaulted, where the PDs expect {expected:.2%}. Either the loans are too "
        "young to have defaulted, or the training book was oversampled for defaults."
    )
    remedy = "Use loans that have been watched for as long as training's; or train again with data.weight."
    return [Notice("immature-outcomes", finding, remedy=remedy, mild=not decide)]


def lacks_the_risky(model: RiskModel, rows: Observed) -> str | None:
    """Whether only the safer applicants have outcomes, as where the model chose the loans; in words."""
    from svmscore.risk.binomial import binomial_p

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
