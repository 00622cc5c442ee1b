"""A column counted by value. Knots, directions and bins are learned from these counts, not from the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from svmscore.core.arrays import Floats, Indices, running_positions
from svmscore.features.rules import ColumnRules
from svmscore.features.summary import NumberColumn
from svmscore.reading.columns.values import Levels, Sorted, SortedColumns

TENTHS = 10


@dataclass(frozen=True)
class NumberTally:
    """A number's rows and defaults at each of its values.

    Counts are sums of weights. The absent are the blanks, and then each special code.
    """

    summary: NumberColumn
    values: Floats  # the distinct ordinary ones, rising
    rows: Floats
    running: Floats  # the rows up to each value
    defaults: Floats
    absent_rows: Floats
    absent_defaults: Floats
    column: Sorted
    positions: Indices  # of `values` in column.distinct
    absent_positions: Indices  # one past its end for a code that it lacks

    def by_row(self, ordinary: np.ndarray, absent: np.ndarray) -> np.ndarray:
        """Each row's entry, given one for each of `values` and for each kind of absence."""
        table = np.zeros(len(self.column.distinct) + 1, ordinary.dtype)
        table[self.positions] = ordinary
        table[self.absent_positions] = absent
        return table.take(self.column.codes)

    def tenths(self) -> Floats:
        """The upper edges of about ten bins of equal size, but the last one's."""
        edges = self.values
        if len(edges) > TENTHS:
            edges = np.unique(edges[running_positions(self.running, np.arange(1, TENTHS) / TENTHS)])
        return edges[edges < self.values[-1]]

    def between(self, starts: Indices) -> tuple[Floats, Floats]:
        """The rows and the defaults in each run of `values`, and then the absent. The first run starts at 0."""
        ends = np.concatenate([[0], starts, [len(self.values)]]).astype(int)
        rows = np.array([self.rows[start:end].sum() for start, end in pairwise(ends)])
        defaults = np.array([self.defaults[start:end].sum() for start, end in pairwise(ends)])
        return np.append(rows, self.absent_rows), np.append(defaults, self.absent_defaults)


@dataclass(frozen=True)
class LevelTally:
    """A category's rows and defaults at each of its levels. Counts are sums of weights."""

    column: Levels
    rows: dict[str, float]  # for the levels that occur
    defaults: dict[str, float]

    def of(self, groups: list[list[str]]) -> tuple[Floats, Floats]:
        """The rows and the defaults in each group of levels, and then in all the rest."""
        places = level_places(list(self.rows), groups)
        rows = np.bincount(places, list(self.rows.values()), len(groups) + 1)
        return rows, np.bincount(places, [self.defaults.get(level, 0.0) for level in self.rows], len(groups) + 1)

    def by_row(self, groups: list[list[str]]) -> Indices:
        """Each row's group; one past the last for a level in none."""
        return level_places(self.column.names, groups)[self.column.codes]


def level_places(levels: Sequence[str], groups: list[list[str]]) -> Indices:
    """The group of each level; one past the last for a level in none."""
    places = {level: place for place, group in enumerate(groups) for level in group}
    return np.array([places.get(level, len(groups)) for level in levels], int)


class Tallies:
    """Counts the columns of one sample."""

    def __init__(self, columns: SortedColumns, outcomes: Floats, weights: Floats) -> None:
        self.columns = columns
        self.outcomes = outcomes
        self.weights = weights
        self._weights = None if (weights == 1).all() else weights  # counting is faster than adding
        self._defaulters = np.flatnonzero(outcomes)
        self._default_weights = (weights * outcomes)[self._defaulters]

    def of(self, rules: ColumnRules) -> NumberTally | LevelTally:
        """Count the column that these rules are for."""
        column = self.columns.coded(rules.column)
        if isinstance(column, Levels):
            return LevelTally(column, column.mass(self._weights), column[self._defaulters].mass(self._default_weights))
        return self.of_numbers(rules.column, column, rules.special)

    def of_numbers(self, name: str, column: Sorted, special: list[float]) -> NumberTally:
        """Count a column of numbers, with its blanks and special codes apart."""
        distinct = column.distinct
        rows = np.bincount(column.codes, self._weights, len(distinct) + 1).astype(float, copy=False)
        defaults = np.bincount(column.codes[self._defaulters], self._default_weights, len(distinct) + 1)
        nearest = np.searchsorted(distinct, special)
        absent = np.append(len(distinct) - 1, np.where(distinct[nearest] == special, nearest, len(distinct)))
        total = rows.sum()
        absent_rows = rows[absent]
        rows[absent] = 0
        positions = np.flatnonzero(rows > 0)
        if len(positions):
            values = distinct.take(positions)
            rows = rows.take(positions)
        else:  # it is all blank or coded, so a stand-in value lets the rest go on as usual
            values = np.zeros(1)
            rows = np.full(1, 1e-200)
            positions = np.array([len(distinct)])
        usual = {"blank": absent_rows[0] / total, "special": absent_rows[1:].sum() / total}
        running = np.cumsum(rows)
        summary = NumberColumn.of_tally(name, values, running, special, usual)
        return NumberTally(
            summary,
            values,
            rows,
            running,
            defaults.take(positions),
            absent_rows,
            defaults[absent],
            column,
            positions,
            absent,
        )
