"""How sure an AUC is: its standard error and interval, where rows may share a borrower."""

import math

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking

Z_95 = 1.959963984540054
WEAK_AUC = 0.6


def auc_error(seen: Observed, ranking: Ranking) -> float:
    """DeLong's standard error of the AUC, allowing for weights and shared ids. `ranking` is that of `seen`."""
    return ranking.auc_error if seen.independent else _delong_error(seen, _placements(seen, seen.scores))


def auc_interval(seen: Observed, ranking: Ranking) -> tuple[float, float]:
    """The AUC's 95% interval, kept between 0 and 1."""
    auc = ranking.auc
    reach = Z_95 * auc_error(seen, ranking)
    return max(auc - reach, 0.0), min(auc + reach, 1.0)


def could_be_chance(auc: float, low: float, other_low: float | None) -> bool:
    """Whether an AUC may be no better than chance, given the low ends of its interval and of one from other rows.

    A weak AUC must be borne out by the other rows, as an out-of-fold one varies more than its interval says.
    """
    return low <= 0.5 or (auc < WEAK_AUC and other_low is not None and other_low <= 0.5)


def auc_difference_error(seen: Observed, other_scores: Floats) -> float:
    """DeLong's standard error of the difference between two AUCs on the same rows."""
    return _delong_error(seen, _placements(seen, seen.scores) - _placements(seen, other_scores))


def class_sizes(seen: Observed) -> tuple[float, float]:
    """How many independent non-defaulters, and how many defaulters, the rows are worth."""
    classes = seen.outcomes.astype(int)
    good, bad = np.bincount(classes, seen.weights, 2) / seen.design_effects(classes, 2)
    return float(good), float(bad)


def _placements(seen: Observed, scores: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ranked against."""
    position = np.unique(scores, return_inverse=True)[1]
    bad = np.bincount(position, seen.weights * seen.outcomes)
    good = np.bincount(position, seen.weights * (1 - seen.outcomes))
    of_bad, of_good = Ranking(bad, good).placements
    return np.where(seen.outcomes == 1, of_bad[position], of_good[position])


def _delong_error(seen: Observed, placements: Floats) -> float:
    """DeLong's standard error, from each row's placement.

    Each row's influence on the AUC is summed by id before it is squared, as Obuchowski does for clusters.
    """
    classes = seen.outcomes.astype(int)
    totals = np.bincount(classes, seen.weights)
    sizes = np.array(class_sizes(seen))
    deviations = placements - (np.bincount(classes, seen.weights * placements) / totals)[classes]
    scales = np.sqrt(sizes / np.maximum(sizes - 1, 1)) / totals
    return math.sqrt(seen.variance_of_sum(seen.spreads * deviations * scales[classes]))
