"""The Newton system (I_w + rho * sum over the band of cost_i [phi_i, 1][phi_i, 1]') step = -gradient.

It is solved in whichever is smaller, the terms or the band's rows; when both are many, by conjugate gradients.
"""

import numpy as np

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.svm.linear_systems import solve_positive
from svmscore.svm.problem import Problem, Work

BLOCK_ROWS = 1024
ROUNDING_BUDGET = 0.5  # of the identity, which is the least curvature in any direction of w
ITERATIVE_FROM = 1800  # unknowns
LARGEST_FACTORISATION = 8000  # unknowns: 0.5 GB
WOODBURY_BELOW = 0.6  # band rows for each term; above it the kept Gram matrix is the cheaper
CG_TOLERANCE = 0.1  # of the residual: an inexact Newton step still descends, and the line search is exact
CG_STEPS_BESIDE_CHOLESKY = 60  # about what a factorisation would cost
CG_STEPS_ALONE = 500  # where no factorisation fits in memory


class NewtonSystem:
    """The solver of one problem's Newton systems.

    It keeps the band's Gram matrix between steps, and updates it by the rows that entered or left.
    """

    def __init__(self, problem: Problem, work: Work) -> None:
        self.problem = problem
        self.work = work
        self._gram: Floats | None = None
        self._in_gram = np.zeros(len(problem), bool)
        self._rounding = 0.0
        self._iterating = problem.map.implicit
        squared_norms = problem.map.squared_norms(problem.x) + 1
        self._trace = problem.cost * squared_norms
        self.sensitivity = problem.cost * np.sqrt(squared_norms)  # how fast a row's trial multiplier tends to move
        # A poly kernel with coef0 0 has no linear terms, and a scale of 0 can't be divided by.
        self._scales = np.append(np.where(problem.map.scales > 0, problem.map.scales, 1e-100), 1.0)

    def step(self, band: Indices, rho: float, gradient: Floats) -> Floats:
        """The Newton step in theta, by the cheapest method that serves. `band` lists the rows that curve the loss."""
        self.work.steps += 1
        terms = self.problem.map.terms
        if not len(band):  # nothing curves b, so damp it as one typical row would
            return -np.append(gradient[:-1], gradient[-1] / (rho * self.problem.cost.mean()))
        unknowns = min(len(band), terms)
        if unknowns > LARGEST_FACTORISATION:
            return self._iterate(band, rho, gradient, CG_STEPS_ALONE)[0]
        if self._iterating and unknowns > ITERATIVE_FROM:
            step, self._iterating = self._iterate(band, rho, gradient, CG_STEPS_BESIDE_CHOLESKY)  # until they once fail
            if self._iterating:
                return step
        if len(band) < WOODBURY_BELOW * terms:
            step = self._solve_in_rows(band, rho, gradient)
            if step @ gradient < 0:  # at a huge C this form can lose every digit
                return step
        return self._solve_in_terms(band, rho, gradient)

    def _solve_in_terms(self, band: Indices, rho: float, gradient: Floats) -> Floats:
        """The step, by factorising the whole Hessian."""
        hessian = self._band_gram(band, rho) * rho
        penalised = np.arange(len(hessian) - 1)
        hessian[penalised, penalised] += self._scales[:-1] ** -2.0
        return solve_positive(hessian, -gradient / self._scales) / self._scales

    def _band_gram(self, band: Indices, rho: float) -> Floats:
        """The Gram matrix of the band's monomials, weighted by cost, as (terms + 1) x (terms + 1)."""
        in_band = np.zeros(len(self.problem), bool)
        in_band[band] = True
        changed = np.flatnonzero(in_band != self._in_gram)
        if self._gram is None or len(changed) >= len(band) or self._rounding * rho > ROUNDING_BUDGET:
            self._gram = np.zeros((len(self._scales),) * 2)
            self._rounding = 0.0
            changed = band
        self._accumulate(self._gram, changed[in_band[changed]], np.add, rho)
        self._accumulate(self._gram, changed[~in_band[changed]], np.subtract, rho)
        self._in_gram = in_band
        return self._gram

    def _accumulate(self, gram: Floats, rows: Indices, add_or_subtract: np.ufunc, rho: float) -> None:
        """Add these rows to the Gram matrix, or subtract them, in place.

        Single precision is twice as fast, and is used while its rounding stays well under the identity.
        """
        self.work.rows_visited += len(rows)
        trace = self._trace[rows].sum()
        affordable = (self._rounding + np.finfo(np.float32).eps * trace) * rho < ROUNDING_BUDGET / 4
        precision = np.float32 if affordable else np.float64
        self._rounding += float(np.finfo(precision).eps) * trace
        for block in blocks(len(rows), BLOCK_ROWS):
            x = self.problem.x.take(rows[block], axis=1).astype(precision, copy=False)
            monomials = self.problem.map.monomials(x, np.sqrt(self.problem.cost[rows[block]]).astype(precision))
            add_or_subtract(gram, monomials @ monomials.T, out=gram)

    def _solve_in_rows(self, band: Indices, rho: float, gradient: Floats) -> Floats:
        """The step, from a system in the band's rows: Woodbury's identity, bordered by the free intercept."""
        phi = self.problem.map
        x = self.problem.x.take(band, axis=1)
        kernel = phi.kernel(x)
        np.fill_diagonal(kernel, kernel.diagonal() + 1 / (rho * self.problem.cost[band]))
        right = np.column_stack([phi.scores(x, gradient[:-1]), np.ones(len(band))])
        from_w, from_b = solve_positive(kernel, right).T
        step_b = (from_w.sum() - gradient[-1]) / from_b.sum()
        return np.append(phi.combine(x, from_w - step_b * from_b) - gradient[:-1], step_b)

    def _iterate(self, band: Indices, rho: float, gradient: Floats, limit: int) -> tuple[Floats, bool]:
        """The step by conjugate gradients, and whether they converged. Even if cut short, they give a way down."""
        from scipy.sparse.linalg import LinearOperator, cg

        rows = self.problem.take(band)

        def curvature(theta: Floats) -> Floats:
            pushed = rows.adjoint(rho * rows.cost * rows.sign * rows.scores(theta))
            return pushed + np.append(theta[:-1], 0.0)

        hessian = LinearOperator((len(gradient),) * 2, curvature, dtype=float)
        step, unfinished = cg(hessian, -gradient, rtol=CG_TOLERANCE, maxiter=limit)
        return step, not unfinished
