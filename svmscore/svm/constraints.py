"""Constraints on the unknowns. Each is a cone, and a Newton step is the free step projected onto it.

A projection also gives its reaction: the constraints' normals times their multipliers. It lies in the dual cone, so
reaction . theta >= 0 for every allowed theta, which is what lets it enter the dual bound.
"""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np
from scipy import sparse

from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import NotConverged
from svmscore.svm.linear_systems import Inverse, invert_positive, solve_positive

MAX_PIVOTS = 30  # block pivoting usually settles in under ten, but it can cycle
PIVOT_TOLERANCE = 1e-11  # of the largest value; below it a sign is rounding
ROUNDING_ROOM = 1e-9  # relative; the guarantee must survive being recomputed from the saved coefficients

Projection = Callable[[Floats], tuple[Floats, Floats]]  # a point -> the nearest allowed one, and the reaction


class Cone(Protocol):
    """The set of values that theta is allowed to take."""

    def projection(self, inverse: Inverse) -> Projection:
        """A function that projects a point onto the cone, in the metric of the Hessian with this inverse."""


class Inequalities:
    """The `Cone` where normals @ theta >= 0. `normals` is constraints x unknowns."""

    def __init__(self, normals: sparse.csr_array) -> None:
        self.normals = normals
        self.multipliers = np.zeros(normals.shape[0])  # the last projection's, from which the next one starts

    def projection(self, inverse: Inverse) -> Projection:
        coupling = inverse.between(self.normals)

        def project(point: Floats) -> tuple[Floats, Floats]:
            slack = self.normals @ point
            found = _by_pivoting(coupling, slack, self.multipliers > 0)
            self.multipliers = np.maximum(_by_interior_point(coupling, slack) if found is None else found, 0)
            reaction = self.normals.T @ self.multipliers
            return point + inverse.times(reaction), reaction

        return project


class RisingOnBox:
    """The `Cone` in which a `Products` score rises with every factor, over the whole box from lo to hi.

    That is a + sum_k min(U_jk lo_k, U_jk hi_k) >= 0 for each j, where a is the total's coefficient and U holds the
    products'. Writing U = U+ - U- makes it linear.
    """

    def __init__(self, lows: Floats, highs: Floats, scales: Floats) -> None:
        """`lows` and `highs` bound the factors; scales[j] is factor j's change for a unit change in the total."""
        first, second = np.triu_indices(len(lows), 1)
        self._at_low, self._at_high = np.zeros((2, len(lows), len(first)))
        for slopes, ends in ((self._at_low, lows), (self._at_high, highs)):
            slopes[first, np.arange(len(first))] = scales[first] * ends[second]
            slopes[second, np.arange(len(first))] = scales[second] * ends[first]
        split = 2 * len(first)
        rising = np.hstack([self._at_low, -self._at_high, np.ones((len(lows), 1)), np.zeros((len(lows), 1))])
        self._split = Inequalities(sparse.csr_array(np.vstack([rising, np.eye(split, split + 2)])))

    def least_total(self, theta: Floats) -> float:
        """The least coefficient of the total that keeps the score rising, given theta's products."""
        return float(-np.minimum(self._at_low * theta[:-2], self._at_high * theta[:-2]).sum(axis=1).min())

    def projection(self, inverse: Inverse) -> Projection:
        count, pairs = self._at_low.shape
        identity = np.eye(pairs + 2)
        whole = inverse.between(sparse.csr_array(identity))
        join = np.hstack([identity[:, :pairs], -identity[:, :pairs], identity[:, pairs:]])  # theta from (U+, U-, a, b)

        @cache
        def lifted() -> tuple[Floats, Projection]:
            """The map from theta to (U+, U-, a, b), and the projection in those unknowns.

            A cost on U+ . U-, which is 0 at the minimum, makes the projection unique.
            """
            pull_back = join.T @ invert_positive(whole.copy())
            hessian = pull_back @ join
            overlap = np.eye(pairs) / np.abs(whole[:pairs, :pairs]).sum(axis=0).max()
            hessian[:pairs, pairs:-2] += overlap
            hessian[pairs:-2, :pairs] += overlap
            split_inverse = Inverse.of(hessian)
            return split_inverse.core @ pull_back, self._split.projection(split_inverse)

        def project(point: Floats) -> tuple[Floats, Floats]:
            if point[-2] >= self.least_total(point) * (1 + ROUNDING_ROOM):
                return point, np.zeros(len(point))
            lift, project_split = lifted()
            theta = join @ project_split(lift @ point)[0]
            multipliers = self._split.multipliers[:count]
            on_products = solve_positive(whole.copy(), theta - point)[:-2]
            on_products = on_products.clip(multipliers @ self._at_low, multipliers @ self._at_high)
            theta[-2] = max(theta[-2], self.least_total(theta) * (1 + ROUNDING_ROOM))
            return theta, np.append(on_products, [multipliers.sum(), 0.0])

        return project


def _by_pivoting(coupling: Floats, slack: Floats, binding: Mask) -> Floats | None:
    """The multipliers m >= 0 with slack + coupling m >= 0 and one of each pair 0, by block principal pivoting.

    `binding` guesses which are positive. Returns None if the pivots do not settle.
    """
    least_slack = -PIVOT_TOLERANCE * np.abs(slack).max(initial=0)
    for _ in range(MAX_PIVOTS):
        multipliers = np.zeros(len(slack))
        chosen = np.flatnonzero(binding)
        rows = coupling[chosen]
        if len(chosen):
            multipliers[chosen] = solve_positive(rows.take(chosen, axis=1), -slack[chosen])
        freed = multipliers < -PIVOT_TOLERANCE * np.abs(multipliers).max(initial=0)
        wrong = np.where(binding, freed, slack + multipliers[chosen] @ rows < least_slack)
        if not wrong.any():
            return multipliers
        binding = binding ^ wrong
    return None


def _by_interior_point(coupling: Floats, slack: Floats) -> Floats:
    """The multipliers that `_by_pivoting` seeks, as the minimum of m' coupling m / 2 + slack . m over m >= 0.

    This does not cycle, but it is slower and can't start from the last answer.
    """
    import piqp

    unit = np.sqrt(coupling.diagonal())
    size = np.abs(slack / unit).max()
    solver = piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-13
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-13
    solver.setup(np.asfortranarray(coupling / unit / unit[:, None]), slack / unit / size, x_l=np.zeros(len(slack)))
    status = solver.solve()
    multipliers = np.array(solver.result.x)
    # At these tolerances it may run out of steps beside the answer. That serves, as the gap judges every step.
    if status not in (piqp.PIQP_SOLVED, piqp.PIQP_MAX_ITER_REACHED) or not np.isfinite(multipliers).all():
        raise NotConverged(f"a step could not be held to the directions (piqp says {status.name})")
    return np.where(multipliers > np.array(solver.result.z_bl), multipliers, 0) * size / unit
