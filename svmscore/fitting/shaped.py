"""The shaped method: an additive SVM gives each column a shape, and a quadratic SVM then combines the shapes."""

import math
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from scipy import sparse

from svmscore.arrays import Indices, Mask
from svmscore.config.schema import Settings
from svmscore.data.sample import Sample
from svmscore.errors import ConstantScores, NotConverged, listed, quoted
from svmscore.features.basis import Basis, learn_basis
from svmscore.features.encoder import Encoder, Feature, centred_encoder
from svmscore.features.selection import Binned
from svmscore.fitting.limits import check_shaped_limits
from svmscore.fitting.results import Costs, Fit, Solved, counted_after, for_folds
from svmscore.model.decision import Polynomial
from svmscore.model.fitted import StageOptimum
from svmscore.risk.discrimination import Ranking
from svmscore.risk.screening import TOO_GOOD
from svmscore.svm.additive import Additive
from svmscore.svm.constrained import UNPENALISED, ConstrainedProblem, ConstrainedSolution, solve_constrained
from svmscore.svm.constraints import Cone, Inequalities, RisingOnBox
from svmscore.svm.designs import Design
from svmscore.svm.products import Products

PAIRED_SHAPES = 20  # so that stage 2 has at most 190 products, however wide the file is
FLAT = 1e-6  # of the margin, or of the largest shape's standard deviation
HEAVY = 0.5  # of the weight, on a hundredth of the rows
_FAMILIES = ("linear", "ramps"), ("products",)  # each stage's penalties


@dataclass(frozen=True)
class Shaped:
    sample: Sample
    bases: list[Basis]
    design: Additive

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Shaped":
        learned = [
            learn_basis(name, values, sample.outcomes, sample.weights, settings)
            for name, values in sample.columns.items()
        ]
        bases = [basis for basis, _ in learned]
        check_shaped_limits(sum(len(each.is_ramp) for each in bases), len(bases), len(sample))
        return cls(sample, bases, Additive(len(sample), [(basis.heights, places) for basis, places in learned]))

    @property
    def nbytes(self) -> int:
        return self.design.nbytes

    def first(self, settings: Settings) -> Fit:
        delta = first_delta(self.sample, settings)
        shapes = self._shapes(settings, delta, np.ones(len(self.sample), bool), None)
        return _combined(shapes, settings, delta, None)

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        """The shapes stay, if there is a stage 2 to take the change."""
        first, *later = previous.solved.stages
        if later:
            return _combined(previous, settings, delta, later[0])
        return counted_after(previous, self._shapes(settings, delta, previous.solved.multipliers != 0, first))

    def like(self, settings: Settings, final: Fit, rows: Indices) -> Fit:
        settings, (first, *later) = for_folds(settings), final.solved.stages
        shapes = self._shapes(settings, first.delta, final.solved.multipliers[rows] != 0, first)
        return _combined(shapes, settings, later[0].delta, later[0]) if later else shapes

    def _shapes(self, settings: Settings, delta: float, in_margin: Mask, like: StageOptimum | None) -> Fit:
        """Stage 1."""
        began, sample = perf_counter(), self.sample
        families = np.concatenate([*(each.is_ramp for each in self.bases), [UNPENALISED]]).astype(int)
        rises = sparse.csr_array(sparse.block_diag([*(each.rises for each in self.bases), np.empty((0, 1))]))
        rises.eliminate_zeros()
        solution, stage = _solve(
            self.design, Inequalities(rises), families, _FAMILIES[0], sample, settings, delta, in_margin, like
        )
        coefficients = np.split(solution.theta, np.cumsum([len(each.is_ramp) for each in self.bases]))
        shapes: list[Feature] = [basis.shape(own) for basis, own in zip(self.bases, coefficients, strict=False)]
        encoder, x = centred_encoder(shapes, sample.columns, sample.weights)
        if max(x.max(), -x.min()) < FLAT:
            raise ConstantScores("every column's shape is flat").explained(_flat_remedy(encoder))
        intercept = float(solution.theta[-1] + sum(encoder.centres))
        decision = Polynomial(intercept=intercept, linear=[1.0] * len(x), quadratic=[])
        solved = _solved(decision, solution, sample, perf_counter() - began, [stage])
        return Fit(sample, encoder, x, solved, Costs(1.0, delta), settings.goal)


def first_delta(sample: Sample, settings: Settings) -> float:
    """`auto` starts from the square root of balanced, which ranks better than balanced itself."""
    balanced, delta = settings.goal.auto_costs(sample.outcomes, sample.weights)[1], settings.model.delta
    return math.sqrt(balanced) if delta == "auto" else balanced if delta == "balanced" else delta


def _combined(shapes: Fit, settings: Settings, delta: float, like: StageOptimum | None) -> Fit:
    """Stage 2, where there is anything for it to add."""
    began, sample, x, total = perf_counter(), shapes.sample, shapes.x, shapes.x.sum(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij,j->i", x, x, sample.weights) / sample.weights.sum())
    paired = np.sort(
        np.argsort(-spreads, kind="stable")[: min(PAIRED_SHAPES, np.count_nonzero(spreads > FLAT * spreads.max()))]
    )
    separated = total[sample.outcomes == 1].min() > total[sample.outcomes == 0].max()  # then the loss can be 0
    if not settings.model.interaction or len(paired) < 2 or separated:
        return shapes
    # A product's term is s_j s_k / (sqrt(sd_j sd_k) sd_max). The total is in units of sd_max too, for conditioning.
    unit, scales = spreads.max(), np.sqrt(settings.model.interaction / (spreads[paired] * spreads.max()))
    design = Products(x[paired] * scales[:, None], total / unit)
    lows, highs = (each[paired] * scales for each in shapes.encoder.spans)
    families = np.append(np.zeros(len(design.pairs[0]), int), [UNPENALISED] * 2)
    cone, in_margin = RisingOnBox(lows, highs, scales * unit), shapes.solved.multipliers != 0
    solution, stage = _solve(design, cone, families, _FAMILIES[1], sample, settings, delta, in_margin, like)
    upper = np.zeros((paired[-1] + 1,) * 2)
    upper[np.ix_(paired, paired)] = design.upper(solution.theta) * scales * scales[:, None]
    decision = Polynomial.of(float(solution.theta[-1]), np.full(len(x), solution.theta[-2] / unit), upper)
    solved = _solved(decision, solution, sample, perf_counter() - began, [shapes.solved.stages[0], stage])
    return counted_after(shapes, replace(shapes, solved=solved, costs=Costs(1.0, delta)))


def _solve(
    design: Design,
    cone: Cone,
    families: Indices,
    names: tuple[str, ...],
    sample: Sample,
    settings: Settings,
    delta: float,
    in_margin: Mask,
    like: StageOptimum | None,
) -> tuple[ConstrainedSolution, StageOptimum]:
    sign, cost = 2 * sample.outcomes - 1, Costs(1.0, delta).by_row(sample)
    problem = ConstrainedProblem(design, cone, families, len(names), sign, cost, sample.weights)
    try:
        solution = solve_constrained(
            problem, settings.model.tol, in_margin, np.array([like.penalties[name] for name in names]) if like else None
        )
    except NotConverged as error:
        raise error.explained(_stuck_remedy(sample, settings)) from None
    certificate, penalties = solution.certificate, dict(zip(names, solution.penalties.tolist(), strict=True))
    return solution, StageOptimum(
        delta=delta,
        penalties=penalties,
        objective=certificate.primal,
        dual_objective=certificate.dual,
        gap=max(certificate.gap, 0),
    )


def _solved(
    decision: Polynomial, solution: ConstrainedSolution, sample: Sample, seconds: float, stages: list[StageOptimum]
) -> Solved:
    signed = solution.multipliers * (2 * sample.outcomes - 1)
    return Solved("newton", decision, solution.scores, signed, solution.certificate, None, seconds, None, stages)


def _flat_remedy(encoder: Encoder) -> str:
    against = [each for each in encoder.shapes if each.contradicted]
    if not against:
        return "Check features.directions against `svmscore screen`, or add columns that predict the outcome."
    causes = (
        f"{quoted(each.column)} is set to {each.direction}, but risk moves {each.trend} with it" for each in against
    )
    return f"Check the directions in features.directions and features.order: {'; '.join(causes)}."


def _stuck_remedy(sample: Sample, settings: Settings) -> str:
    leaks = leaking_columns(sample, settings)
    if leaks:
        return f"These columns probably hold the outcome (a leak): {listed(leaks)}. List them in data.drop."
    heaviest = np.sort(sample.weights)[-(1 + len(sample) // 100) :].sum() / sample.weights.sum()
    if heaviest > HEAVY:
        return f"A hundredth of the rows hold {heaviest:.0%} of the weight. Cap data.weight, or check its kind."
    return "Loosen model.tol, or train on more rows."


def leaking_columns(sample: Sample, settings: Settings) -> list[str]:
    """Those that all but give the outcome by themselves."""
    found = []
    for name, values in sample.columns.items():
        binned = Binned.of(name, values, sample.outcomes, sample.weights, settings)
        if Ranking.of(binned.evidence[binned.bins], sample.outcomes, sample.weights).auc > TOO_GOOD:
            found.append(name)
    return found
