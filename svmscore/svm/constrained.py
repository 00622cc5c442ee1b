"""The squared-hinge SVM over a cone, with its penalties estimated from the data; docs/solver.md derives it.

    minimise  sum_i cost_i max(0, 1 - sign_i g_i)^2 + sum_t penalty_t (theta_t - centre_t)^2 / 2,
    where g = D theta, and theta is in the cone

The penalties follow Wood and Fasiolo (2017), "A generalized Fellner-Schall method for smoothing parameter
optimization". The steps are projected Newton steps, and they end with a duality gap.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import NotConverged
from svmscore.core.threads import one_blas_thread
from svmscore.svm.constraints import Cone, Projection
from svmscore.svm.designs import Design, precision_for
from svmscore.svm.problem import Certificate

FIRST_PENALTY = 100.0
PENALTY_RANGE = 1e-2, 1e8  # a useless family's penalty would rise for ever
PENALTY_UPDATES = 5  # waiting for them to settle gains no accuracy
MAX_STEPS = 200
CLEAR_FALL = 2  # times the tolerance
SLOW_STEP = 0.3  # a step that leaves more than this share of the gap calls for a better Hessian
SAMPLED_ROWS, COUPLED_DIRECTIONS = 8000, 700  # of the first Hessian; both double when a new one is still slow
MOST_EFFORT = 2**20
INTERCEPT_DAMPING = 1e-10  # of the total cost; nothing else curves a free term when no row is in the margin
LINE_SEARCH_TRIALS = 30
SLOPE_LEFT = 0.01  # of the first slope, at which a line search ends
PATIENT_STEPS = 12  # a sound book needs fewer; after them, each step gets a new Hessian and an exact line search
UNPENALISED = -1


@dataclass(frozen=True)
class ConstrainedProblem:
    """A squared-hinge SVM whose coefficients must lie in a cone.

    `sign`, `cost` and `counts` have an entry for each row. The `penalties` that the methods take have one for each
    family of terms.
    """

    design: Design
    cone: Cone
    families: Indices  # for each term, the penalty that it shares, or UNPENALISED
    family_count: int
    sign: Floats
    cost: Floats
    counts: Floats  # how many borrowers each row stands for; `cost` includes it
    centre: Floats | float = 0.0

    def diagonal(self, penalties: Floats) -> Floats:
        """The penalty on each term: its family's, or 0 if it is unpenalised."""
        return np.append(penalties, 0.0)[self.families]

    def primal(self, theta: Floats, violations: Floats, penalties: Floats) -> float:
        """The objective at theta, given the rows' violations there."""
        shortfalls = np.maximum(violations, 0)
        shortfalls *= shortfalls
        return float(self.cost @ shortfalls + self.diagonal(penalties) @ (theta - self.centre) ** 2 / 2)

    def feasible_multipliers(self, multipliers: Floats, reaction: Floats) -> Floats:
        """The rows' multipliers, rescaled until they cancel the reaction on each unpenalised term.

        Otherwise the dual would be minus infinity.
        """
        columns = self.design.free_columns()
        excess = columns @ (self.sign * multipliers) + reaction[self.families == UNPENALISED]
        tilt = np.linalg.lstsq((columns * multipliers) @ columns.T, excess)[0]
        return multipliers * (1 - self.sign * (tilt @ columns))

    def dual(self, multipliers: Floats, adjoint: Floats, reaction: Floats, penalties: Floats) -> float:
        """A lower bound on the optimum, given feasible multipliers and their `adjoint`, D' (sign multipliers)."""
        pushed = adjoint + reaction
        free = self.families == UNPENALISED
        if multipliers.min() < 0 or np.abs(pushed[free]).max() > 1e-10 * multipliers.sum():
            return 0.0  # the objective is never negative
        conjugates = multipliers**2 @ (0.25 / self.cost) + pushed[~free] ** 2 @ (0.5 / self.diagonal(penalties)[~free])
        return max(float(multipliers.sum() - conjugates - (pushed * self.centre)[~free].sum()), 0.0)


@dataclass(frozen=True)
class ConstrainedSolution:
    """A solved `ConstrainedProblem`: theta, each row's score and multiplier, each family's penalty, and the proof."""

    theta: Floats
    scores: Floats
    multipliers: Floats
    penalties: Floats
    certificate: Certificate


def solve_constrained(
    problem: ConstrainedProblem, tol: float, in_margin: Mask, penalties: Floats | None = None
) -> ConstrainedSolution:
    """Find the optimum over the cone, to a relative duality gap of `tol`. Raises NotConverged.

    `in_margin` guesses which rows will have a loss. Penalties that are not given are estimated.
    """
    with one_blas_thread():
        first_penalties = np.full(problem.family_count, FIRST_PENALTY) if penalties is None else penalties
        newton = _Newton(problem, in_margin, first_penalties)
        for update in range(PENALTY_UPDATES if penalties is None else 0):
            if update:
                newton.advance(*newton.target()[:2])
            newton.update_penalties()
        return _converge(newton, tol)


def _converge(newton: "_Newton", tol: float) -> ConstrainedSolution:
    """Take steps, with the penalties held, until the gap is within `tol`."""
    problem = newton.problem
    fresh = True  # whether the last step had a new Hessian
    primal = problem.primal(newton.theta, newton.violations, newton.penalties)
    last_fall = np.inf
    last_gap = np.inf
    for number in range(1, MAX_STEPS + 1):
        theta, violations, reaction = newton.target()
        reached = problem.primal(theta, violations, newton.penalties)
        fall = (primal - reached) / (reached or 1)
        if fall > CLEAR_FALL * tol and number < PATIENT_STEPS:  # the gap is wider still, and costs a pass to measure
            gap = np.inf
            slow = fall > SLOW_STEP * last_fall
        else:
            multipliers = problem.feasible_multipliers(newton.multipliers, reaction)
            adjoint = problem.design.combine(problem.sign * multipliers)
            certificate = Certificate(reached, problem.dual(multipliers, adjoint, reaction, newton.penalties))
            gap = certificate.gap
            slow = certificate.gap > SLOW_STEP * last_gap
            if gap <= tol:
                scores = problem.sign * (1 - violations)
                return ConstrainedSolution(theta, scores, multipliers, newton.penalties, certificate)
            del multipliers
        last_fall = abs(fall)
        last_gap = gap
        newton.careful = number >= PATIENT_STEPS
        newton.advance(theta, violations)
        primal = reached if newton.theta is theta else problem.primal(newton.theta, newton.violations, newton.penalties)
        if slow or newton.careful:
            newton.refresh(grow=slow and fresh)
        fresh = slow
    raise NotConverged(f"the duality gap stopped at {certificate.gap:.1e}, above model.tol = {tol:g}")


class _Newton:
    """The iterate, and a Hessian that is kept for as long as it serves."""

    def __init__(self, problem: ConstrainedProblem, in_margin: Mask, penalties: Floats) -> None:
        self.problem = problem
        self.penalties = penalties
        self.careful = False
        self._effort = 1
        # The first step is the least-squares fit to the guessed rows, so a guess can come from any other basis.
        self.theta = np.zeros(len(problem.families))
        self.violations = 1.0 * in_margin
        self.refresh()
        self.theta, self.violations, _ = self.target()

    @property
    def multipliers(self) -> Floats:
        multipliers = np.maximum(self.violations, 0)
        multipliers *= self.problem.cost
        multipliers *= 2
        return multipliers

    def target(self) -> tuple[Floats, Floats, Floats]:
        """The end of the projected Newton step, its violations, and the constraints' reaction there."""
        problem = self.problem
        penalised = problem.diagonal(self.penalties) * (self.theta - problem.centre)
        signed = self.multipliers
        signed *= problem.sign
        gradient = penalised - problem.design.combine(signed)
        theta, reaction = self._project(self.theta - self._inverse.times(gradient))
        violations = problem.design.scores(theta)
        violations *= problem.sign
        return theta, np.subtract(1, violations, out=violations), reaction

    def advance(self, theta: Floats, violations: Floats) -> None:
        """Move to the minimum on the way to `theta`. Both ends are in the cone, so all between is."""
        step = theta - self.theta
        shift = violations - self.violations
        penalised = self.problem.diagonal(self.penalties) * step
        weighted = self.problem.cost * shift
        moved = np.empty(len(shift))

        def slope(length: float) -> float:
            np.add(self.violations, np.multiply(shift, length, out=moved), out=moved)
            losses = 2 * (weighted @ np.maximum(moved, 0, out=moved))
            return losses + penalised @ (self.theta - self.problem.centre + length * step)

        length = _exact_length(slope) if self.careful else _rough_length(slope)
        if length == 1:
            self.theta = theta
            self.violations = violations
        else:
            self.theta = self.theta + length * step
            self.violations = self.violations + length * shift

    def update_penalties(self) -> None:
        """Estimate each family's penalty again, as dispersion x its effective degrees of freedom / its squared norm."""
        problem = self.problem
        penalised = self.problem.families != UNPENALISED
        curvature = 2 * problem.cost @ (self.violations > 0)
        dispersion = self.multipliers**2 @ (1 / problem.counts) / curvature if curvature else 0.0
        freedom = 1 - problem.diagonal(self.penalties) * self._inverse.diagonal()
        freedoms = np.bincount(problem.families[penalised], freedom[penalised], len(self.penalties))
        norms = np.bincount(
            problem.families[penalised], (self.theta - problem.centre)[penalised] ** 2, len(self.penalties)
        )
        self.penalties = np.where(norms > 0, dispersion * freedoms / (norms + 1e-300), np.inf).clip(*PENALTY_RANGE)
        self.refresh()

    def refresh(self, grow: bool = False) -> None:
        """Build the Hessian at the iterate, from a sample of the rows. `grow` doubles the effort from now on."""
        problem = self.problem
        if grow:
            self._effort = min(2 * self._effort, MOST_EFFORT)
        rows, weights = self._sampled(SAMPLED_ROWS * self._effort)
        damping = INTERCEPT_DAMPING * problem.cost.sum()
        diagonal = problem.diagonal(self.penalties) + damping * (problem.families == UNPENALISED)
        precision = np.float64 if self.careful else precision_for(len(rows))
        self._inverse = problem.design.inverse(rows, weights, diagonal, COUPLED_DIRECTIONS * self._effort, precision)
        self._project: Projection = problem.cone.projection(self._inverse)

    def _sampled(self, size: int) -> tuple[Indices, Floats]:
        """A seeded sample of the rows in the margin, drawn in proportion to cost; and the curvature of each."""
        cost = self.problem.cost
        in_margin = self.violations > 0
        if np.count_nonzero(in_margin) <= size:
            return np.flatnonzero(in_margin), 2 * cost[in_margin]
        chances = cost * in_margin
        chances *= size / chances.sum()
        chances = self.problem.design.with_rare_rows(chances)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(cost)) < chances)
        return rows, 2 * cost[rows] / np.minimum(chances[rows], 1)


def _rough_length(slope: Callable[[float], float]) -> float:
    """A step's length, by the secant method from above.

    It usually takes the whole step at once, but falls short of a sharp bend.
    """
    first = slope(0)
    length = 1.0
    for _ in range(LINE_SEARCH_TRIALS):
        if first >= 0:
            break
        last = slope(length)
        if last <= -SLOPE_LEFT * first:
            break
        length *= first / (first - last)
    return length


def _exact_length(slope: Callable[[float], float]) -> float:
    """The step length, up to 1, at which the slope is 0.

    A leak or a very heavy row makes a sharp bend, and the next Hessian must hold the rows that cause it.
    """
    from scipy.optimize import brentq

    if slope(0) >= 0 or slope(1) <= 0:
        return 1.0
    return brentq(slope, 0, 1, xtol=1e-300, rtol=1e-14, maxiter=200, disp=False)
