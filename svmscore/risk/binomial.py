"""Intervals and tests for a default rate, from `defaults` among `rows`."""

import numpy as np
from scipy.special import betainc, betaincinv, chdtrc

from svmscore.arrays import Floats

Counts = Floats | float


def jeffreys_interval(defaults: Counts, rows: Counts, level: float = 0.95) -> tuple[Floats, Floats]:
    tail, sound = (1 - level) / 2, np.maximum(rows - defaults, 0)
    low, high = (betaincinv(defaults + 0.5, sound + 0.5, each) for each in (tail, 1 - tail))
    return np.where(defaults > 0, low, 0.0), np.where(sound > 0, high, 1.0)


def jeffreys_p(defaults: Counts, rows: Counts, pd: Counts) -> Floats:
    """Small when the PD is too low."""
    return betainc(defaults + 0.5, rows - defaults + 0.5, pd)


def binomial_p(defaults: Counts, rows: Counts, pd: Counts) -> Floats:
    """P(X >= defaults)."""
    return np.where(defaults > 0, betainc(np.maximum(defaults, 1e-300), rows - defaults + 1, pd), 1.0)


def hosmer_lemeshow(defaults: Floats, rows: Floats, pd: Floats) -> tuple[float, float]:
    """The statistic and its p-value in a backtest: one degree of freedom for each non-empty group."""
    used = rows > 0
    expected = (rows * pd)[used]
    statistic = ((defaults[used] - expected) ** 2 / np.maximum(expected * (1 - pd[used]), 1e-12)).sum()
    return float(statistic), float(chdtrc(used.sum(), statistic))


def most_prudent_pd(defaults: Floats, rows: Floats, level: float) -> Floats:
    """Pluto and Tasche's upper bound for each group, safest first: it pools the group with all riskier ones."""
    defaults, rows = (np.cumsum(each[::-1])[::-1] for each in (defaults, rows))
    return np.where(rows > defaults, betaincinv(defaults + 1, np.maximum(rows - defaults, 1e-300), level), 1.0)


def holm(p_values: Floats) -> Floats:
    """p-values adjusted so that the chance of any false alarm among them is the nominal one."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def homogeneity_p(first: Floats, second: Floats) -> float:
    """The likelihood-ratio test that two sets of counts come from one distribution."""
    counts = np.array([first, second])[:, first + second > 0]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * (counts * np.log(np.where(counts > 0, counts / expected, 1))).sum()
    return float(chdtrc(counts.shape[1] - 1, max(statistic, 0)))
