"""The terms from which stage 1 builds each column's shape.

A shape is set by its heights at a few nodes: a number's knots, then its blank and special codes; or a category's
levels. Every shape is 0 at the median, or at a rare level, so that is where a value with no node of its own falls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from svmscore.arrays import Floats, Mask, quantile_positions
from svmscore.columns.spelling import level_name
from svmscore.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.config.schema import Settings
from svmscore.errors import InputError, listed, quoted
from svmscore.features.encoder import special_codes
from svmscore.features.numeric import rank_table, require_spaced
from svmscore.features.shapes import SIGNS, CategoryShape, Direction, NumberShape
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.features.trend import trend_of
from svmscore.files.names import named

KNOT_LEVELS = np.union1d(np.linspace(0, 1, 13), [0.005, 0.02, 0.95, 0.98, 0.995])
FEWEST_FOR_INDICATOR = 10  # rows
MOST_LEVELS = 60
LEAST_RISE = 1e-10  # a smaller one is what rounding left of a flat segment


@dataclass(frozen=True)
class Basis:
    heights: Floats  # nodes x terms
    is_ramp: Mask  # by term
    rises: Floats  # segments x terms; the direction holds where none is negative
    shape: Callable[[Floats], NumberShape | CategoryShape]  # from the terms' coefficients


def learn_basis(
    name: str, values: Column, outcomes: Floats, weights: Floats, settings: Settings
) -> tuple[Basis, Floats]:
    """The basis, and each row's place among its nodes."""
    features = settings.features
    given, order = named(name, features.directions), named(name, features.order)
    if not isinstance(values, Levels):
        given = given or ("free" if features.other_directions == "free" else None)
        return _number(name, values, outcomes, weights, special_codes(settings, name), given)
    if given in ("up", "down"):
        raise InputError(
            f"features.directions: column {quoted(name)} is a category, so it has no up or down.\n"
            f"List its levels from safest to riskiest in features.order instead."
        )
    return _ordered(name, values, outcomes, weights, order) if order else _category(name, values, weights)


def _number(
    name: str, values: Floats, outcomes: Floats, weights: Floats, special: list[float], given: Direction | None
) -> tuple[Basis, Floats]:
    summary, distinct, mass = NumberColumn.summarise(name, values, weights, special)
    ordinary = summary.ordinary(values)
    trend = trend_of(values[ordinary], outcomes[ordinary], weights[ordinary], (distinct, mass))
    direction = given or trend

    # The knots are on the rank scale. `table` holds every raw value at which the shape can bend.
    ranked, normals = rank_table(distinct, mass)
    require_spaced(name, ranked)
    chosen = distinct[quantile_positions(mass, KNOT_LEVELS)]
    knots, table = np.unique(np.interp(chosen, ranked, normals)), np.union1d(ranked, chosen.clip(ranked[0], ranked[-1]))
    table_places = np.interp(np.interp(table, ranked, normals), knots, np.arange(len(knots)))
    median_place = np.interp(summary.median, table, table_places)

    places, absent = np.interp(values, table, table_places), [np.isnan(values), *(values == code for code in special)]
    for node, rows in enumerate(absent, len(knots)):
        places[rows] = node
    curve = _curve_terms(knots, median_place)
    indicators = np.eye(len(absent))[:, [weights @ rows >= FEWEST_FOR_INDICATOR for rows in absent]]

    def shape(coefficients: Floats) -> NumberShape:
        at_knots = _followed(curve @ coefficients[: len(knots)], direction)
        heights = _followed(np.interp(table_places, np.arange(len(knots)), at_knots), direction)
        heights -= np.interp(summary.median, table, heights)
        rises = np.diff(heights) != 0
        bends = np.append(False, rises) | np.append(rises, False)  # the inside of a flat stretch needs no knots
        bends[0] |= not bends.any()
        blank, *coded = (indicators @ coefficients[len(knots) :]).tolist()
        source: Literal["given", "data"] = "given" if given else "data"
        return NumberShape(
            **dict(summary),
            direction=direction,
            source=source,
            trend=trend,
            knots=table[bends].tolist(),
            heights=heights[bends].tolist(),
            blank=blank,
            coded=coded,
        )

    heights = block_diag(curve, indicators)
    is_ramp = np.isin(np.arange(heights.shape[1]), range(1, len(knots)))
    rises = SIGNS[direction] * np.diff(heights[: len(knots) if SIGNS[direction] else 1], axis=0)
    return Basis(heights, is_ramp, rises / np.linalg.norm(rises, axis=1, keepdims=True), shape), places


def _curve_terms(knots: Floats, median_place: float) -> Floats:
    """Knots x terms: the rank itself, then a ramp over each segment, scaled so that its penalty is slope squared."""
    nodes = np.arange(len(knots))
    terms = np.column_stack([knots, (nodes[:, None] > nodes[:-1]) * np.sqrt(np.diff(knots))])
    return terms - [np.interp(median_place, nodes, each) for each in terms.T]


def _followed(heights: Floats, direction: Direction) -> Floats:
    """The same heights, with what rounding left of a flat or wrong-way segment taken out."""
    rises = np.diff(heights)
    rises[(np.abs(rises) < LEAST_RISE) | (SIGNS[direction] * rises < 0)] = 0
    return heights[0] + np.append(0, np.cumsum(rises))


def _category(name: str, values: Levels, weights: Floats) -> tuple[Basis, Floats]:
    mass = values.mass(weights)
    largest = sorted(mass, key=lambda level: -mass[level])[:MOST_LEVELS]
    levels = sorted(level for level in largest if mass[level] >= FEWEST_FOR_INDICATOR)
    summary = CategoryColumn.summarise(name, mass, levels, weights.sum())

    def shape(coefficients: Floats) -> CategoryShape:
        return CategoryShape(
            **dict(summary), direction="free", source="data", trend="free", heights=coefficients.tolist()
        )

    basis = Basis(np.eye(len(levels) + 1, len(levels)), np.zeros(len(levels), bool), np.empty((0, len(levels))), shape)
    return basis, np.minimum(summary.slots(values), len(levels)).astype(float)


def _ordered(name: str, values: Levels, outcomes: Floats, weights: Floats, order: list[str]) -> tuple[Basis, Floats]:
    """A number, by each level's place in the order."""
    mass, levels = values.mass(weights), list(dict.fromkeys(map(level_name, order)))
    if len(levels) < len(order) or MISSING_LEVEL in levels:
        raise InputError(
            f"features.order lists a level of {quoted(name)} twice, or a blank one.\nList each level once."
        )
    if unplaced := [level for level in mass if level not in (*levels, MISSING_LEVEL)]:
        raise InputError(
            f"column {quoted(name)} holds {listed(unplaced)}, which features.order does not place.\n"
            "List every level, or name those that mean missing in data.missing."
        )
    summary = CategoryColumn.summarise(name, mass, levels + [MISSING_LEVEL] * (MISSING_LEVEL in mass), weights.sum())
    positions = np.append(np.arange(len(levels)), [np.nan] * 3)
    basis, places = _number(name, positions[summary.slots(values)], outcomes, weights, [], "up")

    def shape(coefficients: Floats) -> CategoryShape:
        curve, heights = basis.shape(coefficients), np.empty(len(summary.levels))
        curve.encode(positions[: len(heights)], [heights])
        heights[: len(levels)] = np.maximum.accumulate(heights[: len(levels)])
        return CategoryShape(
            **dict(summary), direction="up", source="given", trend=curve.trend, heights=heights.tolist()
        )

    return replace(basis, shape=shape), places
