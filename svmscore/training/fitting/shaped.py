"""The shaped method: an additive SVM gives each column a shape, and a quadratic SVM then combines the shapes."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter

import numpy as np

from svmscore.config.schema import Settings
from svmscore.model.score_function import Polynomial
from svmscore.svm.constrained import UNPENALISED
from svmscore.svm.constraints import RisingOnBox
from svmscore.svm.products import Products
from svmscore.training.fitting.additive import (
    FLAT,
    WarmStart,
    as_solved,
    in_margin_of,
    solve_stage,
    spreads_of,
)
from svmscore.training.fitting.results import Costs, Fit, with_seconds_of
from svmscore.training.fitting.shapes_first import ShapesFirst

PAIRED_SHAPES = 20  # so that stage 2 has at most 190 products, however wide the file is


class Shaped(ShapesFirst):
    """The shaped method, whose stage 2 adds products of the largest shapes to their sum."""

    def combined(self, shapes: Fit, settings: Settings, like: Fit | None) -> Fit:
        if like is None:
            return _combined(shapes, settings, shapes.costs.delta, None)
        later = like.solved.stages[1:]
        return _combined(shapes, settings, later[0].delta, later[0].penalties) if later else shapes

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        """The fit at another delta. If there is a stage 2 it takes the change, and the shapes stay."""
        first, *later = previous.solved.stages
        if later:
            return _combined(previous, settings, delta, later[0].penalties)
        return with_seconds_of(
            previous, self._shapes(settings, WarmStart(delta, in_margin_of(previous), first.penalties))
        )


def _combined(shapes: Fit, settings: Settings, delta: float, penalties: Mapping[str, float] | None) -> Fit:
    """Solves stage 2. If it has nothing to add, the fit of the shapes is returned as it is."""
    if not settings.interaction:
        return shapes
    began = perf_counter()
    sample = shapes.sample
    x = shapes.x
    total = x.sum(axis=0)
    spreads = spreads_of(shapes)
    count = min(PAIRED_SHAPES, np.count_nonzero(spreads > FLAT * spreads.max()))
    paired = np.sort(np.argsort(-spreads, kind="stable")[:count])
    defaulted = sample.outcomes == 1
    separated = total[defaulted].min() > total.max(where=~defaulted, initial=-np.inf)  # then the loss can be 0
    if len(paired) < 2 or separated:
        return shapes

    # A product's term is s_j s_k / (sqrt(sd_j sd_k) sd_max). The total is in units of sd_max too, for conditioning.
    unit = spreads.max()
    scales = np.sqrt(settings.interaction / (spreads[paired] * unit))
    total /= unit
    design = Products(x if len(paired) == len(x) else x[paired], scales, total)
    lows, highs = (ends[paired] * scales for ends in shapes.encoder.spans)
    families = np.append(np.zeros(len(design.pairs[0]), int), [UNPENALISED] * 2)
    cone = RisingOnBox(lows, highs, scales * unit)
    start = WarmStart(delta, in_margin_of(shapes), penalties)
    solution, stage = solve_stage(design, cone, families, ("products",), sample, settings, start)

    linear = np.full(len(x), solution.theta[-2] / unit)
    decision = Polynomial.of(float(solution.theta[-1]), linear, design.upper(solution.theta), paired[:, None].tolist())
    solved = as_solved(decision, solution, sample, perf_counter() - began, [shapes.solved.stages[0], stage])
    return with_seconds_of(shapes, replace(shapes, solved=solved, costs=Costs(1.0, delta)))
