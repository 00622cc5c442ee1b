"""A column as one shape: its own part in the risk, as a table in the column's own units."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from svmscore.config.schema import BlankRule, Direction
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import quoted
from svmscore.core.records import Record
from svmscore.features.bins import Bins
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.features.terms import Term
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.values import MISSING_LEVEL, Column

SIGNS: dict[Direction, int] = {"up": 1, "down": -1, "free": 0, "valley": 1, "peak": -1}  # beyond any turn
TURNING = ("valley", "peak")


def signs_at(direction: Direction, turn: float | None, values: Floats) -> Floats:
    """Which way risk may move at each value: 1 for up, -1 for down, and 0 for either."""
    sides = np.ones(len(values)) if turn is None else np.sign(values - turn)
    return SIGNS[direction] * sides


def midpoints(values: Sequence[float] | Floats) -> Floats:
    """The point halfway between each value and the next."""
    halves = np.asarray(values) / 2
    return halves[:-1] + halves[1:]


class Shape(Record):
    """One column's part in the score, as a table of heights. Higher is riskier.

    The table proves its direction and its rule for blanks, and both are checked whenever it is read.
    """

    column: str
    direction: Direction  # how risk moves as the value rises
    source: Literal["given", "data"]
    trend: Direction  # in the training rows, whatever was given
    heights: list[float]
    turn: float | None = None
    blanks: BlankRule = "learned"

    @property
    @abstractmethod
    def ordinary_heights(self) -> list[float]:
        """The heights of the values that a borrower can state, in the order to which the direction applies."""

    @property
    @abstractmethod
    def blank_height(self) -> float: ...

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The least and the greatest height for any input at all."""

    @abstractmethod
    def at(self, values: Column) -> Floats:
        """The shape's height at each value."""

    @abstractmethod
    def with_unlearned_worst(self) -> Self:
        """A copy in which what training says nothing about scores as the column's worst, so that it helps nobody."""

    @abstractmethod
    def withheld_expression(self, source: ex.Ref) -> ex.Condition:
        """`withheld`, as a condition for the exports."""

    @abstractmethod
    def withheld(self, values: Column) -> Mask:
        """Whether the rule for blanks applies to each value. In a category, it covers rare and unseen levels too."""

    @property
    def signs(self) -> Floats | int:
        """Which way each step between ordinary heights may go: 1 for up, -1 for down, and 0 for either."""
        return SIGNS[self.direction]

    @property
    def terms(self) -> list[Term]:
        return [Term(self.column, "shape")]

    @property
    def contradicted(self) -> bool:
        """Whether the training rows clearly go against its direction."""
        return {self.direction, self.trend} == {"up", "down"}

    def encode(self, values: Column, out: list[Floats]) -> None:
        """Write the heights of these values into the one row of `out`."""
        out[0][:] = self.at(values)

    def require_proof(self) -> None:
        """Raise a ValueError unless the heights follow the direction, and a `worst` blank is the highest."""
        has_its_turn = (self.direction in TURNING) == (self.turn is not None)
        if not has_its_turn or (self.signs * np.diff(self.ordinary_heights) < 0).any():
            raise ValueError(f"a shape does not move {self.direction}, as it claims to")
        if self.blanks == "worst" and self.blank_height < self.span[1]:
            raise ValueError(f"a blank in {quoted(self.column)} is not its worst value, as it claims to be")


class NumberTable(NumberColumn, Shape):
    """A number's shape. `heights` are for its ordinary values; a blank and each special code have their own."""

    blank: float
    coded: list[float]  # for each special code
    cuts: list[float] = []  # the modeller's own

    @abstractmethod
    def at_ordinary(self, values: Floats) -> Floats:
        """The height at each value, taking no notice of blanks and special codes."""

    @property
    def ordinary_heights(self) -> list[float]:
        return self.heights

    @property
    def blank_height(self) -> float:
        return self.blank

    @property
    def span(self) -> tuple[float, float]:
        values = [*self.heights, self.blank, *self.coded]
        return min(values), max(values)

    @property
    def unsure(self) -> list[str]:
        heights = {"blank": self.blank} | dict(zip(map(code_text, self.special), self.coded, strict=True))
        return [kind for kind in self.unlearned if heights[kind] < self.span[1]]

    def with_unlearned_worst(self) -> Self:
        absent = {"blank": self.blank} | dict(zip(map(code_text, self.special), self.coded, strict=True))
        learned = [height for kind, height in absent.items() if kind not in self.unlearned]
        worst = max([*self.heights, *learned])
        blank, *coded = (absent | dict.fromkeys(self.unlearned, worst)).values()
        return self.replaced(blank=blank, coded=coded)

    def at(self, values: Column) -> Floats:
        values = np.asarray(values)
        heights = self.at_ordinary(values)
        heights[np.isnan(values)] = self.blank
        for code, height in zip(self.special, self.coded, strict=True):
            heights[values == code] = height
        return heights

    def withheld(self, values: Column) -> Mask:
        return np.isnan(np.asarray(values))

    def withheld_expression(self, source: ex.Ref) -> ex.Condition:
        return ex.IsBlank(source)

    def absent_expression(self, source: ex.Ref) -> list[tuple[ex.Condition, ex.Expression]]:
        """The branches of a `Case` that give a blank and each special code their heights."""
        coded = ((ex.Among(source, [code]), height) for code, height in zip(self.special, self.coded, strict=True))
        return [(ex.IsBlank(source), self.blank), *coded]

    def require_table(self, places: list[float], heights: int) -> None:
        """Raise a ValueError unless `places` rise, and there are this many heights and one for each special code."""
        matched = 0 < heights == len(self.heights) and len(self.coded) == len(self.special)
        if not matched or (np.diff(places) <= 0).any():
            raise ValueError("a shape's knots do not rise, or do not match its heights")


class NumberShape(NumberTable):
    """A number's shape as a curve: `heights` at `knots`, straight between them and level beyond."""

    kind: Literal["number_shape"] = "number_shape"
    knots: list[float]

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        self.require_table(self.knots, len(self.knots))
        self.require_proof()
        return self

    @property
    def signs(self) -> Floats:
        return signs_at(self.direction, self.turn, midpoints(self.knots))

    @property
    def bends(self) -> list[float]:
        return self.knots

    def at_ordinary(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.heights)

    def to_expression(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """The shape as an expression, in a list of one as it has one term."""
        return [ex.Case(self.absent_expression(source), ex.Interpolate(source, self.knots, self.heights))]


class NumberSteps(NumberTable):
    """A number's shape as steps, for a card: `heights` for the bins between `edges`. A bin holds its lower edge."""

    kind: Literal["number_steps"] = "number_steps"
    edges: list[float]
    slack: float  # a value this near under an edge is on it, but for rounding

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        self.require_table(self.edges, len(self.edges) + 1)
        self.require_proof()
        return self

    @property
    def signs(self) -> Floats:
        return signs_at(self.direction, self.turn, np.array(self.edges))

    @property
    def bends(self) -> list[float]:
        return self.edges

    def at_ordinary(self, values: Floats) -> Floats:
        return np.take(self.heights, np.searchsorted(np.subtract(self.edges, self.slack), values, side="right"))

    @property
    def lines(self) -> Bins:
        """Its bins, which are its lines on a card."""
        return Bins.of_ranges(self.edges, self.special, holds_low=True, slack=self.slack)

    def to_expression(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """The shape as an expression, in a list of one as it has one term."""
        thresholds = (edge - self.slack for edge in self.edges)
        edges = [int(edge) if edge.is_integer() and abs(edge) < 1e15 else edge for edge in thresholds]
        below = ((ex.Compare(source, "<", edge), height) for edge, height in zip(edges, self.heights, strict=False))
        return [ex.Case([*self.absent_expression(source), *below], self.heights[-1])]


class CategoryShape(CategoryColumn, Shape):
    """A category's shape: `heights` for `levels`, and `other` for rare and unseen ones.

    Ordered levels are listed safest first.
    """

    kind: Literal["category_shape"] = "category_shape"
    other: float = 0.0  # for a blank too, unless that is among the levels
    merged: dict[str, list[str]] = {}  # the levels under each of the modeller's names

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        self.require_proof()
        if self.blanks != "learned" and MISSING_LEVEL in self.levels:
            raise ValueError(f"a blank in {quoted(self.column)} does not follow its rule")
        return self

    @property
    def ordinary_heights(self) -> list[float]:
        return [height for level, height in zip(self.levels, self.heights, strict=True) if level != MISSING_LEVEL]

    @property
    def blank_height(self) -> float:
        return self.heights[self.levels.index(MISSING_LEVEL)] if MISSING_LEVEL in self.levels else self.other

    @property
    def span(self) -> tuple[float, float]:
        return min([self.other, *self.heights]), max([self.other, *self.heights])

    @property
    def by_slot(self) -> Floats:
        """The height in each slot: each level's, then the rare levels', then any other's."""
        return np.append(self.heights, [self.other, self.other])

    @property
    def groups(self) -> dict[str, list[str]]:
        """The levels that have a value of their own, by name: each merged group, and each other level alone."""
        names = {level: name for name, levels in self.merged.items() for level in levels}
        groups: dict[str, list[str]] = {}
        for level in self.levels:
            groups.setdefault(names.get(level, level), []).append(level)
        return groups

    @property
    def unsure(self) -> list[str]:
        heights = {"blank": self.blank_height, "rare": self.other, "unseen": self.other}
        return [kind for kind in self.unlearned if heights[kind] < self.span[1]]

    def with_unlearned_worst(self) -> Self:
        heights = dict(zip(self.levels, self.heights, strict=True))
        learned = [
            height for level, height in heights.items() if level != MISSING_LEVEL or "blank" not in self.unlearned
        ]
        if "unseen" not in self.unlearned:
            learned.append(self.other)
        worst = max(learned, default=self.other)
        if "blank" in self.unlearned and (MISSING_LEVEL in heights or "unseen" not in self.unlearned):
            heights[MISSING_LEVEL] = worst
        other = worst if "unseen" in self.unlearned else self.other
        return self.model_validate(
            self.model_dump() | {"levels": list(heights), "heights": list(heights.values()), "other": other}
        )

    @property
    def lines(self) -> Bins:
        """Its lines on a card: one for each level, even a merged one, as a clerk looks up one level."""
        members = ((name, level) for name, levels in self.groups.items() for level in levels)
        return Bins.of_levels({level if name == level else f"{name}: {level}": [level] for name, level in members})

    def at(self, values: Column) -> Floats:
        return self.by_slot[self.slots(values)]

    def withheld(self, values: Column) -> Mask:
        return self.slots(values) >= len(self.levels)

    def withheld_expression(self, source: ex.Ref) -> ex.Condition:
        return ex.Compare(
            ex.Case([(ex.IsBlank(source), 1.0), (ex.Among(source, [0, len(self.levels) + 1]), 1.0)], 0.0), ">", 0
        )

    def to_expression(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """The shape as an expression, in a list of one as it has one term."""
        return [self.lookup(source, self.by_slot)]


AnyShape = NumberShape | NumberSteps | CategoryShape
