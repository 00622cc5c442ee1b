"""The bin that each value of a column goes in, for `screen`, `explain`, the reports, `validate` and the card."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from svmscore.core.arrays import Floats, Indices, running_positions
from svmscore.core.errors import InputError, quoted
from svmscore.core.records import Record
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import LevelTally, NumberTally, level_places
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.cells import code_number, code_text
from svmscore.reading.columns.values import MISSING_LEVEL, NOISE, Column, Levels, column_of

OTHER_LEVELS = "(any other)"
BLANK = "missing"


class Bin(Record):
    """One bin of a column. A range lies between `low` and `high`; a level or a special code holds its `members`."""

    label: str
    kind: Literal["range", "level", "special", "blank", "other"]
    low: float | None
    high: float | None
    members: list[str]


class Bins(Record):
    """The bins of one column, in order.

    A number has its ranges, its special codes and then a blank. A category has its levels, a blank and any other.
    """

    edges: list[float] | None  # None for a category
    holds_low: bool  # whether a value on an edge goes in the higher range
    slack: float  # a value this near under an edge is on it, but for rounding
    groups: list[tuple[str, list[str]]]  # the levels, or the special codes, under each label

    @classmethod
    def of_ranges(cls, edges: Sequence[float], special: Sequence[float], holds_low: bool, slack: float = 0.0) -> "Bins":
        """A number's bins, from the edges between its ranges and its special codes."""
        groups = [(f"code {text}", [text]) for text in map(code_text, special)]
        return cls(edges=list(edges), holds_low=holds_low, slack=slack, groups=groups)

    @classmethod
    def of_levels(cls, groups: Mapping[str, Sequence[str]]) -> "Bins":
        """A category's bins, from the levels under each label. The blank is taken out, as it has a bin of its own."""
        stated = {label: [level for level in levels if level != MISSING_LEVEL] for label, levels in groups.items()}
        labelled = [(quoted(label) if label == BLANK else label, levels) for label, levels in stated.items() if levels]
        return cls(edges=None, holds_low=False, slack=0.0, groups=labelled)

    @classmethod
    def usual(cls, tally: NumberTally | LevelTally, rules: ColumnRules) -> "Bins":
        """A column's usual bins: the modeller's cuts, or tenths; or each level that can have a value of its own."""
        if isinstance(tally, LevelTally):
            return cls.of_levels(rules.groups_with_a_value(tally.rows))
        if rules.cuts:
            return cls.of_ranges(rules.cuts, rules.special, holds_low=True, slack=rounding_slack(tally, rules))
        return cls.of_ranges(tally.tenths().tolist(), rules.special, holds_low=False)

    def __len__(self) -> int:
        return len(self.groups) + 2 + len(self.edges or ())

    @cached_property
    def lines(self) -> list[Bin]:
        """Every bin, in order, as a line of a table."""

        def line(
            label: str, kind: str, ends: Sequence[float | None] = (None, None), members: Sequence[str] = ()
        ) -> Bin:
            return Bin.model_validate(
                {"label": label, "kind": kind, "low": ends[0], "high": ends[1], "members": members}
            )

        if self.edges is None:
            levels = [line(label, "level", members=members) for label, members in self.groups]
            return [*levels, line(BLANK, "blank"), line(OTHER_LEVELS, "other")]
        ranges = [line(self._range_label(*ends), "range", ends) for ends in pairwise([None, *self.edges, None])]
        return [
            *ranges,
            *(line(label, "special", members=members) for label, members in self.groups),
            line(BLANK, "blank"),
        ]

    @property
    def labels(self) -> list[str]:
        return [line.label for line in self.lines]

    def _range_label(self, low: float | None, high: float | None) -> str:
        style = ",.15g" if self.holds_low else ",.10g"
        start = format(low or 0, style)
        end = format(high or 0, style)
        if low is None and high is None:
            return "any value"
        if low is None:
            return f"under {end}" if self.holds_low else f"up to {end}"
        if high is None:
            return f"{start} and up" if self.holds_low else f"over {start}"
        return f"{start} to under {end}" if self.holds_low else f"over {start}, up to {end}"

    def place(self, values: Column) -> Indices:
        """Each value's bin."""
        if isinstance(values, Levels):
            return level_places(values.names, self._level_groups)[values.codes]
        found = np.searchsorted(self._thresholds, values, side="right" if self.holds_low else "left")
        for position, (_, members) in enumerate(self.groups, len(self._thresholds) + 1):
            found[np.isin(values, list(map(code_number, members)))] = position
        found[np.isnan(values)] = len(self) - 1
        return found

    def count(self, tally: NumberTally | LevelTally) -> tuple[Floats, Floats]:
        """The rows and the sum of their outcomes in each bin."""
        if isinstance(tally, LevelTally):
            return tally.of(self._level_groups)
        rows, defaults = tally.between(
            np.searchsorted(tally.values, self._thresholds, "left" if self.holds_low else "right")
        )
        blank = len(self._thresholds) + 1  # a tally has it before the special codes
        order = [*range(blank), *range(blank + 1, len(rows)), blank]
        return rows[order], defaults[order]

    @property
    def examples(self) -> Column:
        """A value from each bin."""
        if self.edges is None:
            return column_of([*(group[0] for group in self._level_groups), OTHER_LEVELS.upper()])
        codes = [code_number(members[0]) for _, members in self.groups]
        inside = [-ex.HUGE, *self.edges] if self.holds_low else [*self.edges, ex.HUGE]
        # A special code may lie on an edge, and the next number inwards is then in the same range.
        inwards = math.inf if self.holds_low else -math.inf
        ordinary = [math.nextafter(value, inwards) if value in codes else value for value in inside]
        return np.array([*ordinary, *codes, np.nan])

    @property
    def _thresholds(self) -> Floats:
        return np.array(self.edges, float) - self.slack

    @property
    def _level_groups(self) -> list[list[str]]:
        return [*(members for _, members in self.groups), [MISSING_LEVEL]]


def rounding_slack(tally: NumberTally, rules: ColumnRules) -> float:
    """How far under an edge a value may lie and still count as on it; 0 for a column with no rounding noise.

    Division leaves noise in the last digit, so that 0.8 can come out a hair under an edge at 0.8.
    """
    if not (rules.is_derived or tally.column.is_noisy) or not (tally.values[:1000] % 1).any():
        return 0.0
    typical = float(np.abs(tally.values[running_positions(tally.running, np.array([0.05, 0.95]))]).max())
    return float(f"{10 * NOISE * typical:.0e}")


def band_edges(text: str) -> list[float]:
    """The numbers that --bands lists."""
    with suppress(ValueError):
        edges = list(map(float, text.split(",")))
        if np.isfinite(edges).all() and edges == sorted(set(edges)):
            return edges
    raise InputError(f"--bands can't be {quoted(text)}.\nGive rising numbers with commas between them, such as 25,62.")


def banded(values: Floats, edges: Sequence[float], special: Sequence[float]) -> Levels:
    """Numbers as the bands that hold them, in order. Each special code is apart, and blanks come last."""
    bands = Bins.of_ranges(edges, special, holds_low=True)
    names = [label.replace(",", "").replace(" and up", " and over") for label in bands.labels[:-1]]
    return Levels(bands.place(values), [*names, MISSING_LEVEL])
