"""A smooth shape cut into a card's bins, as a basis with one term for each; and a shape in whole points."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.features.basis import Basis, sign_constraints, with_indicators, without_rounding
from svmscore.features.bins import rounding_slack
from svmscore.features.blanks import BlankNode, Terms, worst_candidates
from svmscore.features.edges import BinLimits, best_runs, round_edges
from svmscore.features.rules import ColumnRules
from svmscore.features.shapes import SIGNS, AnyShape, CategoryShape, NumberShape, NumberSteps, signs_at
from svmscore.features.summary import FEWEST_TO_LEARN
from svmscore.features.tallies import LevelTally, NumberTally, Tallies, level_places
from svmscore.reading.columns.values import MISSING_LEVEL, Column


def step_basis(
    smooth: AnyShape, tallies: Tallies, rules: ColumnRules, delta: float, limits: BinLimits
) -> tuple[Basis, Floats]:
    """Cut a smooth shape into bins. Returns the basis, centred on the shape's mean in each bin, and each row's node."""
    tally = tallies.of(rules)
    if isinstance(tally, NumberTally):
        assert isinstance(smooth, NumberShape)
        return _number(smooth, tally, rules, delta, limits)
    assert isinstance(smooth, CategoryShape)
    return _category(smooth, tally, delta, limits)


def _number(
    smooth: NumberShape, tally: NumberTally, rules: ColumnRules, delta: float, limits: BinLimits
) -> tuple[Basis, Floats]:
    costs = tally.rows + (delta - 1) * tally.defaults
    by_value = tally.rows, tally.defaults, costs, costs * smooth.at_ordinary(tally.values)
    running = [np.append(0, np.cumsum(amounts)) for amounts in by_value]
    slack = rounding_slack(tally, rules)

    def in_bins(edges: Floats) -> list[Floats]:
        ends = [0, *np.searchsorted(tally.values, edges - slack), len(tally.values)]
        return [np.diff(totals[ends]) for totals in running]

    edges = np.array(rules.cuts)
    if not rules.cuts:
        candidates = round_edges(tally.values, tally.rows)
        rows, defaults, weights, sums = in_bins(candidates)
        edges = candidates[best_runs(rows, defaults, weights, sums, limits) - 1]
    *_, weights, sums = in_bins(edges)
    if_empty = smooth.at_ordinary(np.append(smooth.low, edges))
    means = np.divide(sums, weights, out=if_empty, where=weights > 0)

    count = len(means)
    starts = np.searchsorted(tally.values, edges - slack)
    has_indicator = tally.absent_rows >= FEWEST_TO_LEARN
    has_indicator[0] &= rules.blanks == "learned"
    heights = with_indicators(np.eye(count), has_indicator)
    as_median = count + np.flatnonzero(~has_indicator)
    heights[as_median, np.searchsorted(edges, smooth.median, side="right")] = 1
    if rules.blanks != "learned":
        heights[count] = 0
    signs = signs_at(smooth.direction, smooth.turn, edges)
    blank = BlankNode(rules.blanks, count, *tally.between(starts))
    candidates_for_worst = [*worst_candidates(signs), *(count + np.flatnonzero(has_indicator))]
    terms = blank.applied(Terms(heights, sign_constraints(signs, heights[:count])), candidates_for_worst)

    def shape(coefficients: Floats) -> NumberSteps:
        at_nodes = terms.heights @ coefficients
        at_nodes[:count] = without_rounding(at_nodes[:count], signs)
        steps = {"edges": edges.tolist(), "heights": at_nodes[:count].tolist(), "cuts": rules.cuts, "slack": slack}
        absent = {"blank": blank.height(at_nodes), "coded": at_nodes[count + 1 :].tolist()}
        return NumberSteps.model_validate(smooth.model_dump(exclude={"kind", "knots"}) | steps | absent)

    centre = [*means, *np.array([smooth.blank, *smooth.coded])[has_indicator], smooth.blank]
    ordinary = np.repeat(np.arange(count, dtype=float), np.diff([0, *starts, len(tally.values)]))
    return _basis(terms, shape, centre), tally.by_row(ordinary, count + np.arange(len(has_indicator)))


def _category(smooth: CategoryShape, tally: LevelTally, delta: float, limits: BinLimits) -> tuple[Basis, Floats]:
    height_of = dict(zip(smooth.levels, smooth.heights, strict=True))
    groups = [group for group in smooth.groups.values() if group != [MISSING_LEVEL]]
    groups.sort(key=lambda group: height_of[group[0]])  # stable, so an order stays
    rows, defaults = tally.of(groups)
    rows, defaults = rows[:-1], defaults[:-1]  # the last is for the levels in no group
    costs = np.maximum(rows + (delta - 1) * defaults, 1e-9)
    sums = costs * [height_of[group[0]] for group in groups]
    runs = list(pairwise([0, *best_runs(rows, defaults, costs, sums, limits), len(groups)])) if groups else []
    bins = [[level for group in groups[start:end] for level in group] for start, end in runs]
    centre = [sums[start:end].sum() / costs[start:end].sum() for start, end in runs]
    signs = np.full(max(len(bins) - 1, 0), SIGNS[smooth.direction])
    if [MISSING_LEVEL] in smooth.groups.values():
        bins.append([MISSING_LEVEL])
        centre.append(smooth.blank_height)

    heights = np.eye(len(bins) + 1, len(bins))
    blank = BlankNode(smooth.blanks, len(bins), *tally.of(bins))
    candidates = worst_candidates(signs) if runs else []
    terms = blank.applied(Terms(heights, sign_constraints(signs, heights[: len(signs) + 1])), candidates)

    def shape(coefficients: Floats) -> CategoryShape:
        at_nodes = terms.heights @ coefficients
        at_nodes[: len(signs) + 1] = without_rounding(at_nodes[: len(signs) + 1], signs)
        fitted = {"heights": at_nodes[level_places(smooth.levels, bins)].tolist(), "other": blank.height(at_nodes)}
        return CategoryShape.model_validate(dict(smooth) | fitted)

    return _basis(terms, shape, [*centre, smooth.other]), tally.by_row(bins).astype(float)


def _basis(terms: Terms, shape: Callable[[Floats], AnyShape], centre: list[float]) -> Basis:
    """A basis with no ramps, centred on `centre`. The last of `centre` is for a term that only `worst` adds."""
    count = terms.heights.shape[1]
    return Basis(terms, np.zeros(count, bool), shape, np.array(centre[:count]))


def in_points(shape: AnyShape, per_unit: float, values: Column, non_defaulters: Floats) -> AnyShape:
    """The shape in whole points: each height is minus its points, and the worst is 0.

    Rounding keeps the heights' order, and so every rule. `non_defaulters` is each row's weight as a non-defaulter, for
    the mean that a `neutral` blank gets.
    """

    def whole(heights: list[float]) -> list[float]:
        return (np.rint((np.array(heights) - shape.span[1]) * per_unit) + 0.0).tolist()

    if isinstance(shape, CategoryShape):
        absent = "other"
        update = {"heights": whole(shape.heights), "other": whole([shape.other])[0]}
    else:
        assert isinstance(shape, NumberSteps)
        heights = np.array(whole(shape.heights))
        stays = (np.diff(heights) != 0) | bool(shape.cuts)
        update = {"edges": np.array(shape.edges)[stays].tolist(), "heights": heights[np.append(True, stays)].tolist()}
        absent = "blank"
        update = update | {"blank": whole([shape.blank])[0], "coded": whole(shape.coded)}
    rounded = shape.model_copy(update=update)
    if shape.blanks == "neutral":
        stated = non_defaulters * ~shape.withheld(values)
        if stated.any():
            update[absent] = float(np.rint(np.average(rounded.at(values), weights=stated))) + 0.0
    return type(shape).model_validate(dict(shape) | update)
