"""Where the soft-margin solver starts. A start changes the time taken, never the optimum."""

from dataclasses import replace

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.svm.losses import Loss
from svmscore.svm.problem import Problem, Solution, Start

THINNING = 5  # a sample has a fifth of the rows,
SAMPLE_ROWS_A_TERM, FEWEST_SAMPLE_ROWS = 8, 1000  # and at least these, or its optimum is mostly noise
WIDE = 600  # terms; from here a first Hessian costs more than the L-BFGS steps that shrink it
LBFGS_PASSES, LBFGS_MEMORY = 40, 20
LARGEST_FIRST_CURVATURE = 200  # total cost over width; L-BFGS is too slow on a sharper problem

# The band's first width, in margins: the better the start, the narrower.
ZERO_WIDTH = 2.0  # takes in every row
SAMPLE_WIDTH = 0.25
WARM_WIDTH = 0.125


def from_zero(problem: Problem) -> Start:
    """A start at w = 0 and b = 0, with a band so wide that it takes in every row."""
    return Start(np.zeros(problem.map.terms + 1), cost_share=0.0, width=ZERO_WIDTH)


def from_sample(theta: Floats) -> Start:
    """A start at the theta that was found on a sample of the rows.

    No multipliers are known, so each is half its row's cost, which centres the band on the margin.
    """
    return Start(theta, cost_share=0.5, width=SAMPLE_WIDTH)


def from_solution(problem: Problem, solution: Solution) -> Start:
    """A warm start, from the solution of a nearby problem on the same rows. `problem` is the one that was solved."""
    return Start(solution.theta, solution.multipliers / problem.cost, WARM_WIDTH)


def thinned(problem: Problem) -> Problem | None:
    """A similar problem on a sample of the rows, up to half from each side; None if there are too few to thin."""
    if len(problem) < THINNING * max(SAMPLE_ROWS_A_TERM * problem.map.terms, FEWEST_SAMPLE_ROWS):
        return None
    random = np.random.default_rng(0)
    quota = len(problem) // (2 * THINNING)
    cost_factor = np.zeros(len(problem))
    for side in (np.flatnonzero(problem.sign < 0), np.flatnonzero(problem.sign > 0)):
        chosen = random.choice(side, min(len(side), quota), replace=False)
        cost_factor[chosen] = problem.cost[side].sum() / problem.cost[chosen].sum()
    rows = np.flatnonzero(cost_factor > 0)
    sample = problem.take(rows)
    return replace(sample, cost=sample.cost * cost_factor[rows])


def from_gradients(problem: Problem, loss: Loss) -> Start | None:
    """A start found by L-BFGS steps; None unless both the terms and the rows are many.

    With many terms the first band is too large to factorise quickly, and these steps thin it out.
    """
    if min(problem.map.terms, len(problem)) < WIDE:
        return None
    from scipy.optimize import minimize

    # Wide data is nearly separable. At a large C a narrow band would take in its rows one step at a time.
    gentle = problem.cost.sum() / LARGEST_FIRST_CURVATURE / problem.unit
    cost_share, width = (0.5, WARM_WIDTH) if gentle < WARM_WIDTH else (0.0, gentle)
    offset, rho, cap = loss.smoothing(problem.cost, cost_share * problem.cost, width * problem.unit)
    rate = rho * problem.cost

    def smoothed_objective(theta: Floats) -> tuple[float, Floats]:
        trial = offset + rate * problem.violations(theta)
        slopes = trial.clip(0, cap)
        w = np.append(theta[:-1], 0.0)
        return w @ w / 2 + (slopes * (trial - slopes / 2) / rate).sum(), w - problem.adjoint(slopes)

    options = {"maxfun": LBFGS_PASSES, "maxcor": LBFGS_MEMORY}
    found = minimize(smoothed_objective, from_zero(problem).theta, jac=True, method="L-BFGS-B", options=options)
    return Start(found.x, cost_share, width)
