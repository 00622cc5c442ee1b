"""A column as one shape: its own part in the risk, as a table in the column's own units."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from svmscore import expressions as ex
from svmscore.arrays import Floats
from svmscore.columns.values import MISSING_LEVEL, Column
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.features.terms import Term
from svmscore.record import Record

Direction = Literal["up", "down", "free"]
SIGNS: dict[Direction, int] = {"up": 1, "down": -1, "free": 0}


class Shape(Record):
    """`direction` is how risk moves as the value rises. The table proves it, and is checked whenever it is read."""

    direction: Direction
    source: Literal["given", "data"]
    trend: Direction  # in the training rows, whatever was given
    heights: list[float]

    @property
    @abstractmethod
    def ordered_heights(self) -> list[float]:
        """Those to which the direction applies."""

    @property
    @abstractmethod
    def span(self) -> tuple[float, float]:
        """The least and the greatest value for any input at all."""

    @property
    def contradicted(self) -> bool:
        """Whether the training rows clearly go against its direction."""
        return {self.direction, self.trend} == {"up", "down"}

    @model_validator(mode="after")
    def _follows_its_direction(self) -> Self:
        if (SIGNS[self.direction] * np.diff(self.ordered_heights) < 0).any():
            raise ValueError(f"a shape does not move {self.direction}, as it claims to")
        return self


class NumberShape(NumberColumn, Shape):
    """`heights` at `knots`, straight between them and level beyond."""

    kind: Literal["number_shape"] = "number_shape"
    knots: list[float]
    blank: float
    coded: list[float]  # for each special code

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        matched = 0 < len(self.knots) == len(self.heights) and len(self.coded) == len(self.special)
        if not matched or (np.diff(self.knots) <= 0).any():
            raise ValueError("a shape's knots do not rise, or do not match its heights")
        return self

    @property
    def terms(self) -> list[Term]:
        return [Term(self.column, "shape")]

    @property
    def ordered_heights(self) -> list[float]:
        return self.heights

    @property
    def bends(self) -> list[float]:
        return self.knots

    @property
    def span(self) -> tuple[float, float]:
        values = [*self.heights, self.blank, *self.coded]
        return min(values), max(values)

    def encode(self, values: Column, out: list[Floats]) -> None:
        values = np.asarray(values)
        out[0][:] = np.interp(values, self.knots, self.heights)
        out[0][np.isnan(values)] = self.blank
        for code, height in zip(self.special, self.coded, strict=True):
            out[0][values == code] = height

    def describe(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        coded = ((ex.Among(source, [code]), height) for code, height in zip(self.special, self.coded, strict=True))
        return [ex.Case([(ex.IsBlank(source), self.blank), *coded], ex.Interpolate(source, self.knots, self.heights))]


class CategoryShape(CategoryColumn, Shape):
    """`heights` for `levels`; rare and unseen levels get 0. An ordered category lists its levels safest first."""

    kind: Literal["category_shape"] = "category_shape"

    @property
    def terms(self) -> list[Term]:
        return [Term(self.column, "shape")]

    @property
    def ordered_heights(self) -> list[float]:
        return [height for level, height in zip(self.levels, self.heights, strict=True) if level != MISSING_LEVEL]

    @property
    def span(self) -> tuple[float, float]:
        return min([0.0, *self.heights]), max([0.0, *self.heights])

    def encode(self, values: Column, out: list[Floats]) -> None:
        out[0][:] = np.append(self.heights, [0.0, 0.0])[self.slots(values)]

    def describe(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        return [self.lookup(source, np.append(self.heights, [0.0, 0.0]))]
