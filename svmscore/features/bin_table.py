"""A column's counts by bin, and all that is worked out from them: rates, IV and PSI."""

from typing import Self

import numpy as np
from pydantic import model_validator

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.records import Record
from svmscore.features.bins import Bins
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import LevelTally, NumberTally, Tallies


def psi(now: Floats, then: Floats) -> float:
    """The population stability index of two sets of counts."""
    return float(psi_parts(now, then).sum())


def psi_parts(now: Floats, then: Floats) -> Floats:
    """Each bin's part of the population stability index."""
    now_share, then_share = shares(now, then)
    return (now_share - then_share) * np.log(now_share / then_share)


def shares(now: Floats, then: Floats) -> tuple[Floats, Floats]:
    """Each bin's share of two sets of counts, kept above 0 so that it has a logarithm.

    An empty bin counts as half a row, but never as more than the other side's share of that bin. One that is empty on
    both sides gets 1 on both.
    """
    now_share = now / now.sum()
    then_share = then / then.sum()
    now_share = np.where(now_share > 0, now_share, np.minimum(0.5 / now.sum(), then_share))
    then_share = np.where(then_share > 0, then_share, np.minimum(0.5 / then.sum(), now_share))
    used = now + then > 0
    return np.where(used, now_share, 1.0), np.where(used, then_share, 1.0)


class BinTable(Record):
    """A column's bins, with the rows and the defaults in each.

    Counts are sums of weights. In regression, `defaults` are sums of the target.
    """

    bins: Bins
    rows: list[float]
    defaults: list[float]

    @model_validator(mode="after")
    def _has_each_bin(self) -> Self:
        if not len(self.bins) == len(self.rows) == len(self.defaults):
            raise ValueError("a column's counts do not match its bins")
        return self

    @classmethod
    def of(cls, tally: NumberTally | LevelTally, bins: Bins) -> "BinTable":
        """Count a tallied column into these bins."""
        rows, defaults = bins.count(tally)
        rows = np.where(rows < 1e-100, 0.0, rows)  # an all-blank column's stand-in value is no row
        return cls(bins=bins, rows=rows.tolist(), defaults=defaults.tolist())

    @classmethod
    def of_places(cls, bins: Bins, places: Indices, outcomes: Floats, weights: Floats) -> "BinTable":
        """Count rows into these bins, given each row's bin in `places`. An unknown outcome counts as no default."""
        rows = np.bincount(places, weights, len(bins))
        defaults = np.bincount(places, weights * np.nan_to_num(outcomes), len(bins))
        return cls(bins=bins, rows=rows.tolist(), defaults=defaults.tolist())

    @property
    def counts(self) -> tuple[Floats, Floats]:
        """The rows and the defaults, as arrays."""
        return np.array(self.rows), np.array(self.defaults)

    @property
    def filled(self) -> Indices:
        """The positions of the bins that hold any rows."""
        return np.flatnonzero(self.rows)

    @property
    def rates(self) -> Floats:
        """Each bin's default rate; NaN where it is empty."""
        return self.means(np.array(self.defaults))

    def means(self, totals: Floats) -> Floats:
        """Each bin's mean per row, given its total; NaN where it is empty."""
        rows = np.array(self.rows)
        return totals / np.where(rows > 0, rows, np.nan)

    @property
    def has_both_classes(self) -> bool:
        return 0 < sum(self.defaults) < sum(self.rows)

    @property
    def woe(self) -> Floats:
        """The weight of evidence: the log of a bin's share of the non-defaulters over its share of the defaulters."""
        rows, defaults = self.counts
        good, bad = shares(np.maximum(rows - defaults, 0), defaults)
        return np.log(good / bad)

    @property
    def iv(self) -> float:
        """The information value, which is the stability index between the defaulters and the rest."""
        rows, defaults = self.counts
        return psi(defaults, np.maximum(rows - defaults, 0))

    def psi_from(self, earlier: "BinTable") -> float:
        """The population stability index of these rows against an earlier table's, in the same bins."""
        return psi(np.array(self.rows), np.array(earlier.rows))

    @property
    def degrees(self) -> int:
        """The degrees of freedom: one fewer than the filled bins. More bins fit more noise."""
        return len(self.filled) - 1

    def scaled(self, factor: float) -> "BinTable":
        """The same table, with every count multiplied by `factor`."""
        rows, defaults = self.counts
        return BinTable(bins=self.bins, rows=(rows * factor).tolist(), defaults=(defaults * factor).tolist())


class ShapeBins(Record):
    """What development saw of one shape: in a card's own bins, or the usual ones."""

    train: BinTable
    test: BinTable | None
    heights: list[float]  # the shape's mean over each bin's training rows


def usual_table(tallies: Tallies, name: str, settings: Settings) -> BinTable:
    """Count one column into its usual bins, as `Bins.usual` chooses them."""
    rules = ColumnRules.of(name, settings)
    tally = tallies.of(rules)
    return BinTable.of(tally, Bins.usual(tally, rules))
