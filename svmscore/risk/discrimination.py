"""How well scores separate defaulters from the rest. Ties count half."""

from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats

Z_95 = 1.959963984540054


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
        """DeLong's standard error."""
        of_bad, of_good = self.placements
        return _delong_error(of_bad, self.bad, of_good, self.good)

    @property
    def auc_interval(self) -> tuple[float, float]:
        auc, reach = self.auc, Z_95 * self.auc_error
        return max(auc - reach, 0.0), min(auc + reach, 1.0)

    @property
    def roc(self) -> tuple[Floats, Floats]:
        """The shares of non-defaulters and of defaulters caught as the cut-off falls."""
        good, bad = (np.append(0, np.cumsum(each[::-1])) / each.sum() for each in (self.good, self.bad))
        return good, bad

    @property
    def ks(self) -> float:
        good, bad = self.roc
        return float(np.abs(bad - good).max())


def auc_difference_error(first: Floats, second: Floats, outcomes: Floats, weights: Floats) -> float:
    """DeLong's standard error of the difference between two AUCs on the same rows."""
    placed = []
    for scores in (first, second):
        position = np.unique(scores, return_inverse=True)[1]
        placed.append(np.array(Ranking.of(scores, outcomes, weights).placements)[:, position])
    of_bad, of_good = placed[0] - placed[1]
    return _delong_error(of_bad, weights * outcomes, of_good, weights * (1 - outcomes))


def _delong_error(of_bad: Floats, bad: Floats, of_good: Floats, good: Floats) -> float:
    variance = 0.0
    for placements, mass in ((of_bad, bad), (of_good, good)):
        total = mass.sum()
        deviations = placements - (mass * placements).sum() / total
        variance += (mass * deviations**2).sum() / total / max(total - 1, 1)
    return float(np.sqrt(variance))
