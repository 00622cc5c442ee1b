"""Intervals and tests for a default rate, from `defaults` among `rows`."""

import numpy as np
from scipy.special import betainc, betaincinv, chdtrc, kl_div, ndtr

from svmscore.core.arrays import Floats

Counts = Floats | float


def jeffreys_interval(defaults: Counts, rows: Counts, level: float = 0.95) -> tuple[Floats, Floats]:
    """The low and high ends of Jeffreys' interval for a default rate.

    The low end is 0 if nobody defaulted, and the high end is 1 if everybody did.
    """
    tail = (1 - level) / 2
    repaid = np.maximum(rows - defaults, 0)
    low = betaincinv(defaults + 0.5, repaid + 0.5, tail)
    high = betaincinv(defaults + 0.5, repaid + 0.5, 1 - tail)
    return np.where(defaults > 0, low, 0.0), np.where(repaid > 0, high, 1.0)


def jeffreys_p(defaults: Counts, rows: Counts, pd: Counts) -> Floats:
    """The p-value of Jeffreys' test, which is small when the PD is too low for the defaults seen."""
    return betainc(defaults + 0.5, rows - defaults + 0.5, pd)


def binomial_p(defaults: Counts, rows: Counts, pd: Counts) -> Floats:
    """The chance of at least so many defaults, if the PD is right."""
    return np.where(defaults > 0, betainc(np.maximum(defaults, 1e-300), rows - defaults + 1, pd), 1.0)


def hosmer_lemeshow(defaults: Floats, rows: Floats, pd: Floats) -> tuple[float, float]:
    """The Hosmer-Lemeshow statistic of the groups' PDs, and its p-value.

    This is a backtest, so each non-empty group gives a degree of freedom.
    """
    used = rows > 0
    expected = (rows * pd)[used]
    statistic = ((defaults[used] - expected) ** 2 / np.maximum(expected * (1 - pd[used]), 1e-12)).sum()
    return float(statistic), float(chdtrc(used.sum(), statistic))


def most_prudent_pd(defaults: Floats, rows: Floats, level: float) -> Floats:
    """Pluto and Tasche's upper bound for each group, safest first: it pools the group with all riskier ones."""
    defaults = np.cumsum(defaults[::-1])[::-1]
    rows = np.cumsum(rows[::-1])[::-1]
    return np.where(rows > defaults, betaincinv(defaults + 1, np.maximum(rows - defaults, 1e-300), level), 1.0)


def holm(p_values: Floats) -> Floats:
    """Holm's correction: p-values adjusted so that the chance of any false alarm among them is the nominal one."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def homogeneity_p(first: Floats, second: Floats, design_effects: Counts = 1.0) -> float:
    """The p-value of the likelihood-ratio test that two sets of counts, by bin, come from one distribution."""
    bins = np.count_nonzero(first + second)
    if bins < 2 or not first.sum() or not second.sum():
        return 1.0
    return float(chdtrc(bins - 1, (_deviances(first, second) / design_effects).sum()))


def two_sample_p(defaults: float, rows: float, pd: float, rows_behind_pd: float) -> float:
    """A p-value that is small when the PD is too low, where the PD is itself a rate seen in `rows_behind_pd` rows."""
    root = np.sqrt(_rate_deviance(defaults, rows, pd, rows_behind_pd))
    return float(ndtr(-root if defaults > pd * rows else root))


def two_sample_fit_p(defaults: Floats, rows: Floats, pd: Floats, rows_behind_pd: Floats) -> float:
    """A p-value for the fit of all the groups' PDs, where each is itself a rate seen in `rows_behind_pd` rows."""
    deviances = [_rate_deviance(*group) for group in zip(defaults, rows, pd, rows_behind_pd, strict=True) if group[1]]
    return float(chdtrc(len(deviances), sum(deviances)))


def _rate_deviance(defaults: float, rows: float, pd: float, rows_behind_pd: float) -> float:
    now = np.array([defaults, max(rows - defaults, 0)])
    then = max(rows_behind_pd, 1) * np.array([pd, 1 - pd])
    return float(_deviances(now, then).sum())


def _deviances(first: Floats, second: Floats) -> Floats:
    """Each bin's part of the likelihood-ratio statistic."""
    counts = np.array([first, second])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return np.maximum(2 * kl_div(counts, expected).sum(axis=0), 0)
