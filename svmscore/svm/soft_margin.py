"""The soft-margin solver: an augmented Lagrangian method that ends with a proof.

Each round smooths the loss over a band of some width, minimises by Newton steps, keeps the slopes as
the next round's multipliers, and narrows the band. Those multipliers also give the dual bound.
docs/solver.md derives it, after Yan and Li, "An efficient augmented Lagrangian method for support vector machine".
"""

from functools import partial

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.errors import ConstantScores, NotConverged
from svmscore.core.threads import one_blas_thread
from svmscore.svm.hessian import NewtonSystem
from svmscore.svm.losses import Loss
from svmscore.svm.newton import Smoothed, Stop, minimise, smooth
from svmscore.svm.problem import Certificate, Problem, Round, Solution, Start, Work
from svmscore.svm.starts import from_gradients, from_sample, from_zero, thinned

MAX_ROUNDS = 40  # a fit takes under ten; the limits end a hopeless one, such as on unscaled features
MAX_STEPS = 1500
NARROWING = 4.0  # a faster one saves rounds, but leaves each too far from its minimum
NARROW_ABOVE = 1 / 2  # of the gap allowed: while complementarity takes more, the band is too wide
WIDEN_BELOW = 1 / 100  # of the gap allowed: a narrower band than is needed only costs conditioning
RESIDUAL_SHARE = 1 / 10  # of the gap that a round can't close; a smaller gradient would be wasted
DECREMENT_SHARE = 1 / 100  # of complementarity: a Newton step that would gain less is not taken midway
MIDWAY_FROM = 0.6  # relative complementarity; above it the multipliers are too rough to trust the decrement
MIDWAY_UNTIL = 30  # times tol; below it the certificate needs the gradient itself to be small
MIDWAY_IMBALANCE = 2  # times complementarity; balancing more would spoil the next round's multipliers
ROUGH_GAP = 0.1  # a cold start's; a sample's optimum is about this far from the whole problem's anyway

# Telling a weak model from a constant one. Each is relative to the best constant's objective.
NEARLY_CONSTANT = 1e-5  # an objective this close,
NEARLY_CONSTANT_GAP = 1e-4  # once it is known this well,
PROOF_TOL = 1e-10  # is solved to this gap.
CONSTANT = 1e-9  # If it is then still this close,
CONSTANT_GAP = 1e-8  # with this gap, the scores are constant.


def solve(problem: Problem, loss: Loss, tol: float, start: Start | None = None) -> Solution:
    """Find the soft-margin optimum, to a relative duality gap of `tol`. Raises ConstantScores or NotConverged."""
    best_constant = _constant_objective(problem, loss)
    if best_constant == 0:
        raise ConstantScores("one constant fits every row")
    work = Work()
    try:
        with one_blas_thread(), np.errstate(over="raise", invalid="raise"):
            solution = _rounds(problem, loss, tol, start or _cold_start(problem, loss, work), best_constant, work)
    except FloatingPointError:
        raise NotConverged("the solver's arithmetic overflowed") from None
    certificate = solution.certificate
    if not abs(certificate.gap) <= tol:
        raise NotConverged(f"the duality gap stopped at {certificate.gap:.1e}, above model.tol = {tol:g}")
    if certificate.primal > (1 - CONSTANT) * best_constant:
        if certificate.gap > CONSTANT_GAP:
            raise NotConverged("the solver found nothing better than a constant score, and no proof that none is")
        raise ConstantScores("the optimum gives every row the same score")
    return solution


def _constant_objective(problem: Problem, loss: Loss) -> float:
    """The objective of the best model that gives every row the same score."""
    if (problem.margin == 1).all():  # a classifier's rows collapse to one for each class
        costs = np.bincount(problem.sign > 0, problem.cost, 2)
        problem = Problem.classification(problem.map, problem.x[:, :2], np.array([-1.0, 1.0]), costs)
    intercept = loss.best_intercept(problem, problem.margin)
    return loss.primal(problem.cost, problem.margin - problem.sign * intercept)


def _cold_start(problem: Problem, loss: Loss, work: Work) -> Start:
    """A start for when no nearby solution is known.

    The first steps are the dearest, and a sample of the rows takes them nearly as well.
    """
    sample = thinned(problem)
    if sample is None:
        return from_gradients(problem, loss) or from_zero(problem)
    rough = _rounds(sample, loss, ROUGH_GAP, _cold_start(sample, loss, work), np.inf, work)
    return from_sample(rough.theta)


def _rounds(problem: Problem, loss: Loss, tol: float, start: Start, best_constant: float, work: Work) -> Solution:
    """Run rounds until the gap is within `tol` or a limit is reached, and return the last solution either way."""
    system = NewtonSystem(problem, work)
    width = start.width * problem.unit
    last_step = work.steps + MAX_STEPS
    state = smooth(problem, start.theta, loss.smoothing(problem.cost, start.cost_share * problem.cost, width))
    history: list[Round] = []
    for number in range(1, MAX_ROUNDS + 1):
        settled = minimise(state, system, partial(_stop_rule, loss=loss, tol=tol))
        theta = state.theta
        multipliers = state.multipliers
        primal, complementarity = _primal_and_complementarity(state, loss)
        gap = complementarity + _residual(state.gradient, _intercept_reach(state))
        history.append(Round(number, gap / primal, work.steps, work.rows_visited))
        if (1 - NEARLY_CONSTANT) * best_constant < primal and complementarity < max(tol, NEARLY_CONSTANT_GAP) * primal:
            tol = min(tol, PROOF_TOL)
        exhausted = number == MAX_ROUNDS or work.steps > last_step
        if complementarity <= tol * primal or exhausted:
            solution = _certify(problem, loss, theta, multipliers, history)
            if solution.certificate.gap <= tol or exhausted:
                break
            state = smooth(problem, theta, loss.smoothing(problem.cost, multipliers, width))  # sheds rounding
        if settled and complementarity > NARROW_ABOVE * tol * primal:
            width /= NARROWING
        elif complementarity < WIDEN_BELOW * tol * primal:
            width *= NARROWING
        state.resmooth(loss.smoothing(problem.cost, multipliers, width))
    return solution


def _primal_and_complementarity(state: Smoothed, loss: Loss) -> tuple[float, float]:
    """The objective, and the part of the gap that only a narrower band can close."""
    cost = state.problem.cost
    w = state.theta[:-1]
    losses = loss.primal(cost, state.violations)
    complementarity = losses + loss.conjugate(cost, state.multipliers) - state.multipliers @ state.violations
    return float(w @ w / 2 + losses), float(complementarity)


def _intercept_reach(state: Smoothed) -> float:
    """About what balancing the multipliers costs the dual, for each unit of imbalance."""
    return state.problem.unit + abs(state.theta[-1])


def _residual(gradient: Floats, intercept_reach: float) -> float:
    """The part of the gap that Newton steps can close."""
    return float(gradient[:-1] @ gradient[:-1] / 2 + abs(gradient[-1]) * intercept_reach)


def _stop_rule(state: Smoothed, loss: Loss, tol: float) -> Stop:
    """The test that ends a round: the residual is small beside the complementarity, which the round can't close."""
    primal, complementarity = _primal_and_complementarity(state, loss)
    reach = _intercept_reach(state)
    midway = MIDWAY_UNTIL * tol < complementarity / primal < MIDWAY_FROM

    def stop(gradient: Floats, decrement: float) -> bool:
        if _residual(gradient, reach) <= RESIDUAL_SHARE * max(complementarity, tol * primal):
            return True
        balanced = abs(gradient[-1]) * reach <= MIDWAY_IMBALANCE * complementarity
        return midway and balanced and decrement < DECREMENT_SHARE * complementarity

    return stop


def _certify(problem: Problem, loss: Loss, theta: Floats, multipliers: Floats, history: list[Round]) -> Solution:
    """The solution with its certificate.

    Both objectives are computed from scratch, so that the proof rests on nothing the rounds carried along.
    """
    w = theta[:-1]
    violations = problem.violations(theta)
    shift = loss.best_intercept(problem, violations)
    primal = w @ w / 2 + loss.primal(problem.cost, violations - problem.sign * shift)
    feasible = problem.balanced(multipliers)
    dual_w = problem.adjoint(feasible)[:-1]
    dual = feasible @ problem.margin - dual_w @ dual_w / 2 - loss.conjugate(problem.cost, feasible)
    return Solution(np.append(w, theta[-1] + shift), feasible, Certificate(float(primal), float(dual)), history)
