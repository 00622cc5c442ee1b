"""Defaulters and non-defaulters in the order of their scores, with the AUC, KS and ROC curve. Ties count half."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats


@dataclass(frozen=True)
class Ranking:
    """The weight of defaulters and of non-defaulters at each distinct score, lowest first."""

    bad: Floats
    good: Floats

    @classmethod
    def of(cls, scores: Floats, outcomes: Floats, weights: Floats) -> "Ranking":
        """The ranking of rows with these scores, outcomes and weights."""
        position = np.unique(scores, return_inverse=True)[1]
        return cls(np.bincount(position, weights * outcomes), np.bincount(position, weights * (1 - outcomes)))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.bad.sum() > 0 and self.good.sum() > 0)

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """At each score: the share of non-defaulters below it, and the share of defaulters above it."""
        good_below = (np.cumsum(self.good) - self.good / 2) / self.good.sum()
        return good_below, 1 - (np.cumsum(self.bad) - self.bad / 2) / self.bad.sum()

    @property
    def auc(self) -> float:
        """The chance that a defaulter scores higher than a non-defaulter."""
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
        good = np.append(0, np.cumsum(self.good[::-1])) / self.good.sum()
        bad = np.append(0, np.cumsum(self.bad[::-1])) / self.bad.sum()
        return good, bad

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two shares in `roc`."""
        good, bad = self.roc
        return float(np.abs(bad - good).max())
