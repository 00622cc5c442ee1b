"""The soft-margin solver: an augmented Lagrangian method that ends with a proof.

Each round smooths the loss over a band of some width, minimises by Newton steps, keeps the slopes as
the next round's multipliers, and narrows the band. Those multipliers also give the dual bound.
"""

from functools import partial

import numpy as np

from svmscore.arrays import Floats
from svmscore.errors import ConstantScores, NotConverged
from svmscore.svm.hessian import NewtonSystem
from svmscore.svm.losses import Loss
from svmscore.svm.newton import Smoothed, Stop, minimise, smooth
from svmscore.svm.problem import Certificate, Problem, Solution, Start
from svmscore.svm.starts import from_gradients, from_zero, thinned
from svmscore.svm.threads import one_thread

MAX_ROUNDS = 40
MAX_STEPS = 1500
NARROWING = 4.0


def solve(problem: Problem, loss: Loss, tol: float, start: Start | None = None) -> Solution:
    """The optimum, to a relative duality gap of `tol`. Raises ConstantScores or NotConverged."""
    best_constant = _constant_objective(problem, loss)
    if best_constant == 0:
        raise ConstantScores("one constant fits every row")
    try:
        with one_thread(), np.errstate(over="raise", invalid="raise"):
            solution = _rounds(problem, loss, tol, start or _cold_start(problem, loss), best_constant)
    except FloatingPointError:
        raise NotConverged("the solver's arithmetic overflowed") from None
    certificate = solution.certificate
    if not abs(certificate.gap) <= tol:
        raise NotConverged(f"the duality gap stopped at {certificate.gap:.1e}, above model.tol = {tol:g}")
    if certificate.primal > (1 - 1e-9) * best_constant:
        if certificate.gap > 1e-8:
            raise NotConverged("the solver found nothing better than a constant score, and no proof that none is")
        raise ConstantScores("the optimum gives every row the same score")
    return solution


def _constant_objective(problem: Problem, loss: Loss) -> float:
    if (problem.demand == 1).all():  # a classifier's rows collapse to one for each class
        costs = np.bincount(problem.sign > 0, problem.cost, 2)
        problem = Problem.classification(problem.map, problem.x[:, :2], np.array([-1.0, 1.0]), costs)
    intercept = loss.best_intercept(problem, problem.demand)
    return loss.primal(problem.cost, problem.demand - problem.sign * intercept)


def _cold_start(problem: Problem, loss: Loss) -> Start:
    """The first steps are the dearest, and a sample of the rows takes them nearly as well."""
    sample = thinned(problem)
    if sample is None:
        return from_gradients(problem, loss) or from_zero(problem)
    rough = _rounds(sample, loss, 0.1, _cold_start(sample, loss), np.inf)
    return Start(rough.theta, saturation=0.5, width=0.25)


def _rounds(problem: Problem, loss: Loss, tol: float, start: Start, best_constant: float) -> Solution:
    system, width = NewtonSystem(problem), start.width * problem.unit
    state = smooth(problem, start.theta, loss.smoothing(problem.cost, start.saturation * problem.cost, width))
    for rounds_left in reversed(range(MAX_ROUNDS)):
        settled = minimise(state, system, partial(_stop_rule, loss=loss, tol=tol))
        theta, multipliers = state.theta, state.multipliers
        primal, slackness = _primal_and_slackness(state, loss)
        if (1 - 1e-5) * best_constant < primal and slackness < max(tol, 1e-4) * primal:
            tol = min(tol, 1e-10)  # only so small a gap tells a weak model from a constant one
        exhausted = not rounds_left or system.steps > MAX_STEPS
        if slackness <= tol * primal or exhausted:
            solution = _certify(problem, loss, theta, multipliers, system.steps)
            if solution.certificate.gap <= tol or exhausted:
                break
            state = smooth(problem, theta, loss.smoothing(problem.cost, multipliers, width))  # sheds rounding
        if settled and slackness > tol * primal / 2:
            width /= NARROWING
        elif slackness < tol * primal / 100:
            width *= NARROWING
        state.resmooth(loss.smoothing(problem.cost, multipliers, width))
    return solution


def _primal_and_slackness(state: Smoothed, loss: Loss) -> tuple[float, float]:
    """The objective, and the part of the gap that only a narrower band can close."""
    cost, w = state.problem.cost, state.theta[:-1]
    losses = loss.primal(cost, state.shortfalls)
    slackness = losses + loss.conjugate(cost, state.multipliers) - state.multipliers @ state.shortfalls
    return float(w @ w / 2 + losses), float(slackness)


def _stop_rule(state: Smoothed, loss: Loss, tol: float) -> Stop:
    """A round ends when the gradient's part of the gap is small beside the part that the round can't close."""
    primal, slackness = _primal_and_slackness(state, loss)
    lever = state.problem.unit + abs(state.theta[-1])

    def stop(gradient: Floats, decrement: float) -> bool:
        imbalance = abs(gradient[-1]) * lever
        if gradient[:-1] @ gradient[:-1] / 2 + imbalance <= max(slackness, tol * primal) / 10:
            return True
        midway = 30 * tol < slackness / primal < 0.6
        return midway and decrement < slackness / 100 and imbalance <= 2 * slackness

    return stop


def _certify(problem: Problem, loss: Loss, theta: Floats, multipliers: Floats, steps: int) -> Solution:
    """Both objectives from scratch, so that the proof rests on nothing the rounds carried along."""
    w, shortfalls = theta[:-1], problem.shortfalls(theta)
    shift = loss.best_intercept(problem, shortfalls)
    primal = w @ w / 2 + loss.primal(problem.cost, shortfalls - problem.sign * shift)
    feasible = problem.balanced(multipliers)
    dual_w = problem.force(feasible)[:-1]
    dual = feasible @ problem.demand - dual_w @ dual_w / 2 - loss.conjugate(problem.cost, feasible)
    return Solution(np.append(w, theta[-1] + shift), feasible, Certificate(float(primal), float(dual)), steps)
