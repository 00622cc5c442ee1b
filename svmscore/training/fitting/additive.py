"""The additive SVM that gives each column its shape: stage 1 of every method with shapes, and both stages of a card."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import ConstantScores, NotConverged, listed, quoted
from svmscore.core.threads import on_threads
from svmscore.features.basis import Basis, learn_basis
from svmscore.features.encoder import Encoder, centred_encoder
from svmscore.features.rules import ColumnRules
from svmscore.model.history import StageOptimum
from svmscore.model.score_function import Polynomial
from svmscore.risk.observed import odd_mean_weight
from svmscore.svm.additive import Additive, block_diagonal
from svmscore.svm.constrained import UNPENALISED, ConstrainedProblem, ConstrainedSolution, solve_constrained
from svmscore.svm.constraints import Cone, Inequalities
from svmscore.svm.designs import Design
from svmscore.training.dataset.leaks import screened_leaks
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.limits import check_shaped_limits, make_room
from svmscore.training.fitting.results import Costs, Fit, Solved

FLAT = 1e-6  # of the margin, or of the largest shape's standard deviation
HEAVY = 0.5  # of the weight, on a hundredth of the rows
SMOOTH_FAMILIES = ("linear", "ramps")


@dataclass(frozen=True)
class WarmStart:
    """What a solve takes from an earlier one."""

    delta: float
    in_margin: Mask  # a guess at the rows that will have a loss
    penalties: Mapping[str, float] | None  # None: they are to be estimated


@dataclass(frozen=True)
class AdditiveProblem:
    """The additive SVM on a sample, ready to solve: a basis for each column, and the design that they make."""

    sample: Sample
    bases: list[Basis]
    design: Additive
    families: tuple[str, ...]  # the terms of each share a penalty

    @classmethod
    def of(
        cls, sample: Sample, learn: Callable[[str], tuple[Basis, Floats]], families: tuple[str, ...]
    ) -> "AdditiveProblem":
        """Builds the problem. `learn` gives a column's basis, and each row's place among its nodes."""
        names = list(sample.columns)
        bases = list[Basis]()
        check_shaped_limits(0, len(names), len(sample))

        def columns(positions: range) -> list[tuple[Floats, Floats]]:
            learned = on_threads(learn, [names[position] for position in positions])
            bases.extend(basis for basis, _ in learned)
            check_shaped_limits(sum(len(basis.is_ramp) for basis in bases), len(names), len(sample))
            return [(basis.terms.heights, places) for basis, places in learned]

        design = Additive.of(len(sample), len(names), columns)
        return cls(sample, bases, design, families)

    @classmethod
    def smooth(cls, sample: Sample, rules: Callable[[str], ColumnRules]) -> "AdditiveProblem":
        """Stage 1's problem, in which a number's shape is piecewise linear, and not in steps."""
        sample = sample.with_sorted_columns()
        tallies = sample.tallies
        return cls.of(sample, lambda name: learn_basis(tallies, rules(name)), SMOOTH_FAMILIES)

    def only(self, names: list[str]) -> "AdditiveProblem":
        """The same problem, with just these columns."""
        if len(names) == len(self.bases):
            return self
        positions = list(map(list(self.sample.columns).index, names))
        bases = [self.bases[position] for position in positions]
        return AdditiveProblem(self.sample.only(names), bases, self.design.only(positions), self.families)

    def solved(self, settings: Settings, start: WarmStart) -> Fit:
        """Solves for the shapes.

        The fit's features are the centred shapes, and its score is their sum and an intercept.
        """
        began = perf_counter()
        sample = self.sample
        families = np.concatenate([*(basis.is_ramp for basis in self.bases), [UNPENALISED]]).astype(int)
        rises = [basis.terms.rises / np.linalg.norm(basis.terms.rises, axis=1, keepdims=True) for basis in self.bases]
        cone = Inequalities(block_diagonal([*rises, np.empty((0, 1))]))
        centre = np.concatenate([*(basis.centre + np.zeros(len(basis.is_ramp)) for basis in self.bases), [0.0]])
        solution, stage = solve_stage(self.design, cone, families, self.families, sample, settings, start, centre)
        coefficients = np.split(solution.theta, np.cumsum([len(basis.is_ramp) for basis in self.bases]))
        shapes = [
            basis.shape(theta).with_unlearned_worst() for basis, theta in zip(self.bases, coefficients, strict=False)
        ]
        make_room(sample)
        encoder, x = centred_encoder(shapes, sample.columns, sample.weights)
        if max(x.max(), -x.min()) < FLAT:
            raise ConstantScores("every column's shape is flat").explained(_flat_remedy(encoder, sample))
        intercept = float(solution.theta[-1] + sum(encoder.centres))
        decision = Polynomial(intercept=intercept, linear=[1.0] * len(x), quadratic=[], factors=[])
        solved = as_solved(decision, solution, sample, perf_counter() - began, [stage])
        solved = replace(solved, scores=intercept + x.sum(axis=0))  # the unlearned values have moved
        return Fit(sample, encoder, x, solved, Costs(1.0, start.delta), settings.task_traits)


def first_start(sample: Sample, settings: Settings) -> WarmStart:
    """A cold start: every row is in the margin, and the penalties are to be estimated."""
    return WarmStart(first_delta(sample, settings), np.ones(len(sample), bool), None)


def first_delta(sample: Sample, settings: Settings) -> float:
    """The delta at which stage 1 is first solved.

    `auto` starts from the square root of balanced, which ranks better than balanced itself.
    """
    balanced = settings.task_traits.auto_costs(sample.outcomes, sample.weights)[1]
    if settings.model.delta == "auto":
        return math.sqrt(balanced)
    return balanced if settings.model.delta == "balanced" else settings.model.delta


def in_margin_of(fit: Fit) -> Mask:
    """Which rows have a loss in this fit: those with a multiplier."""
    return fit.solved.multipliers != 0


def spreads_of(fit: Fit) -> Floats:
    """The standard deviation of each centred shape."""
    weights = fit.sample.weights
    return np.sqrt(np.array([(row * weights) @ row for row in fit.x]) / weights.sum())


def solve_stage(
    design: Design,
    cone: Cone,
    families: Indices,
    names: tuple[str, ...],
    sample: Sample,
    settings: Settings,
    start: WarmStart,
    centre: Floats | float = 0.0,
) -> tuple[ConstrainedSolution, StageOptimum]:
    """Solves one stage, an SVM with the squared hinge under the constraints of `cone`, and records its optimum.

    `families` gives each term's penalty, as a position in `names` or UNPENALISED. The penalties pull the terms towards
    `centre`.
    """
    make_room(sample)
    sign = 2 * sample.outcomes - 1
    cost = Costs(1.0, start.delta).by_row(sample)
    problem = ConstrainedProblem(design, cone, families, len(names), sign, cost, sample.weights, centre)
    given = np.array([start.penalties[name] for name in names]) if start.penalties else None
    try:
        solution = solve_constrained(problem, settings.model.tol, start.in_margin, given)
    except NotConverged as error:
        raise error.explained(_stuck_remedy(sample, settings)) from None
    return solution, StageOptimum(
        delta=start.delta,
        penalties=dict(zip(names, solution.penalties.tolist(), strict=True)),
        objective=solution.certificate.primal,
        dual_objective=solution.certificate.dual,
        gap=max(solution.certificate.gap, 0),
    )


def as_solved(
    decision: Polynomial, solution: ConstrainedSolution, sample: Sample, seconds: float, stages: list[StageOptimum]
) -> Solved:
    """A stage's solution as a `Solved`, with this score function."""
    signed = solution.multipliers * (2 * sample.outcomes - 1)
    return Solved("newton", decision, solution.scores, signed, solution.certificate, None, seconds, None, stages)


def _flat_remedy(encoder: Encoder, sample: Sample) -> str:
    """What to try when every shape is flat."""
    if (odd_mean_weight(sample.weights) or 1) < 1:
        return f"The weights add up to only {sample.weights.sum():.3g} borrowers. Set data.weight_kind to relative."
    against = [shape for shape in encoder.shapes if shape.contradicted]
    if not against:
        return "Check features.directions against `svmscore screen`, or add columns that predict the outcome."
    causes = (
        f"{quoted(shape.column)} is set to {shape.direction}, but risk moves {shape.trend} with it" for shape in against
    )
    return f"Check the directions in features.directions and features.order: {'; '.join(causes)}."


def _stuck_remedy(sample: Sample, settings: Settings) -> str:
    """What to try when a stage does not converge."""
    leaks = [leak.column for leak in screened_leaks(sample, [], settings)]
    if leaks:
        return f"These columns probably hold the outcome (a leak): {listed(leaks)}. List them in data.drop."
    heaviest = np.sort(sample.weights)[-(1 + len(sample) // 100) :].sum() / sample.weights.sum()
    if heaviest > HEAVY:
        return f"A hundredth of the rows hold {heaviest:.0%} of the weight. Cap data.weight, or check its kind."
    return "Loosen model.tol, or train on more rows."
