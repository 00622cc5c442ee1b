"""Stage 2's `Design`: the shapes' sum, and their products."""

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.svm.designs import Precision, weighted_gram
from svmscore.svm.inverse import Inverse


class Products:
    """theta is a coefficient for each pair j < k of the `factors`, then one for `total`, then the intercept."""

    def __init__(self, factors: Floats, total: Floats) -> None:
        self._factors, self._total, self.pairs = factors, total, np.triu_indices(len(factors), 1)

    def upper(self, theta: Floats) -> Floats:
        upper = np.zeros((len(self._factors),) * 2)
        upper[self.pairs] = theta[:-2]
        return upper

    def scores(self, theta: Floats) -> Floats:
        products = np.einsum("ij,ij->j", self.upper(theta) @ self._factors, self._factors)
        return products + theta[-2] * self._total + theta[-1]

    def combine(self, multipliers: Floats) -> Floats:
        products = (self._factors * multipliers) @ self._factors.T
        return np.append(products[self.pairs], [self._total @ multipliers, multipliers.sum()])

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        def terms(block: slice) -> Floats:
            factors = self._factors.take(rows[block], axis=1).astype(precision)
            products = [factors[j] * factors[j + 1 :] for j in range(len(factors))]
            return np.vstack([*products, self._total[rows[block]], np.ones(factors.shape[1])], dtype=precision)

        return Inverse.of(weighted_gram(terms, weights) + np.diag(diagonal))
