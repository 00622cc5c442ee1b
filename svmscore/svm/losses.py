"""The losses: each has its own smoothing, primal and dual, so one solver loop serves both."""

from typing import Protocol

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.svm.problem import Problem


class Loss(Protocol):
    """What the soft-margin solver needs of a loss. Every array has an entry for each row."""

    def smoothing(self, cost: Floats, multipliers: Floats, width: float) -> tuple[Floats, float, Floats]:
        """The smoothed loss, as (offset, rho, cap): its slope is clip(offset + rho * cost * z, 0, cap)."""

    def primal(self, cost: Floats, violations: Floats) -> float:
        """The sum of each row's cost times its loss."""

    def conjugate(self, cost: Floats, multipliers: Floats) -> float:
        """What the dual subtracts from sum a_i margin_i - |w(a)|^2 / 2."""

    def best_intercept(self, problem: Problem, violations: Floats) -> float:
        """The shift of b that minimises the loss; where an interval does, its midpoint."""


class Hinge:
    """The loss max(0, z), smoothed over a band whose place follows the last round's multipliers."""

    def smoothing(self, cost: Floats, multipliers: Floats, width: float) -> tuple[Floats, float, Floats]:
        return multipliers, 1 / width, cost

    def primal(self, cost: Floats, violations: Floats) -> float:
        return float(cost @ np.maximum(violations, 0))

    def conjugate(self, cost: Floats, multipliers: Floats) -> float:
        return 0.0

    def best_intercept(self, problem: Problem, violations: Floats) -> float:
        # The slope starts at minus the positive rows' cost, and rises by a row's cost at its kink.
        kinks = problem.sign * violations
        order = np.argsort(kinks)
        slopes = np.cumsum(problem.cost[order]) - problem.cost[problem.sign > 0].sum()
        flat = 1e-11 * problem.cost.sum()
        ends = np.minimum(np.searchsorted(slopes, [-flat, flat]), len(order) - 1)
        return float(kinks[order[ends]].mean())


class SquaredHinge:
    """The loss max(0, z)^2. It is smooth already, so the width and the last round's multipliers play no part."""

    def smoothing(self, cost: Floats, multipliers: Floats, width: float) -> tuple[Floats, float, Floats]:
        return np.zeros(len(cost)), 2.0, np.full(len(cost), np.inf)

    def primal(self, cost: Floats, violations: Floats) -> float:
        return float(cost @ np.maximum(violations, 0) ** 2)

    def conjugate(self, cost: Floats, multipliers: Floats) -> float:
        return float((multipliers**2 / (4 * cost)).sum())

    def best_intercept(self, problem: Problem, violations: Floats) -> float:
        # Exact while no row crosses the margin, as at w = 0 and at the optimum.
        violated_cost = problem.cost * (violations > 0)
        if not violated_cost.any():
            return 0.0
        return float(violated_cost @ (problem.sign * violations) / violated_cost.sum())


LOSSES: dict[str, Loss] = {"hinge": Hinge(), "squared_hinge": SquaredHinge()}
