"""A sample of borrowers with their outcomes, and the seeded ways of dividing it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from svmscore.config.tasks import Task
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import Bins
from svmscore.features.tallies import Tallies
from svmscore.reading.columns.values import Column, Columns, SomeRows, SortedColumns, by_value
from svmscore.risk.observed import Observed

PARTS = 100


@dataclass(frozen=True)
class Sample:
    """Some rows of a file: their predictors, outcomes and weights. Each array has an entry for each row."""

    columns: Columns
    outcomes: Floats  # 1 for a default and 0 otherwise; in regression, the target
    weights: Floats
    units: Indices  # rows with the same number stay together in a split or fold
    positions: Indices | None = None  # of each row in the table that it came from, counted from 0
    by_id: bool = False  # whether a unit is an id, with some ids on several rows
    relative: bool = False  # whether the weights are sizes, and not counts
    sources: Columns = field(default_factory=dict)  # the raw columns that formulas and rules read
    days: np.ndarray | None = None  # the loans' dates, or their period numbers; NaN where blank
    inferred: Mask | None = None  # the rows whose outcome is assumed; None if there are none

    def __len__(self) -> int:
        return len(self.outcomes)

    def __getitem__(self, rows: Indices) -> "Sample":
        return replace(
            self,
            columns=rows_of(self.columns, rows),
            sources=rows_of(self.sources, rows),
            outcomes=self.outcomes[rows],
            weights=self.weights[rows],
            units=self.units[rows],
            positions=None if self.positions is None else self.positions[rows],
            days=None if self.days is None else self.days[rows],
            inferred=None if self.inferred is None else self.inferred[rows],
        )

    @property
    def real(self) -> "Sample":
        """The sample without the rows whose outcome was inferred."""
        return self if self.inferred is None else replace(self[np.flatnonzero(~self.inferred)], inferred=None)

    def only(self, names: Iterable[str]) -> "Sample":
        """The same rows, with just these predictors."""
        if isinstance(self.columns, SortedColumns):
            return replace(self, columns=self.columns.only(names))
        return replace(self, columns={name: self.columns[name] for name in names})

    def in_order(self, order: Indices) -> "Sample":
        """A whole table's rows in this order, with the units numbered as they first come."""
        ordered = self[order]
        if not self.by_id:
            return replace(ordered, units=np.arange(len(self)))
        _, first, unit = np.unique(ordered.units, return_index=True, return_inverse=True)
        return replace(ordered, units=first[unit])

    def with_values(self, columns: Columns, sources: Columns) -> "Sample":
        """The sample with its own rows of these columns, which hold all the table's rows."""
        positions = np.asarray(self.positions)
        return replace(self, columns=SomeRows(columns, positions), sources=SomeRows(sources, positions))

    def detached(self) -> "Sample":
        """The sample with its values copied out, so that the whole table's can be freed."""
        columns = self.columns if isinstance(self.columns, SortedColumns) else dict(self.columns)
        return replace(self, columns=columns, sources=dict(self.sources))

    def raw(self, names: Iterable[str]) -> dict[str, Column]:
        """The named columns, whether they are predictors or sources, as a model takes its inputs."""
        return {name: self.sources[name] if name in self.sources else self.columns[name] for name in names}

    def with_sorted_columns(self) -> "Sample":
        """The same rows in the same order, with each column's sort worked out once, for every fold to share."""
        return replace(self, columns=SortedColumns.of(self.columns))

    @cached_property
    def tallies(self) -> Tallies:
        """The rows and defaults at each value of each predictor."""
        return Tallies(SortedColumns.of(self.columns), self.outcomes, self.weights)

    def table(self, name: str, bins: Bins) -> BinTable:
        """The rows and defaults of one predictor, in these bins."""
        return BinTable.of_places(bins, by_value(self.columns, name, bins.place), self.outcomes, self.weights)

    def observed(self, scores: Floats) -> Observed:
        """These scores, one for each row, beside the rows' outcomes and weights."""
        return Observed(
            scores, self.outcomes, self.weights, self.units if self.by_id else None, self.relative, self.inferred
        )


def rows_of(columns: Columns, rows: Indices) -> Columns:
    """The given rows of every column."""
    if isinstance(columns, SortedColumns):
        return columns.at(rows)
    return {name: values[rows] for name, values in columns.items()}


def with_counts_divided(sample: Sample, seed: int, task: Task) -> Sample:
    """Deals each row's count at random among `PARTS` rows, so that a split or fold takes its share of each."""
    random = np.random.default_rng(seed)
    left = np.floor(sample.weights).astype(np.int64)
    fraction = sample.weights - left
    part_of_fraction = random.integers(PARTS, size=len(sample))
    rows = []
    weights = []
    parts = []
    for part in range(PARTS):
        dealt = random.binomial(left, 1 / (PARTS - part))
        left = left - dealt
        weight = dealt + np.where(part_of_fraction == part, fraction, 0)
        filled = np.flatnonzero(weight)
        rows.append(filled)
        weights.append(weight[filled])
        parts.append(np.full(len(filled), part))
    divided = sample[np.concatenate(rows)]
    units = np.concatenate(parts) + PARTS * task.strata(divided.outcomes)
    return replace(divided, weights=np.concatenate(weights), units=units)


def shuffled_positions(sample: Sample, seed: int, task: Task) -> Floats:
    """Each row's place in (0, 1), evenly spread within its class; a unit's rows share one place.

    Any stretch of places is then a stratified sample that keeps ids together.
    """
    in_order = (np.diff(sample.units) > 0).all()
    borrower = np.arange(len(sample)) if in_order else np.unique(sample.units, return_inverse=True)[1]
    sizes = np.bincount(borrower)
    defaulted = np.bincount(borrower, task.strata(sample.outcomes)) > 0
    order = np.random.default_rng(seed).permutation(len(sizes))
    places = np.empty(len(sizes))
    for members in (order[defaulted[order]], order[~defaulted[order]]):
        places[members] = (np.cumsum(sizes[members]) - sizes[members] / 2) / max(sizes[members].sum(), 1)
    return places[borrower]


def random_split(sample: Sample, test_size: float, seed: int, task: Task) -> tuple[Sample, Sample | None]:
    """The training and test rows of a stratified split that keeps ids together. There may be no test rows."""
    if test_size == 0:
        return sample, None
    held_out = shuffled_positions(sample, seed, task) < test_size
    if not held_out.any():
        return sample, None
    return sample[np.flatnonzero(~held_out)], sample[np.flatnonzero(held_out)]
