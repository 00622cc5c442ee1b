"""Stage 2's `Design`: the shapes' sum, and their products."""

import numpy as np

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.core.threads import on_threads
from svmscore.svm.designs import Precision, weighted_gram
from svmscore.svm.linear_systems import Inverse

CACHED_CELLS = 40_000  # a block of this size, and its product, stay in the processor's cache
BLOCKS_A_TASK = 16


class Products:
    """A `Design` whose terms are the products of pairs of factors, the shapes' total, and the intercept.

    theta is a coefficient for each pair j < k of the factors, then one for `total`, then the intercept.
    """

    def __init__(self, shapes: Floats, scales: Floats, total: Floats) -> None:
        """`shapes` is shapes x rows, and a factor is one shape times its scale. `total` has an entry for each row."""
        self._shapes = shapes
        self._scales = scales
        self._total = total
        self.pairs = np.triu_indices(len(shapes), 1)
        spans = list(blocks(len(total), CACHED_CELLS // len(shapes)))
        self._tasks = [spans[batch] for batch in blocks(len(spans), BLOCKS_A_TASK)]

    def upper(self, theta: Floats) -> Floats:
        """The coefficients of the unscaled shapes' products, as an upper triangular matrix, shapes x shapes."""
        upper = np.zeros((len(self._shapes),) * 2)
        upper[self.pairs] = theta[:-2]
        return upper * self._scales * self._scales[:, None]

    def scores(self, theta: Floats) -> Floats:
        upper = self.upper(theta)
        scores = np.empty(len(self._total))

        def fill(spans: list[slice]) -> None:
            for rows in spans:
                shapes = self._shapes[:, rows]
                scores[rows] = np.einsum("ij,ij->j", upper @ shapes, shapes) + theta[-2] * self._total[rows] + theta[-1]

        on_threads(fill, self._tasks)
        return scores

    def combine(self, multipliers: Floats) -> Floats:
        def summed(spans: list[slice]) -> Floats:
            return np.sum(
                [(self._shapes[:, rows] * multipliers[rows]) @ self._shapes[:, rows].T for rows in spans], axis=0
            )

        products = np.sum(on_threads(summed, self._tasks), axis=0) * self._scales * self._scales[:, None]
        return np.append(products[self.pairs], [self._total @ multipliers, multipliers.sum()])

    def free_columns(self) -> Floats:
        return np.array([self._total, np.ones(len(self._total))])

    def with_rare_rows(self, chances: Floats) -> Floats:
        return chances

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        def terms(block: slice) -> Floats:
            factors = (self._shapes.take(rows[block], axis=1) * self._scales[:, None]).astype(precision)
            products = [factors[j] * factors[j + 1 :] for j in range(len(factors))]
            return np.vstack([*products, self._total[rows[block]], np.ones(factors.shape[1])], dtype=precision)

        return Inverse.of(weighted_gram(terms, weights) + np.diag(diagonal))
