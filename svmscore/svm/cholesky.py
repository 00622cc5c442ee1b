"""Positive definite systems, by LAPACK."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from svmscore.core.arrays import Floats


def cholesky(matrix: Floats) -> Floats:
    """The lower factor. Where rounding has cost the matrix its definiteness, the diagonal grows until it is back."""
    diagonal = matrix.diagonal().copy()
    for jitter in 10.0 ** np.arange(-14, 2, 2):
        factor, failed = dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            return factor
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
    raise FloatingPointError("the Newton system is not finite")


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    return dpotrs(cholesky(matrix), right, lower=True)[0]


def invert_positive(matrix: Floats) -> Floats:
    lower = np.tril(dpotri(cholesky(matrix), lower=True, overwrite_c=True)[0])
    return lower + np.tril(lower, -1).T
