"""Ways to cut scores into groups. Group 0 here is the group 1 that users see: the safest."""

from collections.abc import Sequence

import numpy as np

from svmscore.core.arrays import Floats, Indices, quantile_positions, quantiles, tally
from svmscore.formulas import expressions as ex

FINE_BINS = 100
ROUNDING = 1e-14  # a smaller sigma is none


def assign(scores: Floats, cuts: Sequence[float]) -> Indices:
    """Each score's group, from 0. A score on a cut belongs to the riskier group."""
    return np.searchsorted(cuts, scores, side="right")


def groups_expression(score: ex.Ref, cuts: Sequence[float]) -> ex.Expression:
    """`assign` as an expression for the exports, with the groups numbered from 1."""
    return ex.Case([(ex.Compare(score, "<", cut), group) for group, cut in enumerate(cuts, 1)], len(cuts) + 1)


def sigma_cuts(mu: float, sigma: float) -> list[float]:
    """The sigma rule's six cuts, sorted. mu and sigma are the mean and deviation of the non-defaulters' scores."""
    return sorted([mu - sigma, mu - sigma / 2, mu, mu + sigma / 2, mu + sigma, 0.0])


def sigma_cuts_in_order(mu: float, sigma: float) -> bool:
    """Whether the sigma cuts are distinct and 0 is the highest, so that group 7 is the predicted defaulters."""
    return sigma > ROUNDING and mu + sigma < 0


def equal_cuts(scores: Floats, weights: Floats, count: int) -> list[float]:
    """The cuts that make groups of about equal weight. Each lies between two scores, so that no row sits on one."""
    distinct, mass = tally(scores, weights)
    below = np.unique(quantile_positions(mass, np.arange(1, count) / count))
    below = below[below < len(distinct) - 1]
    return ((distinct[below] + distinct[below + 1]) / 2).tolist()


def monotone_cuts(scores: Floats, outcomes: Floats, weights: Floats, count: int, min_share: float) -> list[float]:
    """The cuts with the highest group AUC, given strictly rising default rates and a least share for each group.

    A dynamic programme over fine bins. It gives fewer groups when `count` of them can't meet the conditions.
    """
    edges = equal_cuts(scores, weights, FINE_BINS)
    fine = assign(scores, edges)
    size = len(edges) + 2
    bad = np.append(0, np.cumsum(np.bincount(fine, weights * outcomes, size - 1)))
    good = np.append(0, np.cumsum(np.bincount(fine, weights * (1 - outcomes), size - 1)))
    # In these matrices, [start, end] is the group of bins start to end - 1.
    defaults = bad - bad[:, None]
    rows = (bad + good) - (bad + good)[:, None]
    allowed = (rows > 0) & (rows >= min_share * weights.sum() * (1 - 1e-12))
    rate = defaults / np.where(allowed, rows, 1)
    pairs = np.where(allowed, defaults * (good + good[:, None]) / 2, -np.inf)  # its defaulters' part of the AUC
    rising = rate[:, :, None] < rate[None, :, :] - 1e-12
    best = [np.where(np.arange(size)[:, None] == 0, pairs, -np.inf)]
    previous = []
    for _ in range(count - 1):
        options = np.where(rising, best[-1][:, :, None], -np.inf)
        if not np.isfinite((options.max(axis=0) + pairs)[:, -1]).any():
            break
        previous.append(options.argmax(axis=0))
        best.append(options.max(axis=0) + pairs)
    cuts = []
    start = int(best[-1][:, -1].argmax())
    end = size - 1
    for choice in reversed(previous):
        cuts.append(float(edges[start - 1]))
        start, end = choice[start, end], start
    return cuts[::-1]


def even_knots(scores: Floats, outcomes: Floats, weights: Floats, count: int) -> Floats:
    """Scores that part the two classes, taken equally, into `count` equal stretches."""
    rate = np.average(outcomes, weights=weights)
    balanced = weights * np.where(outcomes > 0, 1 - rate, rate)
    return np.unique(quantiles(scores, balanced, np.linspace(0.002, 0.998, count + 1)))
