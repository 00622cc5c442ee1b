"""What training saw in a column, whatever is made of it: enough to say when a later value is unusual."""

from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask, running_positions, tally
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels, is_blank

FEWEST_TO_LEARN = 10  # rows, for a blank, a special code or a level to have a value of its own
IMPLAUSIBLE = 10  # times the largest size in training
UNSURE = "unsure"  # the condition of a value that training says nothing about, and that may flatter the score
FAR = "far"  # the condition of a number that is beyond the limits which a policy has for it


class NumberColumn(Record):
    """What training saw in a column of numbers: its range, its median, and how often it was blank or a special code."""

    column: str
    low: float
    high: float
    median: float
    special: list[float]
    usual: dict[str, float]  # the share of training rows in each condition
    unlearned: list[str] = []  # "blank", and each special code, that training had too few of

    @staticmethod
    def summarise(
        column: str, values: Floats, weights: Floats, special: list[float]
    ) -> tuple["NumberColumn", Floats, Floats]:
        """Summarise a column's rows. Returns the summary, the distinct ordinary values and the weight on each."""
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
        """Summarise a column from its distinct ordinary values, rising, and the `running` weight up to each."""
        median = distinct[running_positions(running, np.array([0.5 - 1e-12, 0.5 + 1e-12]))].mean()
        return NumberColumn(
            column=column, low=distinct[0], high=distinct[-1], median=median, special=special, usual=usual
        )

    @property
    def bends(self) -> list[float]:
        """The values, in the column's own units, at which its features change slope."""
        return []

    def ordinary(self, values: Column) -> Mask:
        """Whether each value is neither blank nor a special code."""
        return ~np.isnan(np.asarray(values)) & ~np.isin(np.asarray(values), self.special)

    @property
    def unsure(self) -> list[str]:
        """The unlearned values for which nobody is approved."""
        return self.unlearned

    @property
    def plausible(self) -> tuple[float, float]:
        """The range of plausible values: up to ten times training's largest size, and negative only if training was."""
        largest = min(IMPLAUSIBLE * max(abs(self.low), abs(self.high)), ex.HUGE)
        return 0.0 if self.low >= 0 else -largest, largest

    @property
    def _unsure_codes(self) -> list[float]:
        return [code for code in self.special if code_text(code) in self.unsure]

    def conditions(self, values: Column) -> dict[str, Mask]:
        """The rows in each condition: blank, out of the training range, a special code, and unsure."""
        values = np.asarray(values)
        found = {"blank": np.isnan(values), "range": (values < self.low) | (values > self.high)}
        if self.special:
            found["special"] = np.isin(values, self.special)
            found["range"] &= ~found["special"]
        unsure = found["range"].copy()
        unsure[unsure] = (values[unsure] < self.plausible[0]) | (values[unsure] > self.plausible[1])
        if "blank" in self.unsure:
            unsure |= found["blank"]
        if self._unsure_codes:
            unsure |= np.isin(values, self._unsure_codes)
        return found | {UNSURE: unsure}

    def outside_expression(self, source: ex.Ref, low: float, high: float) -> ex.Case:
        """An expression that is 1 for an ordinary value that is not between `low` and `high`, and otherwise 0."""
        coded = [(ex.Among(source, self.special), 0)] if self.special else []
        outside = ex.AnyOf([ex.Compare(source, "<", low), ex.Compare(source, ">", high)])
        return ex.Case([(ex.IsBlank(source), 0), *coded, (outside, 1)], 0)

    def conditions_expression(self, source: ex.Ref) -> dict[str, ex.Expression]:
        """`conditions` for the exports: an expression for each, which is 1 or 0."""
        blank = ex.IsBlank(source)
        coded = [(ex.Among(source, self.special), 0)] if self.special else []
        found: dict[str, ex.Expression] = {
            "blank": ex.Case([(blank, 1)], 0),
            "range": self.outside_expression(source, self.low, self.high),
        }
        if self.special:
            found["special"] = ex.indicator(source, ex.Among(source, self.special))
        unsure_codes = [(ex.Among(source, self._unsure_codes), 1)] if self._unsure_codes else []
        low, high = self.plausible
        far = ex.AnyOf([ex.Compare(source, "<", low), ex.Compare(source, ">", high)])
        return found | {UNSURE: ex.Case([(blank, int("blank" in self.unsure)), *unsure_codes, *coded, (far, 1)], 0)}


class CategoryColumn(Record):
    """What training saw in a column of categories: its levels, and how often it held a blank or any other level.

    A row falls in a slot: one for each of `levels`, then one for all `rare` levels, then one for any other. A rare
    level can be a person's name, so training lists none. Earlier models did, and score them apart.
    """

    column: str
    levels: list[str]
    rare: list[str]
    usual: dict[str, float]
    unlearned: list[str] = []  # those of "blank", "rare" and "unseen" that training had too few of

    @staticmethod
    def summarise(column: str, mass: dict[str, float], levels: list[str], total: float) -> "CategoryColumn":
        """Summarise a column from the weight on each level. Only `levels` are listed; the rest count as unseen."""
        listed = {MISSING_LEVEL, *levels}
        pooled = sum(weight for level, weight in mass.items() if level not in listed)
        usual = {"blank": mass.get(MISSING_LEVEL, 0.0) / total, "unseen": pooled / total}
        unlearned = [] if MISSING_LEVEL in levels else ["blank"]
        if pooled < FEWEST_TO_LEARN:
            unlearned.append("unseen")
        return CategoryColumn(column=column, levels=levels, rare=[], usual=usual, unlearned=unlearned)

    @property
    def known_levels(self) -> list[str]:
        """Every level that the model has by name: those with a slot of their own, and then the rare ones."""
        return [*self.levels, *self.rare]

    @property
    def unsure(self) -> list[str]:
        """The unlearned values for which nobody is approved."""
        return self.unlearned

    @property
    def _unsure_places(self) -> list[int]:
        """The slots of the unsure levels, as an export numbers them."""
        places = {"unseen": 0, "rare": len(self.levels) + 1}
        return [place for kind, place in places.items() if kind in self.unsure]

    @property
    def slot_levels(self) -> list[list[str]]:
        """The levels in each slot that lists any."""
        alone = [[level] for level in self.levels]
        return [*alone, self.rare] if self.rare else alone

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return dict.fromkeys(self.rare, len(self.levels)) | {name: slot for slot, name in enumerate(self.levels)}

    def slots(self, values: Column) -> Indices:
        """Each row's slot."""
        assert isinstance(values, Levels)
        unseen = len(self.levels) + 1
        return np.array([self._slot_of.get(name, unseen) for name in values.names], int)[values.codes]

    def lookup(self, source: ex.Ref, by_slot: Floats) -> ex.Expression:
        """An expression that gives a row its slot's entry in `by_slot`."""
        values = list(map(float, by_slot))
        blank = values[self._slot_of.get(MISSING_LEVEL, -1)]
        return ex.Case([(ex.IsBlank(source), blank)], ex.Lookup(source, values[: len(self.slot_levels)], values[-1]))

    def conditions_expression(self, source: ex.Ref) -> dict[str, ex.Expression]:
        """`conditions` for the exports: an expression for each, which is 1 or 0."""
        blank = ex.IsBlank(source)
        found: dict[str, ex.Expression] = {
            "blank": ex.Case([(blank, 1)], 0),
            "unseen": ex.indicator(source, ex.Among(source, [0])),
        }
        if self.unsure:
            levels = [(ex.Among(source, self._unsure_places), 1)] if self._unsure_places else []
            found[UNSURE] = ex.Case([(blank, int("blank" in self.unsure)), *levels], 0)
        return found

    def conditions(self, values: Column) -> dict[str, Mask]:
        """The rows in each condition: blank, an unseen level, and unsure if any value can be."""
        assert isinstance(values, Levels)
        blank = values.isin([MISSING_LEVEL])
        slots = self.slots(values)
        found = {"blank": blank, "unseen": (slots > len(self.levels)) & ~blank}
        if self.unsure:
            kinds = found | {"rare": (slots == len(self.levels)) & ~blank}
            found[UNSURE] = np.any([kinds[kind] for kind in self.unsure], axis=0)
        return found


ColumnSummary = NumberColumn | CategoryColumn


class BlankSummary(Record):
    """A formula's source of which only the blanks are watched: dates move on, and free text is always new."""

    column: str
    usual: dict[str, float]
    dates: list[float]  # the first and the last in training

    def conditions(self, values: Column) -> dict[str, Mask]:
        """The rows in its one condition, blank."""
        return {"blank": is_blank(values)}

    def conditions_expression(self, source: ex.Ref) -> dict[str, ex.Expression]:
        """`conditions` for the exports: an expression that is 1 or 0."""
        return {"blank": ex.Case([(ex.IsBlank(source), 1)], 0)}


WatchedColumn = NumberColumn | CategoryColumn | BlankSummary
