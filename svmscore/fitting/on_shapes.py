"""The default: the classic SVM, whose features are the columns' shapes, with a proof that it rises with each."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from svmscore.arrays import Floats
from svmscore.config.schema import Settings
from svmscore.errors import ConstantScores
from svmscore.features.terms import Term
from svmscore.fitting.additive import WarmStart, first_start, spreads_of
from svmscore.fitting.classic import fold_costs, initial_costs, solve_classic
from svmscore.fitting.results import Costs, Fit, counted_after
from svmscore.fitting.shapes_first import ShapesFirst
from svmscore.model.decision import Polynomial
from svmscore.svm.problem import Start

OWN_FEATURES = 8  # more rank no better, and their products take longer
LEAST_SPREAD = 0.02  # of the largest shape's standard deviation
SUM_SCALE = 1 / 3  # at full size the SVM would undo the shrinking of weak shapes, and so overfit a wide file
SHRINKING = 0.25, 0.7  # the range of one step in `interaction`
LEAST_INTERACTION = 1e-4


@dataclass(frozen=True)
class Layout:
    """Which shapes are features by themselves, beside the sum of the others; and the scale of their products."""

    own: list[int]
    interaction: float

    def features(self, spreads: Floats) -> list[list[int]]:
        """The shapes in each."""
        summed = [each for each in np.flatnonzero(spreads).tolist() if each not in self.own]
        return [[each] for each in self.own] + ([summed] if summed else [])


@dataclass(frozen=True, kw_only=True)
class _Laid(Fit):
    layout: Layout
    spreads: Floats  # of the shapes


class OnShapes(ShapesFirst):
    def start(self, settings: Settings) -> WarmStart:
        """The shapes do not depend on C or delta, so every candidate of `tune` shares them."""
        return first_start(self.problem.sample, Settings())

    def combined(self, shapes: Fit, settings: Settings, like: Fit | None) -> Fit:
        spreads = spreads_of(shapes)
        largest = [each for each in np.argsort(-spreads, kind="stable").tolist() if spreads[each]]
        if isinstance(like, _Laid):  # a fold only ranks its held rows, so it needs no proof
            layout = Layout(largest[: len(like.layout.own)], like.layout.interaction)
            return _solved(shapes, spreads, settings, fold_costs(like, shapes.sample), layout, None)
        own = [each for each in largest[:OWN_FEATURES] if spreads[each] > LEAST_SPREAD * spreads.max()]
        layout = Layout(own, settings.interaction if settings.model.kernel == "quadratic" else 0.0)
        return _proved(shapes, spreads, settings, initial_costs(shapes.sample, settings), layout, None)

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        assert isinstance(previous, _Laid)
        costs = Costs(previous.costs.C, delta)
        return _proved(previous, previous.spreads, settings, costs, previous.layout, previous.solved.start)


def _proved(shapes: Fit, spreads: Floats, settings: Settings, costs: Costs, layout: Layout, start: Start | None) -> Fit:
    """Solves, and simplifies, until the score rises with every feature over its whole range."""
    fit = shapes
    while True:
        fit = counted_after(fit, _solved(shapes, spreads, settings, costs, layout, start))
        decision = fit.solved.decision
        assert isinstance(decision, Polynomial)
        least = decision.least_slopes(*fit.encoder.spans)
        if least.min() >= 0:
            return fit
        layout = _simpler(layout, np.array(decision.linear), least)
        start = None


def _solved(shapes: Fit, spreads: Floats, settings: Settings, costs: Costs, layout: Layout, start: Start | None) -> Fit:
    features = layout.features(spreads)
    scales = np.array([SUM_SCALE if len(members) > 1 else 1.0 for members in features]) / spreads.max()
    x = np.array([reduce(np.add, (shapes.x[each] for each in members)) for members in features]) * scales[:, None]
    model = settings.model.model_copy(update={"interaction": layout.interaction})
    terms = [Term("", "shape")] * len(x)
    solved = solve_classic(x, terms, shapes.sample, settings.model_copy(update={"model": model}), costs, start)

    of_features = solved.decision
    assert isinstance(of_features, Polynomial)
    linear = np.zeros(len(shapes.x))
    for members, weight in zip(features, of_features.linear * scales, strict=True):
        linear[members] = weight
    products = of_features.products * np.outer(scales, scales) if of_features.factors else of_features.products
    factors = features if of_features.factors else []
    decision = Polynomial.of(of_features.intercept, linear, products, factors)
    solved = replace(
        solved, decision=decision, stages=shapes.solved.stages, interaction=layout.interaction, features=features
    )
    shared = shapes.sample, shapes.encoder, shapes.x, solved, costs, shapes.task, shapes.shapes_margin
    return _Laid(*shared, layout=layout, spreads=spreads)


def _simpler(layout: Layout, linear: Floats, least: Floats) -> Layout:
    """A feature that points the wrong way joins the sum. If none does, it is the products that are too large."""
    if backward := [each for each in layout.own if linear[each] <= 0]:
        return replace(layout, own=[each for each in layout.own if each not in backward])
    failing = least < 0
    if (linear[failing] > 0).all():
        room = np.sqrt((linear[failing] / (linear - least)[failing]).min())
        interaction = layout.interaction * float(np.clip(room, *SHRINKING))
        return replace(layout, interaction=interaction if interaction > LEAST_INTERACTION else 0.0)
    if layout.own:  # only the sum points the wrong way, so the smallest feature lends it weight
        return replace(layout, own=layout.own[:-1])
    if layout.interaction:
        return replace(layout, interaction=0.0)
    raise ConstantScores("the shapes do not rank the borrowers").explained("Try model.delta: balanced, or add columns.")
