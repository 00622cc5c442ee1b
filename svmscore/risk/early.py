"""Early warning: the defaults so far of loans whose window has not passed, against those that are due by their age."""

from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Floats, Indices
from svmscore.risk.checks import Check, colour
from svmscore.risk.observed import Observed
from svmscore.risk.timing import Timing

UNSEEN_DEFAULTS = 2  # spread over the ages, as one at which no default was seen can still have a few
BEYOND_DOUBT = 5  # times validation.p_red; a pack is made month after month, on much the same loans


@dataclass(frozen=True)
class YoungLoans:
    """Loans whose outcome window has not passed, with their PDs, their ages and their defaults so far."""

    rows: Observed  # an outcome is whether the loan has defaulted so far
    pds: Floats  # over the whole window
    ages: Indices
    default_ages: Floats  # NaN for a loan that has not defaulted

    def __getitem__(self, rows: Indices) -> "YoungLoans":
        return YoungLoans(self.rows[rows], self.pds[rows], self.ages[rows], self.default_ages[rows])

    @property
    def count(self) -> float:
        return float(self.rows.weights.sum())

    @property
    def defaults(self) -> float:
        return float(self.rows.weights @ self.rows.outcomes)

    def expected(self, timing: Timing) -> float:
        """The defaults due by now: the sum of each loan's PD times the share of defaults that comes by its age."""
        return float(self.rows.weights @ (self.pds * np.take(timing.shares, self.ages)))

    def curves(self, timing: Timing) -> tuple[Floats, Floats]:
        """The share that had defaulted by each age so far, and the share expected by each age of the window."""
        has_defaulted = self.rows.outcomes == 1
        ages = self.default_ages[has_defaulted].astype(int)
        by_age = np.bincount(ages, self.rows.weights[has_defaulted], self.ages.max() + 1)
        return np.cumsum(by_age) / self.count, self.rows.mean(self.pds) * np.array(timing.shares)


def early_check(loans: YoungLoans, timing: Timing, defaults_behind_pds: float, limits: Thresholds) -> Check:
    """The check on whether the defaults so far are too many.

    The p-value takes the expected number as exact. But it rests on the PDs and the timing, which were both estimated.
    So the colour needs a second test, in which the expected number is itself uncertain.
    """
    from scipy.special import betainc, gammainc

    rate = loans.defaults / loans.count
    due = loans.expected(timing) / loans.count
    check = Check("early_defaults", "overall", rate, 1.0, due, worst="green")
    if not loans.defaults:
        return check
    effect = loans.rows.design_effect(loans.rows.outcomes)
    defaults = loans.defaults / effect
    expected, timing_variance = _expected_and_variance(loans, timing)
    expected /= effect
    shape = 1 / (timing_variance + 1 / defaults_behind_pds)
    doubtful_p = float(betainc(defaults, shape, expected / (expected + shape)))  # a negative binomial's tail
    is_material = rate > limits.rate_ratio * due
    worst = colour(is_material, is_material and doubtful_p < limits.p_red / BEYOND_DOUBT)
    return replace(check, p_value=float(gammainc(defaults, expected)), worst=worst, two_sample_p=doubtful_p)


def _expected_and_variance(loans: YoungLoans, timing: Timing) -> tuple[float, float]:
    """The expected defaults, and their variance from the sample behind the timing, as a share of their square."""
    if timing.defaults is None:
        return loans.expected(timing), 0.0
    ages = len(timing.shares)
    behind = timing.defaults + UNSEEN_DEFAULTS
    chances = (np.diff(timing.shares, prepend=0) * timing.defaults + UNSEEN_DEFAULTS / ages) / behind
    reached = np.cumsum(np.bincount(loans.ages, loans.rows.weights * loans.pds, ages)[::-1])[::-1]
    expected = float(chances @ reached)
    return expected, max(float(chances @ reached**2) / expected**2 - 1, 0) / (behind + 1)
