"""What training saw in a column, whatever is made of it: enough to say when a later value is unusual."""

from functools import cached_property

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices, Mask, running_positions, tally
from svmscore.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.record import Record


class NumberColumn(Record):
    column: str
    low: float
    high: float
    median: float
    special: list[float]
    usual: dict[str, float]  # the share of training rows in each condition

    @staticmethod
    def summarise(
        column: str, values: Floats, weights: Floats, special: list[float]
    ) -> tuple["NumberColumn", Floats, Floats]:
        """The summary, and the distinct ordinary values with the weight on each."""
        blank = np.isnan(values)
        coded = np.isin(values, special)
        ordinary = ~(blank | coded)
        distinct, mass = tally(values[ordinary], weights[ordinary]) if ordinary.any() else (np.zeros(1), np.ones(1))
        usual = {"blank": weights[blank].sum() / weights.sum(), "special": weights[coded].sum() / weights.sum()}
        return NumberColumn.of_tally(column, distinct, np.cumsum(mass), special, usual), distinct, mass

    @staticmethod
    def of_tally(
        column: str, distinct: Floats, running: Floats, special: list[float], usual: dict[str, float]
    ) -> "NumberColumn":
        median = distinct[running_positions(running, np.array([0.5 - 1e-12, 0.5 + 1e-12]))].mean()
        return NumberColumn(
            column=column, low=distinct[0], high=distinct[-1], median=median, special=special, usual=usual
        )

    @property
    def bends(self) -> list[float]:
        """The values, in the column's own units, at which its features change slope."""
        return []

    def ordinary(self, values: Column) -> Mask:
        """Neither blank nor a special code."""
        return ~np.isnan(np.asarray(values)) & ~np.isin(np.asarray(values), self.special)

    def conditions(self, values: Column) -> dict[str, Mask]:
        values = np.asarray(values)
        outside = (values < self.low) | (values > self.high)
        if not self.special:
            return {"blank": np.isnan(values), "range": outside}
        coded = np.isin(values, self.special)
        return {"blank": np.isnan(values), "range": outside & ~coded, "special": coded}

    def describe_conditions(self, source: ex.Ref) -> dict[str, ex.Expression]:
        """Each is 1 or 0."""
        blank = ex.Case([(ex.IsBlank(source), 1)], 0)
        outside = ex.AnyOf([ex.Compare(source, "<", self.low), ex.Compare(source, ">", self.high)])
        if not self.special:
            return {"blank": blank, "range": ex.Case([(ex.IsBlank(source), 0), (outside, 1)], 0)}
        coded = ex.Among(source, self.special)
        out_of_range = ex.Case([(ex.IsBlank(source), 0), (coded, 0), (outside, 1)], 0)
        return {"blank": blank, "range": out_of_range, "special": ex.indicator(source, coded)}


class CategoryColumn(Record):
    """A row falls in a slot: one for each of `levels`, then one for all `rare` levels, then one for unseen ones."""

    column: str
    levels: list[str]
    rare: list[str]
    usual: dict[str, float]

    @staticmethod
    def summarise(column: str, mass: dict[str, float], levels: list[str], total: float) -> "CategoryColumn":
        # Levels seen once estimate how often a new row brings a new level (Good and Turing).
        seen_once = sum(weight for weight in mass.values() if weight <= 1)
        usual = {"blank": mass.get(MISSING_LEVEL, 0.0) / total, "unseen": seen_once / total}
        return CategoryColumn(column=column, levels=levels, rare=sorted(set(mass) - set(levels)), usual=usual)

    @property
    def slot_levels(self) -> list[list[str]]:
        alone = [[level] for level in self.levels]
        return [*alone, self.rare] if self.rare else alone

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return dict.fromkeys(self.rare, len(self.levels)) | {name: slot for slot, name in enumerate(self.levels)}

    def slots(self, values: Column) -> Indices:
        assert isinstance(values, Levels)
        unseen = len(self.levels) + 1
        return np.array([self._slot_of.get(name, unseen) for name in values.names], int)[values.codes]

    def lookup(self, source: ex.Ref, by_slot: Floats) -> ex.Expression:
        values = list(map(float, by_slot))
        blank = values[self._slot_of.get(MISSING_LEVEL, -1)]
        return ex.Case([(ex.IsBlank(source), blank)], ex.Lookup(source, values[: len(self.slot_levels)], values[-1]))

    def describe_conditions(self, source: ex.Ref) -> dict[str, ex.Expression]:
        return {"blank": ex.Case([(ex.IsBlank(source), 1)], 0), "unseen": ex.indicator(source, ex.Among(source, [0]))}

    def conditions(self, values: Column) -> dict[str, Mask]:
        assert isinstance(values, Levels)
        blank = values.isin([MISSING_LEVEL])
        return {"blank": blank, "unseen": (self.slots(values) > len(self.levels)) & ~blank}


ColumnSummary = NumberColumn | CategoryColumn


class Presence(Record):
    """A formula's source of which only the blanks are watched: dates move on, and free text is always new."""

    column: str
    usual: dict[str, float]
    dates: list[float]  # the first and the last in training

    def conditions(self, values: Column) -> dict[str, Mask]:
        return {"blank": values.isin([MISSING_LEVEL]) if isinstance(values, Levels) else np.isnan(values)}

    def describe_conditions(self, source: ex.Ref) -> dict[str, ex.Expression]:
        return {"blank": ex.Case([(ex.IsBlank(source), 1)], 0)}


Watched = NumberColumn | CategoryColumn | Presence
