"""Each column by itself, in a few bins; and the best few columns together."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices, mean_and_sd
from svmscore.config.schema import Settings
from svmscore.features.categorical import common_levels, smoothed_evidence
from svmscore.features.rules import ColumnRules
from svmscore.features.summary import CategoryColumn, ColumnSummary
from svmscore.features.tallies import LevelTally, NumberTally, Tallies
from svmscore.files.names import find_column
from svmscore.threads import on_threads

CHANCE = 0.01  # a column with a lower p-value shows something
USEFUL_IV = 0.02  # and so may one whose information value is this much above chance's, as in a small book
COLLINEAR = 1e-3  # a column with less of its variance left repeats those chosen


@dataclass(frozen=True)
class Binned:
    tally: NumberTally | LevelTally
    summary: ColumnSummary
    bins: Indices  # for each row
    rows: Floats  # for each bin, as are the next two
    defaults: Floats
    evidence: Floats

    @classmethod
    def of(cls, tallies: Tallies, name: str, settings: Settings) -> "Binned":
        tally = tallies.of(ColumnRules.of(name, settings))
        summary: ColumnSummary
        if isinstance(tally, LevelTally):
            summary = CategoryColumn.summarise(name, tally.rows, common_levels(tally.rows), sum(tally.rows.values()))
            groups = [[level] for level in summary.levels]
            bins = tally.by_row(groups)
            rows, defaults = tally.of(groups)
        else:
            summary = tally.summary
            starts = np.searchsorted(tally.values, tally.tenths(), side="right")
            ordinary = np.repeat(np.arange(len(starts) + 1, dtype=np.int8), np.diff([0, *starts, len(tally.values)]))
            absent = len(starts) + 1 + (np.arange(len(tally.absent_rows)) > 0)  # the special codes share a bin
            bins = tally.by_row(ordinary, absent)
            pooled = np.append(np.arange(len(starts) + 1), absent)
            rows, defaults = (np.bincount(pooled, each) for each in tally.between(starts))
        evidence = smoothed_evidence(rows, defaults, defaults.sum() / rows.sum(), settings.task_traits)
        return cls(tally, summary, bins, rows, defaults, evidence)

    def standardised(self, root_shares: Floats) -> Floats:
        """Each row's evidence, scaled so that the product of two columns' is their correlation."""
        mean, sd = mean_and_sd(self.evidence, self.rows)
        scaled = (self.evidence - mean) * (1 / sd if sd > 1e-12 else 0.0)
        return (scaled.take(self.bins) * root_shares).astype(np.float32)

    @property
    def auc(self) -> float:
        """By its bins' default rates; or by its values, either way, if that is higher."""
        order = np.argsort(self.evidence)
        auc = _auc(self.rows[order], self.defaults[order])
        if isinstance(self.tally, LevelTally):
            return auc
        tally = self.tally
        middle = np.searchsorted(tally.values, tally.summary.median)  # the absent count as typical
        rows = np.insert(tally.rows, middle, tally.absent_rows.sum())
        by_value = _auc(rows, np.insert(tally.defaults, middle, tally.absent_defaults.sum()))
        return max(auc, by_value, 1 - by_value)

    @property
    def degrees(self) -> int:
        """Of freedom: more bins fit more noise."""
        return int(np.count_nonzero(self.rows)) - 1


def _auc(rows: Floats, defaults: Floats) -> float:
    others = rows - defaults
    return float(defaults @ (np.cumsum(others) - others / 2) / (defaults.sum() * others.sum()))


def root_shares_of(weights: Floats) -> Floats:
    return np.sqrt(weights / weights.sum())


@dataclass(frozen=True)
class Evidence:
    """Every column's weight of evidence, as far as choosing among the columns needs it."""

    names: list[str]
    by_row: Floats  # columns x rows, standardised
    with_outcome: Floats  # each column's correlation
    degrees: Indices
    rows: float
    variance: float  # of the outcome

    @classmethod
    def of(cls, tallies: Tallies, settings: Settings) -> "Evidence":
        names = list(tallies.columns)
        root_shares = root_shares_of(tallies.weights)
        by_row = np.empty((len(names), len(root_shares)), np.float32)

        def fill(position: int) -> int:
            binned = Binned.of(tallies, names[position], settings)
            by_row[position] = binned.standardised(root_shares)
            return binned.degrees

        degrees = np.array(on_threads(fill, range(len(names))))
        mean, sd = mean_and_sd(tallies.outcomes, tallies.weights)
        target = (tallies.outcomes - mean) * root_shares / (sd or 1)
        return cls(names, by_row, by_row @ target.astype(np.float32), degrees, float(tallies.weights.sum()), sd**2)

    def strength(self, names: list[str]) -> "Strength":
        """Of just these columns."""
        own = [self.names.index(name) for name in names]
        correlations = (self.by_row[own] @ self.by_row[own].T).astype(float)
        return Strength(names, correlations, self.with_outcome[own], self.degrees[own], self.rows, self.variance)

    def best(self, count: int, kept: Sequence[str], only_gains: bool = False) -> list[str]:
        """Forward selection: each next column explains most of what those before it left. In the file's order."""
        with_outcome = self.with_outcome
        by_chance = self.degrees / self.rows
        first = [position for position, name in enumerate(self.names) if find_column(name, kept)]
        count = min(count, len(self.names))
        unexplained = np.ones(len(self.names))
        factors = np.zeros((count, len(self.names)))
        chosen: list[int] = []
        for step in range(count):  # a Cholesky factorisation of the correlations, pivoted on the gain
            gains = with_outcome**2 / np.maximum(unexplained, COLLINEAR) - by_chance
            gains[unexplained <= COLLINEAR] = -1
            if only_gains:
                gains[with_outcome < 0] = -1
            gains[chosen] = -np.inf
            best = first[step] if step < len(first) else int(gains.argmax())
            if only_gains and step >= max(len(first), 1) and gains[best] <= -1:
                break
            chosen.append(best)
            length = np.sqrt(max(unexplained[best], COLLINEAR))
            factors[step] = (self.by_row @ self.by_row[best] - factors[:step, best] @ factors[:step]) / length
            with_outcome = with_outcome - factors[step] * with_outcome[best] / length
            unexplained -= factors[step] ** 2
        return [self.names[position] for position in sorted(chosen)]


@dataclass(frozen=True)
class Strength:
    """What a few columns say of the outcome, and of each other."""

    names: list[str]
    correlations: Floats
    with_outcome: Floats
    degrees: Indices
    rows: float
    variance: float

    def at_chance(self, names: list[str]) -> list[str]:
        """Those of `names` that show no more than chance would, either alone or beside the others."""
        from scipy.special import chdtrc

        own = [self.names.index(name) for name in names]
        with_outcome = self.with_outcome[own]
        inverse = np.linalg.inv(self.correlations[np.ix_(own, own)] + COLLINEAR * np.eye(len(own)))
        beside = (inverse @ with_outcome) ** 2 / inverse.diagonal()
        explained = np.maximum(with_outcome**2, beside)
        degrees = np.maximum(self.degrees[own], 1)
        could_be_chance = chdtrc(degrees, self.rows * explained) > CHANCE
        is_slight = explained - degrees / self.rows < USEFUL_IV * min(self.variance, 0.25)
        return list(itertools.compress(names, could_be_chance & is_slight))
