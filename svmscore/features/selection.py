"""Each column by itself, in a few bins; and the best few columns together."""

from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices, mean_and_sd
from svmscore.columns.values import Column, Columns, Levels
from svmscore.config.schema import Settings
from svmscore.features.categorical import common_levels, smoothed_evidence
from svmscore.features.encoder import special_codes
from svmscore.features.profile import Profile
from svmscore.features.summary import CategoryColumn, ColumnSummary, NumberColumn

CHANCE = 0.01  # the p-value above which a column shows nothing
COLLINEAR = 1e-3  # a column with less of its variance left repeats those chosen


@dataclass(frozen=True)
class Binned:
    summary: ColumnSummary
    bins: Indices  # for each row
    evidence: Floats  # for each bin

    @classmethod
    def of(cls, name: str, values: Column, outcomes: Floats, weights: Floats, settings: Settings) -> "Binned":
        summary: ColumnSummary
        if isinstance(values, Levels):
            mass = values.mass(weights)
            summary = CategoryColumn.summarise(name, mass, common_levels(mass), weights.sum())
            bins = summary.slots(values)
        else:
            summary = NumberColumn.summarise(name, values, weights, special_codes(settings, name))[0]
            bins = Profile.learn(summary, values, weights).bins(summary, values)
        return cls(summary, bins, smoothed_evidence(bins, bins.max() + 1, outcomes, weights, settings.goal))

    def standardised(self, weights: Floats) -> Floats:
        """Each row's evidence, scaled so that the product of two columns' is their correlation."""
        values = self.evidence[self.bins]
        mean, sd = mean_and_sd(values, weights)
        scale = np.sqrt(weights / weights.sum()) / sd if sd > 1e-12 else 0.0
        return ((values - mean) * scale).astype(np.float32)

    @property
    def degrees(self) -> int:
        """Of freedom: more bins fit more noise."""
        return int(np.count_nonzero(np.bincount(self.bins))) - 1


@dataclass(frozen=True)
class Evidence:
    """Every column's weight of evidence, as far as choosing among the columns needs it."""

    names: list[str]
    by_row: Floats  # columns x rows, standardised
    with_outcome: Floats  # each column's correlation
    degrees: Indices
    rows: float

    @classmethod
    def of(cls, columns: Columns, outcomes: Floats, weights: Floats, settings: Settings) -> "Evidence":
        by_row = np.empty((len(columns), len(weights)), np.float32)
        degrees = np.empty(len(columns), int)
        for position, (name, values) in enumerate(columns.items()):
            binned = Binned.of(name, values, outcomes, weights, settings)
            by_row[position] = binned.standardised(weights)
            degrees[position] = binned.degrees
        mean, sd = mean_and_sd(outcomes, weights)
        target = (outcomes - mean) * np.sqrt(weights / weights.sum()) / (sd or 1)
        return cls(list(columns), by_row, by_row @ target.astype(np.float32), degrees, float(weights.sum()))

    def p_values(self, squared_correlations: Floats) -> Floats:
        from scipy.special import chdtrc

        return chdtrc(np.maximum(self.degrees, 1), self.rows * squared_correlations)

    def at_chance(self) -> list[str]:
        """The columns that show no more than chance would, either alone or beside the others."""
        correlations = (self.by_row @ self.by_row.T).astype(float)
        inverse = np.linalg.inv(correlations + COLLINEAR * np.eye(len(correlations)))
        beside = self.p_values((inverse @ self.with_outcome) ** 2 / inverse.diagonal())
        alone = self.p_values(self.with_outcome**2)
        return [name for name, p in zip(self.names, np.minimum(alone, beside), strict=True) if p > CHANCE]


def best_columns(columns: Columns, outcomes: Floats, weights: Floats, settings: Settings, count: int) -> list[str]:
    """Forward selection: each next column explains most of what those before it left. In the file's order."""
    found = Evidence.of(columns, outcomes, weights, settings)
    evidence, with_outcome = found.by_row, found.with_outcome
    by_chance = found.degrees / found.rows
    unexplained, factors = np.ones(len(columns)), np.zeros((count, len(columns)))
    chosen: list[int] = []
    for step in range(count):  # a Cholesky factorisation of the correlations, pivoted on the gain
        gains = np.where(unexplained > COLLINEAR, with_outcome**2 / np.maximum(unexplained, COLLINEAR) - by_chance, -1)
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        length = np.sqrt(max(unexplained[best], COLLINEAR))
        factors[step] = (evidence @ evidence[best] - factors[:step, best] @ factors[:step]) / length
        with_outcome = with_outcome - factors[step] * with_outcome[best] / length
        unexplained -= factors[step] ** 2
    return [name for position, name in enumerate(columns) if position in chosen]
