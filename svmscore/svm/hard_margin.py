"""The hard margin: minimise |w|^2 / 2 with no violation at all, or prove that no such w exists.

The same Newton steps as the soft margin, with no cap on the multipliers. Any balanced multipliers a
give |w*| >= sum a_i margin_i / |sum a_i sign_i phi_i|, which bounds the optimum from below and, when it
grows without limit, shows that the constraints can't be met.
"""

from functools import partial

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.errors import ConstantScores, NotConverged, NotSeparable
from svmscore.core.threads import one_blas_thread
from svmscore.svm.hessian import NewtonSystem
from svmscore.svm.newton import Smoothed, Stop, minimise, smooth
from svmscore.svm.problem import Certificate, Problem, Round, Solution, Work

MAX_ROUNDS = 30
THINNEST_MARGIN = 1e-8  # of the typical |phi|: below this, rounding decides the side
TUBE_TOLERANCE = 1e-9  # of the target's spread: a tube can't be stretched to fit, as a margin can
RHO_GROWTH = 10  # with no cap the multipliers converge at a rate that rises with rho
DECREMENT_SHARE = 1e-8  # of the gap allowed; stretching theta to feasibility magnifies what is left
GRADIENT_SHARE = 1 / 100  # of the thinnest margin, so that a gradient left over can't pass for one


def solve_hard(problem: Problem, tol: float) -> Solution:
    """Find the hard-margin optimum, to a relative duality gap of `tol`.

    `problem.cost` only scales the steps. Raises NotSeparable, ConstantScores or NotConverged.
    """
    if problem.margin[problem.sign > 0].max() <= -problem.margin[problem.sign < 0].max():
        raise ConstantScores("one constant fits every row")
    try:
        with one_blas_thread(), np.errstate(over="raise", invalid="raise"):
            return _rounds(problem, tol)
    except FloatingPointError:
        raise NotConverged("the solver's arithmetic overflowed") from None


def _rounds(problem: Problem, tol: float) -> Solution:
    history: list[Round] = []
    work = Work()
    system = NewtonSystem(problem, work)
    uncapped = np.full(len(problem), np.inf)
    typical_norm = np.sqrt(problem.map.squared_norms(problem.x).mean())
    theta = np.zeros(problem.map.terms + 1)
    multipliers = np.zeros(len(problem))
    rho = 1 / problem.cost.sum()
    for number in range(1, MAX_ROUNDS + 1):
        state = smooth(problem, theta, (multipliers, rho, uncapped))
        minimise(state, system, partial(_stop_rule, tol=tol, typical_norm=typical_norm))
        theta = state.theta
        multipliers = state.multipliers
        balanced = problem.balanced(multipliers)
        reward = balanced @ problem.margin
        reach = np.linalg.norm(problem.adjoint(balanced)[:-1])
        if reward > 0 and reach * problem.unit <= THINNEST_MARGIN * typical_norm * reward:
            raise NotSeparable("no function of this form meets the margin on every row")
        feasible = _feasible(problem, theta)
        certificate = None
        if feasible is not None and reward > 0:
            certificate = Certificate(float(feasible[:-1] @ feasible[:-1] / 2), float((reward / reach) ** 2 / 2))
        history.append(Round(number, certificate.gap if certificate else np.inf, work.steps, work.rows_visited))
        if feasible is not None and abs(history[-1].gap) <= tol and certificate:
            return Solution(feasible, balanced * reward / reach**2, certificate, history)
        rho *= RHO_GROWTH
    raise NotConverged("the solver could neither meet the hard margin nor prove that it can't be met")


def _stop_rule(state: Smoothed, tol: float, typical_norm: float) -> Stop:
    """The test that ends a round.

    The optimum needs a small decrement; the proof that there is none needs a small gradient too.
    """
    total = state.multipliers.sum()
    least_decrement = DECREMENT_SHARE * tol * total * state.problem.unit
    least_gradient = GRADIENT_SHARE * THINNEST_MARGIN * total * typical_norm
    return lambda gradient, decrement: decrement < least_decrement and np.abs(gradient).max() < least_gradient


def _feasible(problem: Problem, theta: Floats) -> Floats | None:
    """theta, stretched if need be so that it meets every constraint; None if it can't be made to."""
    violations = problem.violations(theta)
    if (problem.margin == 1).all():
        least_margin = 1 - violations.max()
        return theta / least_margin if least_margin > 0 else None
    return theta if violations.max() <= TUBE_TOLERANCE * problem.unit else None
