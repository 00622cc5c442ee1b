"""A column's bins as people read them, with the rows and defaults that development saw in each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Protocol

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.columns.cells import code_text
from svmscore.columns.values import MISSING_LEVEL, Column, Columns, Levels, by_value, column_of
from svmscore.errors import quoted
from svmscore.features.profile import Profile, up_to
from svmscore.features.shapes import CategoryShape, NumberSteps
from svmscore.features.summary import CategoryColumn, ColumnSummary
from svmscore.features.tallies import level_places
from svmscore.record import Record

OTHER_LEVELS = "(any other)"
BLANK = "missing"


class Bin(Record):
    """On a card, a range holds `low` and not `high`."""

    label: str
    kind: Literal["range", "level", "special", "blank", "other"]
    low: float | None = None
    high: float | None = None
    level: str | None = None
    height: float = 0.0  # the mean of the column's shape
    rows: float | None = None  # None in a model from before its bins were kept
    defaults: float | None = None
    test_rows: float | None = None
    test_defaults: float | None = None

    @property
    def rate(self) -> float | None:
        return (self.defaults or 0) / self.rows if self.rows else None

    @property
    def test_rate(self) -> float | None:
        return (self.test_defaults or 0) / self.test_rows if self.test_rows else None


@dataclass(frozen=True)
class Binning:
    bins: list[Bin]
    of_values: Callable[[Column], Indices]
    examples: Column  # a value from each bin


def binning_of(feature: ColumnSummary, profile: Profile, on_card: bool) -> Binning:
    """A card's own bins; else the modeller's cuts, or tenths. Each special code and each level stands alone."""
    if isinstance(feature, CategoryColumn):
        return _of_levels(feature, on_card)
    side: Literal["left", "right"] = "right"
    edges = feature.edges if isinstance(feature, NumberSteps) else getattr(feature, "cuts", [])
    ends = list(pairwise([None, *edges, None]))
    labels = [range_label(*each) for each in ends]
    inside = [feature.low, *edges]
    if not on_card and not edges:
        side = "left"
        edges = profile.edges
        inside = [*profile.edges, feature.high]
        ends = list(pairwise([None, *edges, None]))
        labels = list(map(up_to, inside))
    bins = [Bin(label=label, kind="range", low=low, high=high) for label, (low, high) in zip(labels, ends, strict=True)]
    bins += [Bin(label=f"code {code_text(code)}", kind="special", level=code_text(code)) for code in feature.special]
    bins.append(Bin(label=BLANK, kind="blank"))

    def of_values(values: Column) -> Indices:
        values = np.asarray(values)
        found = np.searchsorted(edges, values, side=side)
        for position, code in enumerate(feature.special, len(ends)):
            found[values == code] = position
        found[np.isnan(values)] = len(bins) - 1
        return found

    # A special code may lie on an edge, and the next number up is then in the same range.
    inside = [math.nextafter(each, np.inf) if each in feature.special else each for each in inside]
    return Binning(bins, of_values, np.array([*inside, *feature.special, np.nan]))


def _of_levels(feature: CategoryColumn, on_card: bool) -> Binning:
    groups = feature.groups if isinstance(feature, CategoryShape) else {level: [level] for level in feature.levels}
    named_groups = [(name, [each for each in group if each != MISSING_LEVEL]) for name, group in groups.items()]
    if on_card:  # a clerk looks up one level
        named_groups = [
            (level if name == level else f"{name}: {level}", [level]) for name, group in named_groups for level in group
        ]
    named_groups = [(name, group) for name, group in named_groups if group]
    bins = [
        Bin(label=quoted(name) if name == BLANK else name, kind="level", level=group[0]) for name, group in named_groups
    ]
    bins += [Bin(label=BLANK, kind="blank"), Bin(label=OTHER_LEVELS, kind="other")]
    members = [*(group for _, group in named_groups), [MISSING_LEVEL]]

    def of_values(values: Column) -> Indices:
        assert isinstance(values, Levels)
        return level_places(values.names, members)[values.codes]

    return Binning(bins, of_values, column_of([*(group[0] for group in members), OTHER_LEVELS.upper()]))


def range_label(low: float | None, high: float | None) -> str:
    if low is None:
        return "any value" if high is None else f"under {high:,.15g}"
    return f"{low:,.15g} and up" if high is None else f"{low:,.15g} to under {high:,.15g}"


class Counted(Protocol):
    @property
    def columns(self) -> Columns: ...

    @property
    def outcomes(self) -> Floats: ...

    @property
    def weights(self) -> Floats: ...


def counted_bins(name: str, binning: Binning, train: Counted, test: Counted | None, heights: Floats) -> list[Bin]:
    """`heights` are the training rows'."""
    count = len(binning.bins)
    found = by_value(train.columns, name, binning.of_values)
    rows = np.bincount(found, train.weights, count)
    figures = {
        "rows": rows,
        "defaults": np.bincount(found, train.weights * train.outcomes, count),
        "height": np.bincount(found, train.weights * heights, count) / np.where(rows > 0, rows, 1),
    }
    if test:
        found = by_value(test.columns, name, binning.of_values)
        figures["test_rows"] = np.bincount(found, test.weights, count)
        figures["test_defaults"] = np.bincount(found, test.weights * test.outcomes, count)
    return [
        each.model_copy(update={key: float(values[position]) for key, values in figures.items()})
        for position, each in enumerate(binning.bins)
    ]
