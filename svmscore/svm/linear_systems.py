"""Solving the positive definite systems of a Newton step, by Cholesky factors and by a two-level inverse."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from svmscore.core.arrays import Floats


def cholesky(matrix: Floats) -> Floats:
    """The Cholesky factor, in the lower triangle of the result.

    Where rounding has cost the matrix its definiteness, its diagonal is raised, in place, until that is back.
    """
    diagonal = matrix.diagonal().copy()
    for jitter in 10.0 ** np.arange(-14, 2, 2):
        factor, failed = dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            return factor
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
    raise FloatingPointError("the Newton system is not finite")


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    """Solve matrix @ x = right, for a positive definite matrix. As in `cholesky`, its diagonal may be raised."""
    return dpotrs(cholesky(matrix), right, lower=True)[0]


def invert_positive(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix. As in `cholesky`, the matrix's diagonal may be raised."""
    lower = np.tril(dpotri(cholesky(matrix), lower=True, overwrite_c=True)[0])
    return lower + np.tril(lower, -1).T


@dataclass(frozen=True)
class Inverse:
    """A Hessian's inverse, exact or approximate, held as coarse @ core @ coarse' + fine @ fine'.

    `coarse` and `fine` are unknowns x directions. The coarse directions are coupled by `core`; the fine ones are taken
    one by one. With few rows, every direction is fine, and the coarse part takes off what the rows explain.
    """

    coarse: sparse.csr_array | Floats
    core: Floats
    fine: sparse.csr_array

    @classmethod
    def of(cls, hessian: Floats) -> "Inverse":
        """The exact inverse of a dense Hessian."""
        size = len(hessian)
        return cls(sparse.csr_array(sparse.identity(size)), invert_positive(hessian), sparse.csr_array((size, 0)))

    def times(self, vector: Floats) -> Floats:
        """inverse @ vector."""
        return self.coarse @ (self.core @ (self.coarse.T @ vector)) + self.fine @ (self.fine.T @ vector)

    def diagonal(self) -> Floats:
        """The inverse's diagonal, with an entry for each unknown."""
        return (self.coarse * (self.coarse @ self.core)).sum(axis=1) + self.fine.power(2).sum(axis=1)

    def between(self, normals: sparse.csr_array) -> Floats:
        """normals @ inverse @ normals', constraints x constraints. `normals` is constraints x unknowns."""
        coarse = normals @ self.coarse
        fine = normals @ self.fine
        coupling = coarse @ np.ascontiguousarray((coarse @ self.core).T)
        fine_part = (fine @ fine.T).tocoo()
        coupling[fine_part.row, fine_part.col] += fine_part.data
        return coupling
