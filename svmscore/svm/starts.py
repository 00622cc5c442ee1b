"""Where the solver starts when it has no nearby solution. A start changes the time taken, never the optimum."""

from dataclasses import replace

import numpy as np

from svmscore.arrays import Floats
from svmscore.svm.losses import Loss
from svmscore.svm.problem import Problem, Start

THINNING = 5
WIDE = 600  # terms
STIFFEST = 200


def from_zero(problem: Problem) -> Start:
    return Start(np.zeros(problem.map.terms + 1), saturation=0.0, width=2.0)


def thinned(problem: Problem) -> Problem | None:
    """A like problem on a fraction of the rows, half from each side; None if there are too few to thin."""
    if len(problem) < THINNING * max(8 * problem.map.terms, 1000):
        return None
    random, quota = np.random.default_rng(0), len(problem) // (2 * THINNING)
    share = np.zeros(len(problem))
    for side in (np.flatnonzero(problem.sign < 0), np.flatnonzero(problem.sign > 0)):
        chosen = random.choice(side, min(len(side), quota), replace=False)
        share[chosen] = problem.cost[side].sum() / problem.cost[chosen].sum()
    rows = np.flatnonzero(share > 0)
    sample = problem.take(rows)
    return replace(sample, cost=sample.cost * share[rows])


def from_gradients(problem: Problem, loss: Loss) -> Start | None:
    """With many terms the first band is too large to factorise quickly, so L-BFGS steps thin it out."""
    if min(problem.map.terms, len(problem)) < WIDE:
        return None
    from scipy.optimize import minimize

    # Wide data is nearly separable. At a large C a narrow band would take in its rows one step at a time.
    gentle = problem.cost.sum() / STIFFEST / problem.unit
    saturation, width = (0.5, 0.125) if gentle < 0.125 else (0.0, gentle)
    offset, stiffness, cap = loss.smoothing(problem.cost, saturation * problem.cost, width * problem.unit)
    rate = stiffness * problem.cost

    def smoothed_objective(theta: Floats) -> tuple[float, Floats]:
        pull = offset + rate * problem.shortfalls(theta)
        slopes, w = pull.clip(0, cap), np.append(theta[:-1], 0.0)
        return w @ w / 2 + (slopes * (pull - slopes / 2) / rate).sum(), w - problem.force(slopes)

    options = {"maxfun": 40, "maxcor": 20}
    found = minimize(smoothed_objective, from_zero(problem).theta, jac=True, method="L-BFGS-B", options=options)
    return Start(found.x, saturation, width)
