"""A column's training distribution in a few bins, against which later files are checked for drift."""

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.features.summary import CategoryColumn, ColumnSummary, NumberColumn
from svmscore.features.tallies import LevelTally, NumberTally
from svmscore.record import Record

MAX_BINS = 10


class Profile(Record):
    """Numbers: a bin up to each edge and one above, then special, out of range and missing.

    Categories: a bin for each of the commonest levels, then other, unseen and missing.
    """

    edges: list[float] = []
    levels: list[str] = []
    counts: list[float] = []
    current: list[float] = []  # the counts in the book that the model was last recalibrated on
    defaults: list[float] = []
    shapes: list[float] = []  # only in a shaped model of format 2: the mean of the column's centred shape

    @classmethod
    def learn(cls, tally: NumberTally | LevelTally, feature: ColumnSummary) -> "Profile":
        if isinstance(tally, LevelTally):
            commonest = sorted(tally.rows.keys() - {MISSING_LEVEL}, key=lambda name: (-tally.rows[name], name))
            assert isinstance(feature, CategoryColumn)
            pooled = list(set(commonest) - set(feature.levels))
            commonest = [name for name in commonest if name in feature.levels]
            levels = commonest if len(commonest) <= MAX_BINS else commonest[: MAX_BINS - 1]
            groups = [*([level] for level in levels), commonest[len(levels) :], pooled, [MISSING_LEVEL]]
            rows, defaults = tally.of(groups)
            return cls(levels=levels, counts=rows[:-1].tolist(), defaults=defaults[:-1].tolist())
        edges = tally.tenths()
        blank = len(edges) + 1

        def in_bins(counts: Floats) -> list[float]:
            return [*counts[:blank].tolist(), float(counts[blank + 1 :].sum()), 0.0, float(counts[blank])]

        rows, defaults = tally.between(np.searchsorted(tally.values, edges, side="right"))

        return cls(edges=edges.tolist(), counts=in_bins(rows), defaults=in_bins(defaults))

    @property
    def expected(self) -> list[float]:
        """The counts that a later file is compared with."""
        return self.current or self.counts

    def bins(self, feature: ColumnSummary, values: Column) -> Indices:
        if isinstance(values, Levels):
            other = len(self.levels)
            position = {name: each for each, name in enumerate(self.levels)}
            bins = np.array([position.get(name, other) for name in values.names], int)[values.codes]
            after = {"unseen": other + 1, "blank": other + 2}
        else:
            bins = np.searchsorted(self.edges, values)
            after = {name: len(self.edges) + step for step, name in enumerate(("special", "range", "blank"), 1)}
        for condition, rows in feature.conditions(values).items():
            if condition in after:
                bins[rows] = after[condition]
        return bins

    def labels(self, feature: ColumnSummary) -> list[str]:
        if isinstance(feature, NumberColumn):
            return [*map(up_to, (*self.edges, feature.high)), "special", "out of range", "missing"]
        return [*self.levels, "(the rest)", "(rare or unseen)", "missing"]

    def count(self, feature: ColumnSummary, values: Column, weights: Floats) -> Floats:
        return np.bincount(self.bins(feature, values), weights, len(self.labels(feature)))


def up_to(edge: float) -> str:
    return f"to {edge:,.0f}" if 1e3 <= abs(edge) < 1e10 else f"to {edge:.4g}"
