"""Scored rows with their outcomes, and how many independent borrowers they amount to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.risk.groups import assign
from svmscore.risk.ranking import Ranking

COUNT_LIKE = 0.1, 100  # the range of a mean weight that can pass for a count


@dataclass(frozen=True)
class Observed:
    """Rows with their scores, outcomes and weights.

    Statistics need every outcome to be known; `known` leaves out those that are NaN.
    """

    scores: Floats
    outcomes: Floats
    weights: Floats
    borrowers: Indices | None = None  # rows with the same number share an id; None if no two do
    relative: bool = False  # whether a weight is a size, such as an amount, and not a count of borrowers
    inferred: Mask | None = None  # the rows whose outcome is assumed; None if there are none

    def __getitem__(self, rows: Indices) -> "Observed":
        borrowers = None if self.borrowers is None else self.borrowers[rows]
        inferred = None if self.inferred is None else self.inferred[rows]
        return Observed(self.scores[rows], self.outcomes[rows], self.weights[rows], borrowers, self.relative, inferred)

    @classmethod
    def joined(cls, parts: Sequence["Observed"]) -> "Observed":
        """The parts end to end. Only their scores, outcomes and weights are kept."""
        none = np.empty(0)  # as there may be no parts
        scores = np.concatenate([none, *(part.scores for part in parts)])
        outcomes = np.concatenate([none, *(part.outcomes for part in parts)])
        weights = np.concatenate([none, *(part.weights for part in parts)])
        return cls(scores, outcomes, weights)

    @property
    def is_known(self) -> Mask:
        """Which rows have an outcome and a weight above 0."""
        return ~np.isnan(self.outcomes) & (self.weights > 0)

    @property
    def known(self) -> "Observed":
        """The rows that have an outcome and a weight above 0."""
        return self[self.is_known]

    @property
    def real(self) -> "Observed":
        """The rows whose outcome was not inferred. Only they are evidence for an AUC or an interval."""
        return self if self.inferred is None else replace(self[~self.inferred], inferred=None)

    @property
    def independent(self) -> bool:
        """Whether the weights simply count borrowers."""
        return self.borrowers is None and not self.relative

    @property
    def by_borrower(self) -> "Observed":
        """The rows reweighted to one vote for each borrower, whatever the loan's size or its months in a panel.

        That tests ranking best. Rows whose weights count borrowers are left as they are.
        """
        if self.independent or not (self.relative or (self.weights == 1).all()):
            return self
        rows = np.ones(len(self.scores)) if self.borrowers is None else np.bincount(self.borrowers)[self.borrowers]
        return replace(self, weights=1 / rows, relative=True)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.scores, self.outcomes, self.weights)

    def mean(self, values: Floats) -> float:
        """The weighted mean of a value for each row."""
        return float((values * self.weights).sum() / self.weights.sum())

    def by_group(self, cuts: Sequence[float], *values: Floats) -> list[Floats]:
        """The weight in each group, then the weighted sum there of each of `values`."""
        groups = assign(self.scores, cuts)
        return [np.bincount(groups, self.weights * quantity, len(cuts) + 1) for quantity in (1.0, *values)]

    @property
    def spreads(self) -> Floats:
        """How far each row's noise moves a weighted sum: w borrowers move it by sqrt(w), and one of size w by w."""
        return self.weights if self.relative else np.sqrt(self.weights)

    def variance_of_sum(self, terms: Floats) -> float:
        """The variance of a sum of one term for each row.

        The terms have mean 0, and are independent only between ids.
        """
        by_borrower = terms if self.borrowers is None else np.bincount(self.borrowers, terms)
        return float(by_borrower @ by_borrower)

    def design_effects(self, groups: Indices, count: int, outcomes: Floats | None = None) -> Floats:
        """Kish's design effect in each of `count` groups: its weight over the independent borrowers it is worth.

        The effect is for the rate of `outcomes`. Without them, an id's rows count as copies of one another.
        """
        if self.independent:
            return np.ones(count)
        spreads = self.spreads
        weights = np.bincount(groups, self.weights, count)
        divisors = np.where(weights > 0, weights, 1)
        variances = np.bincount(groups, spreads**2, count)
        residuals = np.zeros(len(groups))
        least = np.zeros(count)
        if outcomes is not None:
            rates = np.bincount(groups, self.weights * outcomes, count) / divisors
            residuals = spreads * (outcomes - rates[groups])
            if self.relative:  # one large loan that defaults is still one default
                least = np.bincount(groups, residuals**2, count) / np.maximum(rates * (1 - rates), 1e-12)
        if self.borrowers is not None:
            cells, cell = np.unique(self.borrowers * count + groups, return_inverse=True)
            shared = np.bincount(cells % count, np.bincount(cell, spreads) ** 2, count) - variances
            correlation = 1.0
            sum_of_squares = residuals @ residuals
            if sum_of_squares > 0 and shared.sum() > 1e-9 * variances.sum():
                between = (np.bincount(cell, residuals) ** 2).sum() - sum_of_squares
                correlation = float(np.clip(between / shared.sum() / (sum_of_squares / variances.sum()), 0, 1))
            variances = variances + correlation * shared
        return np.where(weights > 0, np.maximum(variances, least) / divisors, 1)

    def design_effect(self, outcomes: Floats | None = None) -> float:
        """Kish's design effect for all the rows as one group."""
        return 1.0 if self.independent else float(self.design_effects(np.zeros(len(self.scores), int), 1, outcomes)[0])

    def effective_counts(self, groups: Indices, count: int) -> tuple[Floats, Floats]:
        """Borrowers and defaults in each group, for a test or an interval: as many as would give the same doubt."""
        effects = self.design_effects(groups, count, self.outcomes)
        borrowers = np.bincount(groups, self.weights, count) / effects
        defaults = np.bincount(groups, self.weights * self.outcomes, count) / effects
        return borrowers, defaults


def odd_mean_weight(weights: Floats) -> float | None:
    """The mean weight, if it is so far from 1 that the weights are unlikely to be counts."""
    mean = float(weights.sum() / max(np.count_nonzero(weights), 1))
    return None if not mean or COUNT_LIKE[0] <= mean <= COUNT_LIKE[1] else mean
