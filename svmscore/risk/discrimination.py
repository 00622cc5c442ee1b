"""How well scores separate defaulters from the rest. Ties count half."""

import math
from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats
from svmscore.risk.observed import Observed

Z_95 = 1.959963984540054
WEAK_AUC = 0.6


@dataclass(frozen=True)
class Ranking:
    """The weight of defaulters and of non-defaulters at each distinct score, lowest first."""

    bad: Floats
    good: Floats

    @classmethod
    def of(cls, scores: Floats, outcomes: Floats, weights: Floats) -> "Ranking":
        position = np.unique(scores, return_inverse=True)[1]
        return cls(np.bincount(position, weights * outcomes), np.bincount(position, weights * (1 - outcomes)))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.bad.sum() > 0 and self.good.sum() > 0)

    @property
    def placements(self) -> tuple[Floats, Floats]:
        """At each score: the share of non-defaulters below it, and the share of defaulters above it."""
        good_below = (np.cumsum(self.good) - self.good / 2) / self.good.sum()
        return good_below, 1 - (np.cumsum(self.bad) - self.bad / 2) / self.bad.sum()

    @property
    def auc(self) -> float:
        return float((self.bad * self.placements[0]).sum() / self.bad.sum())

    @property
    def auc_error(self) -> float:
        """DeLong's standard error, where the weights count independent borrowers."""
        variance = 0.0
        for placements, mass in zip(self.placements, (self.bad, self.good), strict=True):
            total = mass.sum()
            deviations = placements - (mass * placements).sum() / total
            variance += (mass * deviations**2).sum() / total / max(total - 1, 1)
        return float(np.sqrt(variance))

    @property
    def roc(self) -> tuple[Floats, Floats]:
        """The shares of non-defaulters and of defaulters caught as the cut-off falls."""
        good, bad = (np.append(0, np.cumsum(each[::-1])) / each.sum() for each in (self.good, self.bad))
        return good, bad

    @property
    def ks(self) -> float:
        good, bad = self.roc
        return float(np.abs(bad - good).max())


def auc_error(seen: Observed, ranking: Ranking) -> float:
    return ranking.auc_error if seen.independent else _delong_error(seen, _placed(seen, seen.scores))


def auc_interval(seen: Observed, ranking: Ranking) -> tuple[float, float]:
    auc = ranking.auc
    reach = Z_95 * auc_error(seen, ranking)
    return max(auc - reach, 0.0), min(auc + reach, 1.0)


def could_be_chance(auc: float, low: float, other_low: float | None) -> bool:
    """A weak AUC must be borne out by other rows, as an out-of-fold one varies more than its interval says."""
    return low <= 0.5 or (auc < WEAK_AUC and other_low is not None and other_low <= 0.5)


def auc_difference_error(seen: Observed, other_scores: Floats) -> float:
    """DeLong's standard error of the difference between two AUCs on the same rows."""
    return _delong_error(seen, _placed(seen, seen.scores) - _placed(seen, other_scores))


def class_sizes(seen: Observed) -> tuple[float, float]:
    """The independent non-defaulters and defaulters that the rows are worth."""
    classes = seen.outcomes.astype(int)
    good, bad = np.bincount(classes, seen.weights, 2) / seen.design_effects(classes, 2)
    return float(good), float(bad)


def _placed(seen: Observed, scores: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ranked against."""
    position = np.unique(scores, return_inverse=True)[1]
    ranking = Ranking(*(np.bincount(position, seen.weights * each) for each in (seen.outcomes, 1 - seen.outcomes)))
    of_bad, of_good = ranking.placements
    return np.where(seen.outcomes == 1, of_bad[position], of_good[position])


def _delong_error(seen: Observed, placements: Floats) -> float:
    """Each row's influence on the AUC, summed by id before it is squared (as Obuchowski does for clusters)."""
    classes = seen.outcomes.astype(int)
    totals = np.bincount(classes, seen.weights)
    sizes = np.array(class_sizes(seen))
    deviations = placements - (np.bincount(classes, seen.weights * placements) / totals)[classes]
    scales = np.sqrt(sizes / np.maximum(sizes - 1, 1)) / totals
    return math.sqrt(seen.variance_of_sum(seen.spreads * deviations * scales[classes]))
