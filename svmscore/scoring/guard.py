"""Whether a file can be trusted with a decision: its feed, and what its outcomes can support."""

from collections.abc import Collection, Sequence

import numpy as np

from svmscore.arrays import Floats
from svmscore.model.feed import FeedTally
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.risk.approval import Ladder
from svmscore.risk.discrimination import Ranking, auc_interval
from svmscore.risk.observed import Observed

FEED_WARNINGS = frozenset({"out-of-range", "special-codes"})
LEAST_GINI_KEPT = 1 / 3  # of the development Gini; with less, the PDs are nearly one number
THIN = 0.5  # of the safer rows' share with an outcome
LEAST_TAIL, FEWEST_IN_TAIL = 0.02, 20  # the share of the book, and the rows
CHANCE = 1e-6  # small, as every cut is tried


def feed_checks(model: Model, files: Sequence[tuple[str, FeedTally]], stopping: Collection[str]) -> list[Notice]:
    """File by file, so that sound files can't dilute a broken one; and together, so that small ones can't hide."""
    found = [notice for name, tally in files for notice in tally.surges(model.watched, name, stopping)]
    together = sum((tally for _, tally in files), FeedTally()).surges(model.watched, "all files", stopping)
    return found + [each for each in together if each.key not in {notice.key for notice in found}]


def unranked_outcomes(model: RiskModel, rows: Observed, file: str, stops: bool) -> list[Notice]:
    """A small file may show no skill by chance, so it must also fall clearly short of development."""
    seen = rows.known.by_borrower
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    if not ranking.has_both_classes:
        return []
    auc = ranking.auc
    low, high = auc_interval(seen, ranking)
    developed = model.baseline.auc or model.train.auc or 0.5
    lost = low <= 0.5 or auc - 0.5 < LEAST_GINI_KEPT * (developed - 0.5)
    if auc > 0.5 and not (lost and high < developed):
        return []
    cause = "Check that data.bad names the default" if high < 0.5 else "Check that the outcomes belong to these rows"
    message = f"{file}: the scores don't rank these outcomes: their AUC is {auc:.3f}, against {developed:.3f}"
    return [Notice("unranked-outcomes", f"{message} at development. {cause}.", stops=stops)]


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
    pd = model.calibration.pd(ladder.scores[[step]])[0]
    return (
        f"outcomes thin out from a PD of {pd:.1%}: of the riskiest {riskier[step] / safer[-1]:.0%} of the rows, "
        f"{riskier_known[step] / riskier[step]:.0%} have one, against {safer_known[step] / safer[step]:.0%} of the rest"
    )


def _log_likelihood(known: Floats, rows: Floats) -> Floats:
    from scipy.special import xlogy

    return xlogy(known, known / rows) + xlogy(rows - known, 1 - known / rows)
