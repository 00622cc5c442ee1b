"""What a file's outcomes can support."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from svmscore.model.booked import expected_auc, lacks_the_risky
from svmscore.model.fitted import RiskModel
from svmscore.notices import Notice
from svmscore.risk.checks import FAR_FEWER
from svmscore.risk.discrimination import Ranking, auc_interval
from svmscore.risk.observed import Observed

LEAST_GINI_KEPT = 1 / 3  # of the development Gini; with less, the PDs are nearly one number
UNLIKE_THE_PDS = ("immature-outcomes", "other-definition")  # the codes for outcomes that can't judge the PDs
IMMATURE_CHANCE = 0.05


def unranked_outcomes(model: RiskModel, rows: Observed, file: str, decide: bool) -> list[Notice]:
    """A small file may show no skill by chance, so it must also fall clearly short of development."""
    seen = rows.known.by_borrower
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    if not ranking.has_both_classes:
        return []
    auc = ranking.auc
    low, high = auc_interval(seen, ranking)
    developed = model.history.baseline.auc or model.history.train.auc or 0.5
    yardstick = "at development"
    if lacks_the_risky(model, rows):
        developed = expected_auc(model, rows.known).low
        yardstick = "or more that the PDs expect of these safer loans"
    lost = low <= 0.5 or auc - 0.5 < LEAST_GINI_KEPT * (developed - 0.5)
    if auc > 0.5 and not (lost and high < developed):
        return []
    cause = "Check that data.bad names the default" if high < 0.5 else "Check that the outcomes belong to these rows"
    message = f"{file}: the scores don't rank these outcomes: their AUC is {auc:.3f}, against {developed:.3f}"
    return [Notice("unranked-outcomes", f"{message} {yardstick}.", remedy=f"{cause}.", mild=not decide)]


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


def stopping(notices: Iterable[Notice], codes: Collection[str], stops: bool) -> list[Notice]:
    """With those of these codes made to stop the run, or not to."""
    return [replace(each, mild=not stops) if each.code in codes else each for each in notices]
