"""The scorecard method: smooth shapes for a few columns, cut into bins, solved again, and rounded to whole points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, mean_and_sd
from svmscore.core.errors import ConstantScores
from svmscore.features.basis import Basis
from svmscore.features.edges import BinLimits
from svmscore.features.encoder import Encoder
from svmscore.features.rules import ColumnRules
from svmscore.features.selection import Evidence, Strength
from svmscore.features.steps import in_points, step_basis
from svmscore.model.score_function import Polynomial
from svmscore.risk.calibration import line_intercept, logistic_slope
from svmscore.risk.points import CardPoints
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.additive import AdditiveProblem, WarmStart, in_margin_of, spreads_of
from svmscore.training.fitting.results import Fit
from svmscore.training.fitting.shapes_first import ShapesFirst

CANDIDATES_EACH = 3  # for each column wanted
SHARE_KEPT = 0.7  # at each round of dropping the smallest shapes
CHOOSING_TOL = 1e-3  # of the fits that only rank the columns
BIN_CHARGE = 2e-4  # of the score's variance
BIN_PENALTY = 1e4
USUAL_MIN_BIN = 0.02


@dataclass(frozen=True, kw_only=True)
class _BinnedFit(Fit):
    """A fit on bins, before it is rounded to points."""

    bins: AdditiveProblem | None  # to solve again at another delta

    def lightened(self) -> Fit:
        return replace(self, x=np.empty(0), bins=None)


@dataclass(frozen=True)
class Scorecard(ShapesFirst):
    """The scorecard method, which gives each bin of a few columns a whole number of points."""

    strength: Strength

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Scorecard":
        """Prepares the method: chooses the candidate columns, less those that add no more than chance."""
        sample = sample.with_sorted_columns()
        evidence = Evidence.of(sample.tallies, settings)
        names = evidence.best(CANDIDATES_EACH * (settings.most_columns or 0), settings.features.keep, only_gains=True)
        strength = evidence.strength(names)
        names = _beyond_chance(names, strength, settings)
        # The cuts are for the bins. The smooth shapes, which the bins start from, bend where they need to.
        rules = {name: replace(ColumnRules.of(name, settings), cuts=[]) for name in names}
        return cls(sample.only(names), rules, strength)

    def combined(self, shapes: Fit, settings: Settings, like: Fit | None) -> Fit:
        return _on_bins(shapes, settings, (like or shapes).costs.delta)

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        assert isinstance(previous, _BinnedFit) and previous.bins
        return _solved(previous.bins, previous, settings, delta)

    def shapes(self, settings: Settings, start: WarmStart) -> Fit:
        """Fits the candidates, drops those with the smallest shapes, and repeats until few enough are left."""
        problem = self.problem
        wanted = settings.most_columns or 0
        rough = settings.model_copy(update={"model": settings.model.model_copy(update={"tol": CHOOSING_TOL})})
        penalties = start.penalties
        while len(problem.bases) > wanted:
            fit = problem.solved(rough, replace(start, penalties=penalties))
            penalties = fit.solved.stages[0].penalties
            start = replace(start, in_margin=in_margin_of(fit))
            names = fit.encoder.names
            sizes = np.where([ColumnRules.of(name, settings).kept for name in names], np.inf, spreads_of(fit))
            largest = np.argsort(-sizes, kind="stable")[: max(wanted, int(SHARE_KEPT * len(names)))]
            problem = problem.only(
                _beyond_chance([names[position] for position in sorted(largest)], self.strength, settings)
            )
        return problem.solved(settings, start)

    @staticmethod
    def finished(settings: Settings, final: Fit, held_out: Floats) -> Fit:
        """Rounds the fit to whole points.

        One logistic slope, on the out-of-fold scores, says how many points a unit of score is worth.
        """
        sample = final.sample
        scale = settings.points
        step = float(np.float32(math.log(2) / scale.pdo / logistic_slope(sample.observed(held_out))))
        shapes = [
            in_points(shape, 1 / step, sample.columns[shape.column], final.reference_weights)
            for shape in final.encoder.shapes
        ]
        shapes = [shape for shape in shapes if shape.span[0] < shape.span[1] or _must_stay(shape.column, settings)]
        if not any(shape.span[0] < shape.span[1] for shape in shapes):
            remedy = "Add columns that predict the outcome, or raise points.pdo."
            raise ConstantScores("no column is worth a whole point").explained(remedy)
        encoder = Encoder(columns=list(shapes), centres=[0.0] * len(shapes), scales=[1.0] * len(shapes))
        sample = sample.only(encoder.names)
        x = encoder.transform(sample.columns)
        heights = x.sum(axis=0)

        last_digit = float(np.spacing(np.float32(step)))
        intercept = np.average(final.solved.scores - step * heights, weights=sample.weights)
        intercept = float(np.rint(intercept / last_digit) * last_digit)
        per_point = math.log(2) / scale.pdo
        at_base = line_intercept(per_point * heights, sample.observed(heights), settings.probability)
        base_points = round(scale.base - (at_base + math.log(scale.odds)) / per_point)
        card = CardPoints(**dict(scale), base_points=base_points, base_score=intercept, step=step)
        decision = Polynomial(intercept=intercept, linear=[step] * len(shapes), quadratic=[], factors=[])
        solved = replace(final.solved, decision=decision, scores=intercept + step * heights)
        return Fit(sample, encoder, x, solved, final.costs, final.task, card=card)


def _must_stay(name: str, settings: Settings) -> bool:
    """Whether a column stays on the card even with no points, as the modeller kept it or gave it cuts."""
    rules = ColumnRules.of(name, settings)
    return rules.kept or bool(rules.cuts)


def _beyond_chance(names: list[str], strength: Strength, settings: Settings) -> list[str]:
    """The columns that add more than chance would, and those that the modeller keeps.

    Dropping one column can leave another at chance, so it repeats. It never drops them all.
    """
    while True:
        weak = [name for name in strength.at_chance(names) if not ColumnRules.of(name, settings).kept]
        if not 0 < len(weak) < len(names):
            return names
        names = [name for name in names if name not in weak]


def _on_bins(smooth: Fit, settings: Settings, delta: float) -> Fit:
    """Cuts each smooth shape into bins, and solves the SVM again on those."""
    sample = smooth.sample
    features = settings.features
    first_delta = smooth.costs.delta
    costs = smooth.costs.by_row(sample)
    charge = BIN_CHARGE * mean_and_sd(smooth.solved.scores, costs)[1] ** 2 * costs.sum()
    min_bin = USUAL_MIN_BIN if features.min_bin == "auto" else features.min_bin
    keeps_distinct = features.min_bin == "auto"
    limits = BinLimits(features.max_bins, min_bin * sample.weights.sum(), charge, keeps_distinct)
    shapes = {shape.column: shape for shape in smooth.encoder.shapes}
    tallies = sample.tallies

    def learn(name: str) -> tuple[Basis, Floats]:
        return step_basis(shapes[name], tallies, ColumnRules.of(name, settings), first_delta, limits)

    return _solved(AdditiveProblem.of(sample, learn, ("bins",)), smooth, settings, delta)


def _solved(bins: AdditiveProblem, earlier: Fit, settings: Settings, delta: float) -> Fit:
    """Solves the SVM on the bins at this delta. Each bin is penalised for leaving the smooth shape's mean there."""
    fit = bins.solved(settings, WarmStart(delta, in_margin_of(earlier), {"bins": BIN_PENALTY}))
    stages = [earlier.solved.stages[0], *fit.solved.stages]
    solved = replace(fit.solved, stages=stages, seconds=earlier.solved.seconds + fit.solved.seconds)
    return _BinnedFit(fit.sample, fit.encoder, fit.x, solved, fit.costs, fit.task, earlier.shapes_margin, bins=bins)
