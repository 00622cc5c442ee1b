"""A Hessian's inverse in two levels, so that a wide problem needs no large factorisation."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmscore.core.arrays import Floats
from svmscore.svm.cholesky import invert_positive


@dataclass(frozen=True)
class Inverse:
    """coarse @ core @ coarse' + fine @ fine'. The coarse directions are coupled; the fine ones are taken one by one.

    With few rows, every direction is fine, and the coarse part takes off what the rows explain.
    """

    coarse: sparse.csr_array | Floats
    core: Floats
    fine: sparse.csr_array

    @classmethod
    def of(cls, hessian: Floats) -> "Inverse":
        """The exact one."""
        size = len(hessian)
        return cls(sparse.csr_array(sparse.identity(size)), invert_positive(hessian), sparse.csr_array((size, 0)))

    def times(self, vector: Floats) -> Floats:
        return self.coarse @ (self.core @ (self.coarse.T @ vector)) + self.fine @ (self.fine.T @ vector)

    def diagonal(self) -> Floats:
        return (self.coarse * (self.coarse @ self.core)).sum(axis=1) + self.fine.power(2).sum(axis=1)

    def between(self, normals: sparse.csr_array) -> Floats:
        """normals @ inverse @ normals'."""
        coarse = normals @ self.coarse
        fine = normals @ self.fine
        coupling = coarse @ np.ascontiguousarray((coarse @ self.core).T)
        own = (fine @ fine.T).tocoo()
        coupling[own.row, own.col] += own.data
        return coupling
