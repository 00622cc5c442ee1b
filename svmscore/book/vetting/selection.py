"""Whether a file holds all the applicants or only those who got a loan, and whether the risky ones have outcomes."""

from dataclasses import dataclass

import numpy as np

from svmscore.book.booked import developed_scores
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.model.fitted import RiskModel
from svmscore.risk.observed import Observed

NEARLY_ALL = 0.95  # of the rows
SCARCE, ABSENT = 1 / 2, 1 / 5  # of the usual share
TAILS = 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02  # of development's scores
SMALL_TAIL = 0.1
TAIL_CHANCE = 1e-3
LEAST_TAIL, FEWEST_IN_TAIL = 0.02, 20  # the share of the book, and the rows
THINNING_CHANCE = 1e-6  # small, as every cut is tried


@dataclass(frozen=True)
class ScoreSpread:
    """Where a file's rows lie among development's scores. Each array has a count for each part of those scores."""

    rows: Floats
    known: Floats  # the rows with an outcome
    weights: Floats
    known_weights: Floats
    loans: int  # the rows that are booked, or have an outcome

    @classmethod
    def of(cls, model: RiskModel, rows: Observed, booked: Mask | None = None) -> "ScoreSpread":
        """Count some rows. `booked` marks those who got a loan; without it, they are those with an outcome."""
        developed = developed_scores(model)
        parts = np.searchsorted(developed, rows.scores)
        is_known = rows.is_known
        has_loan = is_known if booked is None else booked & (rows.weights > 0)

        def by_part(measure: Floats | Mask) -> Floats:
            return np.bincount(parts, measure, len(developed) + 1)

        return cls(
            rows=by_part(rows.weights > 0),
            known=by_part(is_known),
            weights=by_part(rows.weights),
            known_weights=by_part(rows.weights * is_known),
            loans=int(has_loan.sum()),
        )

    def __add__(self, other: "ScoreSpread") -> "ScoreSpread":
        return ScoreSpread(
            self.rows + other.rows,
            self.known + other.known,
            self.weights + other.weights,
            self.known_weights + other.known_weights,
            self.loans + other.loans,
        )


@dataclass(frozen=True)
class Selection:
    """Who is missing from a file, or from its outcomes. Each is in words, or None if it is not so."""

    booked_only: str | None = None  # the file holds only those who got a loan
    thin: str | None = None  # the riskier applicants are in the file, but lack outcomes
    safer: str | None = None  # for either of those causes or another, the rows with outcomes lack the risky

    @property
    def was_chosen_by_score(self) -> bool:
        """Whether the score seems to have chosen who got a loan, so that those a rival would add have no outcomes."""
        return bool(self.booked_only or self.thin)

    @classmethod
    def of(cls, model: RiskModel, spread: ScoreSpread, known: Observed, holds_declined: bool = False) -> "Selection":
        """Judge who is missing, by comparing a file's spread with development's.

        `known` are the rows with an outcome. With `holds_declined`, it is a fact that some rows got no loan.
        """
        borrowers = known.weights.sum() / known.design_effect() if len(known.scores) else 0
        thin = thinning(model, spread)
        booked_only = None
        if not holds_declined and spread.loans >= NEARLY_ALL * spread.rows.sum() > 0:
            per_row = borrowers / len(known.scores) if borrowers else 1
            booked_only = _missing_tail(model, spread.weights, per_row * spread.rows.sum(), ABSENT)
        if not borrowers:
            return cls(booked_only)
        safer = thin or _missing_tail(model, spread.known_weights, borrowers, SCARCE) or booked_only
        return cls(booked_only, thin, safer)


def _missing_tail(model: RiskModel, weights: Floats, borrowers: float, share: float) -> str | None:
    """Say in words which risky tail of the scores has clearly under this share of what development had, if any does.

    A small tail must be emptier still, as it shrinks fastest when the applicants only become safer.
    """
    from svmscore.risk.binomial import binomial_p

    developed = developed_scores(model)
    above = 1 - np.cumsum(weights) / weights.sum()
    limits = np.quantile(developed, 1 - np.array(TAILS), method="higher").tolist()
    if model.lending.policy and model.lending.policy.refer_to < developed[-1]:
        limits.insert(0, float(developed[np.searchsorted(developed, model.lending.policy.refer_to)]))
    for limit in limits:
        before = float(np.mean(developed > limit))
        now = max(float(above[np.searchsorted(developed, limit)]), 0)
        if (
            now < share * before * min(before / SMALL_TAIL, 1)
            and binomial_p((1 - now) * borrowers, borrowers, 1 - before) < TAIL_CHANCE
        ):
            pd = model.rating.calibration.pd(np.array([limit]))[0]
            return f"{now:.1%} of the loans have a PD over {pd:.1%}, against {before:.0%} at development"
    return None


def thinning(model: RiskModel, spread: ScoreSpread) -> str | None:
    """Say in words where outcomes thin out along the score, as when the declined have none; None if they don't."""
    part = thins_out_after(spread.rows, spread.known)
    if part is None:
        return None
    pd = model.rating.calibration.pd(developed_scores(model)[[part]])[0]
    safer, riskier = np.split(spread.rows, [part + 1])
    safer_known, riskier_known = np.split(spread.known, [part + 1])
    share = riskier.sum() / spread.rows.sum()
    return (
        f"outcomes thin out from a PD of {pd:.1%}: of the riskiest {share:.0%} of the rows, "
        f"{riskier_known.sum() / riskier.sum():.0%} have one, against {safer_known.sum() / safer.sum():.0%} of the rest"
    )


def thins_out_after(rows: Floats | Indices, known: Floats | Indices) -> int | None:
    """The last band before outcomes become clearly under half as common, or None if they never do.

    The arrays count all the rows, and those with an outcome, in each of some bands of rising risk.
    """
    from scipy.special import chdtrc

    safer = np.cumsum(rows)
    safer_known = np.cumsum(known)
    riskier = safer[-1] - safer
    riskier_known = safer_known[-1] - safer_known
    is_large = np.minimum(safer, riskier) >= max(FEWEST_IN_TAIL, LEAST_TAIL * safer[-1])
    steps = np.flatnonzero(is_large & (riskier_known * safer < SCARCE * safer_known * riskier))
    if not len(steps):
        return None
    fits = _log_likelihood(safer_known[steps], safer[steps]) + _log_likelihood(riskier_known[steps], riskier[steps])
    if chdtrc(1, 2 * (fits.max() - _log_likelihood(safer_known[-1], safer[-1]))) > THINNING_CHANCE:
        return None
    return int(steps[fits.argmax()])


def _log_likelihood(known: Floats, rows: Floats) -> Floats:
    from scipy.special import xlogy

    return xlogy(known, known / rows) + xlogy(rows - known, 1 - known / rows)


def chose_the_loans(risk: Floats, rows: Observed, booked: Mask | None) -> bool:
    """Whether a rival's column seems to have chosen who got a loan. `risk` is each row's value in it.

    It has no development to go by. So the signs are that outcomes thin out along it, or that its values end abruptly on
    the risky side alone.
    """
    bands = np.unique(risk, return_inverse=True)[1]
    if thins_out_after(np.bincount(bands), np.bincount(bands, rows.is_known)) is not None:
        return True
    are_loans = np.mean(rows.is_known if booked is None else booked) >= NEARLY_ALL
    return bool(are_loans) and _ends_at_a_cliff(np.sort(risk)) and not _ends_at_a_cliff(np.sort(-risk))


def _ends_at_a_cliff(rising: Floats) -> bool:
    """Whether the values stop where they are still common, but for a few overrides. A sound score tapers off."""
    tenth = len(rising) // 10
    if tenth < FEWEST_IN_TAIL:
        return False
    band = max(tenth // 4, FEWEST_IN_TAIL)
    densest_width = np.min(rising[tenth:] - rising[:-tenth]) * band / tenth
    for overrides in (0, 0.01, 0.02, 0.03, 0.04, 0.05):
        last = len(rising) - 1 - int(overrides * len(rising))
        width = rising[last] - rising[last - band]
        beyond = np.count_nonzero((rising > rising[last]) & (rising <= rising[last] + width))
        if 0 < width < 2.5 * densest_width and beyond < ABSENT * band:
            return True
    return False
