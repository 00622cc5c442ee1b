"""The terms from which stage 1 builds each column's shape.

A shape is set by its heights at a few nodes: a number's knots, then its blank and special codes; or a category's
levels, then all the rest. Every shape is 0 at the median, or at a rare level. The few rows with no node of their own
are fitted there, and then scored as the column's worst.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, Mask, running_positions
from svmscore.features.blanks import BlankNode, Terms, worst_candidates
from svmscore.features.numeric import rank_table, require_spaced
from svmscore.features.rules import ColumnRules
from svmscore.features.shapes import TURNING, AnyShape, CategoryShape, NumberShape, midpoints, signs_at
from svmscore.features.summary import FEWEST_TO_LEARN, CategoryColumn
from svmscore.features.tallies import LevelTally, NumberTally, Tallies, level_places
from svmscore.features.trend import trend_of, turning_point
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.values import MISSING_LEVEL, Sorted

KNOT_LEVELS = np.union1d(np.linspace(0, 1, 13), [0.005, 0.02, 0.95, 0.98, 0.995])
LEAST_RISE = 1e-10  # a smaller one is what rounding left of a flat segment
LEAST_WIDTH = 1e-3  # of a segment between given cuts, on the rank scale


@dataclass(frozen=True)
class Basis:
    """The terms whose weighted sum is one column's shape, and the way from their coefficients to that shape."""

    terms: Terms
    is_ramp: Mask  # by term
    shape: Callable[[Floats], AnyShape]  # from the terms' coefficients
    centre: Floats | float = 0.0  # the coefficients that the penalty pulls towards


@dataclass(frozen=True)
class _Knots:
    """A number's knots, and the table that places any raw value among them."""

    ranks: Floats  # each knot on the rank scale
    table: Floats  # every raw value at which the shape can bend
    places: Floats  # theirs among the knots, such as 2.25

    def place_of(self, values: Floats | float) -> Floats:
        return np.asarray(np.interp(values, self.table, self.places))

    @cached_property
    def values(self) -> Floats:
        """Each knot in the column's own units."""
        return self.table[np.searchsorted(self.places, np.arange(len(self.ranks)) - 1e-9)]


def learn_basis(tallies: Tallies, rules: ColumnRules) -> tuple[Basis, Floats]:
    """Learn a column's basis. Returns it with each row's place among its nodes, which may lie between two knots."""
    tally = tallies.of(rules)
    if isinstance(tally, NumberTally):
        return _number(tally, rules)
    return _ordered(tallies, tally, rules) if rules.order else _category(tally, rules)


def _number(tally: NumberTally, rules: ColumnRules) -> tuple[Basis, Floats]:
    """A number's basis: a curve through its knots, then a node for the blank and for each special code."""
    summary = tally.summary
    knots = _knots(tally, rules)
    count = len(knots.ranks)
    places = knots.place_of(tally.values)
    trend = trend_of(tally)
    direction = rules.direction or trend
    rows = tally.absent_rows
    defaults = tally.absent_defaults
    if rules.blanks == "learned" and direction not in TURNING:  # then no count at the knots is needed
        rows = np.append(np.zeros(count), rows)
        defaults = np.append(np.zeros(count), defaults)
    else:
        rows = np.append(_on_knots(places, tally.rows, count), rows)
        defaults = np.append(_on_knots(places, tally.defaults, count), defaults)
    turn = rules.turn
    if direction in TURNING and turn is None:
        turn = float(knots.values[turning_point(rows[:count], defaults[:count], direction)])
    signs = signs_at(direction, turn, midpoints(knots.values))

    has_indicator = tally.absent_rows >= FEWEST_TO_LEARN
    has_indicator[0] &= rules.blanks == "learned"
    summary = summary.model_copy(update={"unlearned": _unlearned(rules, has_indicator)})
    curve = _curve_terms(knots.ranks, float(knots.place_of(summary.median)))
    heights = with_indicators(curve, has_indicator)
    blank = BlankNode(rules.blanks, count, rows, defaults)
    candidates = [*worst_candidates(signs), *(count + np.flatnonzero(has_indicator))]
    terms = blank.applied(Terms(heights, sign_constraints(signs, heights[:count])), candidates)

    def shape(coefficients: Floats) -> NumberShape:
        at_nodes = terms.heights @ coefficients
        at_knots = without_rounding(at_nodes[:count], signs)
        table_signs = signs_at(direction, turn, midpoints(knots.table))
        at_table = without_rounding(np.interp(knots.places, np.arange(count), at_knots), table_signs)
        at_table -= np.interp(summary.median, knots.table, at_table)
        at_nodes[:count] = np.interp(knots.values, knots.table, at_table)
        at_nodes[count] = blank.height(at_nodes)
        if rules.blanks == "worst":
            at_nodes[count] = max(at_nodes[count], at_table.max())
        rises = np.diff(at_table) != 0
        bends = np.append(False, rises) | np.append(rises, False)  # the inside of a flat stretch needs no knots
        bends[0] |= not bends.any()
        return NumberShape(
            **dict(summary),
            direction=direction,
            source="given" if rules.direction else "data",
            trend=trend,
            turn=turn,
            blanks=rules.blanks,
            cuts=rules.cuts,
            knots=knots.table[bends].tolist(),
            heights=at_table[bends].tolist(),
            blank=at_nodes[count],
            coded=at_nodes[count + 1 :].tolist(),
        )

    is_ramp = np.zeros(terms.heights.shape[1], bool)
    is_ramp[1:count] = True
    return Basis(terms, is_ramp, shape), tally.by_row(places, count + np.arange(len(has_indicator)))


def _unlearned(rules: ColumnRules, has_indicator: Mask) -> list[str]:
    """Which of the blank and the special codes had too few rows to learn from, and have no rule to go by.

    `neutral` is the modeller's own answer for all of them, and `worst` for a blank.
    """
    if rules.blanks == "neutral":
        return []
    kinds = itertools.compress(["blank", *map(code_text, rules.special)], ~has_indicator)
    return [kind for kind in kinds if kind != "blank" or rules.blanks == "learned"]


def _knots(tally: NumberTally, rules: ColumnRules) -> _Knots:
    """Place a number's knots: at the modeller's cuts, or else at fixed quantiles and at any given turn."""
    ranked, normals = rank_table(tally.values, tally.rows, tally.running)
    require_spaced(rules.column, ranked)
    low, high = tally.summary.low, tally.summary.high
    if rules.cuts:  # straight between them in the column's own units
        table = np.unique(np.clip([low, *rules.cuts, high], low, high))
        widths = np.maximum(np.diff(np.interp(table, ranked, normals)), LEAST_WIDTH)
        return _Knots(normals[0] + np.append(0, np.cumsum(widths)), table, np.arange(len(table), dtype=float))
    chosen = tally.values[running_positions(tally.running, KNOT_LEVELS)]
    if rules.turn is not None:
        chosen = np.append(chosen, rules.turn)
    ranks = np.unique(np.interp(chosen, ranked, normals))
    table = np.union1d(ranked, chosen.clip(ranked[0], ranked[-1]))
    return _Knots(ranks, table, np.interp(np.interp(table, ranked, normals), ranks, np.arange(len(ranks))))


def _on_knots(places: Floats, counts: Floats, knots: int) -> Floats:
    """Each value's count, shared between the knots on either side of it."""
    below = places.astype(int)
    onward = counts * (places - below)
    return np.bincount(below, counts - onward, knots) + np.bincount(below + 1, onward, knots + 1)[:knots]


def _curve_terms(ranks: Floats, median_place: float) -> Floats:
    """A curve's terms, knots x terms: the rank itself, then a ramp over each segment.

    A ramp is scaled so that its penalty is slope squared. Every term is 0 at the median.
    """
    nodes = np.arange(len(ranks))
    terms = np.column_stack([ranks, (nodes[:, None] > nodes[:-1]) * np.sqrt(np.diff(ranks))])
    return terms - np.maximum(1 - np.abs(nodes - median_place), 0) @ terms


def with_indicators(heights: Floats, has_indicator: Mask) -> Floats:
    """Add a node for the blank and for each special code to `heights`, which is nodes x terms.

    Those in `has_indicator` have a value of their own, and so get a term too.
    """
    nodes, terms = heights.shape
    joined = np.zeros((nodes + len(has_indicator), terms + has_indicator.sum()))
    joined[:nodes, :terms] = heights
    joined[nodes:, terms:] = np.eye(len(has_indicator))[:, has_indicator]
    return joined


def sign_constraints(signs: Floats, heights: Floats) -> Floats:
    """The constraints, constraints x terms, that hold each step from one node to the next to its sign."""
    return (signs[:, None] * np.diff(heights, axis=0))[signs != 0]


def without_rounding(heights: Floats, signs: Floats) -> Floats:
    """The same heights, with what rounding left of a flat or wrong-way step taken out."""
    rises = np.diff(heights)
    rises[(np.abs(rises) < LEAST_RISE) | (signs * rises < 0)] = 0
    return heights[0] + np.append(0, np.cumsum(rises))


def _category(tally: LevelTally, rules: ColumnRules) -> tuple[Basis, Floats]:
    """An unordered category's basis: an indicator for each group of levels that has a value of its own."""
    groups = list(rules.groups_with_a_value(tally.rows).values())
    rows, defaults = tally.of(groups)
    blank = BlankNode(rules.blanks, len(groups), rows, defaults)
    indicators = Terms(np.eye(len(groups) + 1, len(groups)), np.empty((0, len(groups))))
    terms = blank.applied(indicators, range(len(groups)))
    summary = _summary(tally, rules, sorted(level for group in groups for level in group))

    def shape(coefficients: Floats) -> CategoryShape:
        at_nodes = terms.heights @ coefficients
        return CategoryShape(
            **dict(summary),
            direction="free",
            source="data",
            trend="free",
            blanks=rules.blanks,
            merged=rules.merged,
            heights=at_nodes[level_places(summary.levels, groups)].tolist(),
            other=blank.height(at_nodes),
        )

    return Basis(terms, np.zeros(terms.heights.shape[1], bool), shape), tally.by_row(groups).astype(float)


def _summary(tally: LevelTally, rules: ColumnRules, levels: list[str]) -> CategoryColumn:
    summary = CategoryColumn.summarise(rules.column, tally.rows, levels, sum(tally.rows.values()))
    return summary if rules.blanks == "learned" else summary.model_copy(update={"unlearned": []})


def _ordered(tallies: Tallies, tally: LevelTally, rules: ColumnRules) -> tuple[Basis, Floats]:
    """An ordered category's basis. It is fitted as a rising number: each level's place in the order."""
    groups = list(rules.groups_with_a_value(tally.rows).values())
    positions = np.append(np.arange(len(groups)), np.nan)
    as_numbers = tallies.of_numbers(rules.column, Sorted(positions, tally.by_row(groups)), [])
    basis, places = _number(as_numbers, replace(rules, direction="up"))
    levels = [level for group in groups for level in group]
    if tally.rows.get(MISSING_LEVEL, 0) >= FEWEST_TO_LEARN and rules.blanks == "learned":
        levels.append(MISSING_LEVEL)
    summary = _summary(tally, rules, levels)

    def shape(coefficients: Floats) -> CategoryShape:
        curve = basis.shape(coefficients)
        heights = curve.at(positions)
        heights[:-1] = np.maximum.accumulate(heights[:-1])
        if rules.blanks == "worst":
            heights[-1] = heights.max()
        return CategoryShape(
            **dict(summary),
            direction="up",
            source="given",
            trend=curve.trend,
            blanks=rules.blanks,
            merged=rules.merged,
            heights=heights[level_places(levels, groups)].tolist(),
            other=0.0 if rules.blanks == "learned" else heights[-1],
        )

    return replace(basis, shape=shape), places
