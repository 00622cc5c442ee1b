"""The default: the classic SVM, whose features are made of the columns' shapes, with a proof that it rises with each.

The first feature is the sum of all the shapes. Left to weigh the shapes for itself, the hinge would pile the
non-defaulters up at -1, and so leave some groups empty. The largest shapes follow, at a scale that lets the SVM
adjust their weights but not undo the sum.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, mean_and_sd
from svmscore.core.errors import ConstantScores
from svmscore.features.terms import Term
from svmscore.model.score_function import Polynomial
from svmscore.training.fitting.additive import WarmStart, first_start, spreads_of
from svmscore.training.fitting.classic import fold_costs, initial_costs, solve_classic
from svmscore.training.fitting.limits import make_room
from svmscore.training.fitting.results import Costs, Fit, with_seconds_of
from svmscore.training.fitting.shapes_first import ShapesFirst

MOST_SINGLES = 4  # more rank no better, and their products take longer
LEAST_SPREAD = 0.02  # of the largest shape's standard deviation
SINGLE_SCALE = 0.15  # from about twice this, a coarse column that dominates brings the piles back
SHRINKING = 0.25, 0.7  # the range of one step in `interaction`
LEAST_INTERACTION = 1e-4


@dataclass(frozen=True)
class Layout:
    """Which shapes are also features by themselves, after the sum; and the scale of the features' products."""

    singles: list[int]
    interaction: float


@dataclass(frozen=True, kw_only=True)
class _LaidOutFit(Fit):
    """A fit that keeps its layout, for the folds and the next delta to start from."""

    layout: Layout
    spreads: Floats  # of the shapes


class OnShapes(ShapesFirst):
    """The default method: the classic SVM on the sum of the shapes, and on the largest few by themselves."""

    def start(self, settings: Settings) -> WarmStart:
        """The start that the default settings give.

        The shapes then do not depend on C or delta, so every candidate of `tune` shares them.
        """
        return first_start(self.sample, Settings())

    def combined(self, shapes: Fit, settings: Settings, like: Fit | None) -> Fit:
        spreads = spreads_of(shapes)
        largest = [shape for shape in np.argsort(-spreads, kind="stable").tolist() if spreads[shape]]
        if len(largest) == 1:  # it is the sum
            largest = []
        if isinstance(like, _LaidOutFit):  # a fold only ranks its held rows, so it needs no proof
            layout = Layout(largest[: len(like.layout.singles)], like.layout.interaction)
            return _solved(shapes, spreads, settings, fold_costs(like, shapes.sample), layout)
        singles = [shape for shape in largest[:MOST_SINGLES] if spreads[shape] > LEAST_SPREAD * spreads.max()]
        layout = Layout(singles, settings.interaction if settings.model.kernel == "quadratic" else 0.0)
        return _proved(shapes, spreads, settings, initial_costs(shapes.sample, settings), layout)

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        assert isinstance(previous, _LaidOutFit)
        costs = Costs(previous.costs.C, delta)
        return _proved(previous, previous.spreads, settings, costs, previous.layout)


def _proved(shapes: Fit, spreads: Floats, settings: Settings, costs: Costs, layout: Layout) -> Fit:
    """Solves, and simplifies, until the score rises with every shape over its whole range."""
    fit = shapes
    while True:
        fit = with_seconds_of(fit, _solved(shapes, spreads, settings, costs, layout))
        decision = fit.solved.decision
        assert isinstance(decision, Polynomial)
        least = decision.least_slopes(*fit.encoder.spans)
        if least.min() >= 0:
            return fit
        layout = _simpler(layout, np.array(decision.linear), least)


def _solved(shapes: Fit, spreads: Floats, settings: Settings, costs: Costs, layout: Layout) -> Fit:
    """The SVM on this layout's features, with its score written out in the shapes."""
    summed = np.flatnonzero(spreads).tolist()
    x = np.zeros((1 + len(layout.singles), len(shapes.sample)))
    for shape in summed:
        x[0] += shapes.x[shape]
    for feature, shape in enumerate(layout.singles, 1):
        np.multiply(shapes.x[shape], SINGLE_SCALE, out=x[feature])
    unit = mean_and_sd(x[0], shapes.sample.weights)[1]
    x /= unit

    make_room(shapes.sample)
    model = settings.model.model_copy(update={"interaction": layout.interaction})
    terms = [Term("", "shape")] * len(x)
    # With so few terms, a cold start from a sample of the rows is quicker than one from another delta's solution.
    solved = solve_classic(x, terms, shapes.sample, settings.model_copy(update={"model": model}), costs, None)
    assert isinstance(solved.decision, Polynomial)
    solved = replace(
        solved,
        decision=_in_shapes(solved.decision, summed, layout.singles, unit, len(spreads)),
        start=None,
        stages=shapes.solved.stages,
        interaction=layout.interaction,
        features=[summed, *([shape] for shape in layout.singles)],
    )
    return _LaidOutFit(
        shapes.sample,
        shapes.encoder,
        shapes.x,
        solved,
        costs,
        shapes.task,
        shapes.shapes_margin,
        layout=layout,
        spreads=spreads,
    )


def _in_shapes(of_features: Polynomial, summed: list[int], singles: list[int], unit: float, count: int) -> Polynomial:
    """The same score as a polynomial in the `count` shapes. Its factors are each single, and the sum of the others."""
    others = [shape for shape in summed if shape not in singles]
    factors = [[shape] for shape in singles] + ([others] if others else [])
    mixing = np.vstack([np.ones(len(factors)), SINGLE_SCALE * np.eye(len(singles), len(factors))]) / unit
    linear = np.zeros(count)
    for members, weight in zip(factors, of_features.linear @ mixing, strict=True):
        linear[members] = weight
    if not of_features.factors:
        return Polynomial.of(of_features.intercept, linear, of_features.products, [])
    products = mixing.T @ of_features.products @ mixing
    upper = np.triu(products) + np.tril(products, -1).T
    return Polynomial.of(of_features.intercept, linear, upper, factors)


def _simpler(layout: Layout, linear: Floats, least: Floats) -> Layout:
    """The next layout to try, when the score does not rise with every shape.

    A single that points the wrong way is left to the sum. If none does, it is the products that are too large. `linear`
    and `least` give each shape's linear weight and its least slope.
    """
    if backward := [shape for shape in layout.singles if linear[shape] <= 0]:
        return replace(layout, singles=[shape for shape in layout.singles if shape not in backward])
    failing = least < 0
    if (linear[failing] > 0).all():
        room = np.sqrt((linear[failing] / (linear - least)[failing]).min())
        interaction = layout.interaction * float(np.clip(room, *SHRINKING))
        return replace(layout, interaction=interaction if interaction > LEAST_INTERACTION else 0.0)
    if layout.singles:  # the sum points the wrong way, so the smallest single gives its weight back
        return replace(layout, singles=layout.singles[:-1])
    if layout.interaction:
        return replace(layout, interaction=0.0)
    raise ConstantScores("the shapes do not rank the borrowers").explained("Try model.delta: balanced, or add columns.")
