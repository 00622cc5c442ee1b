"""The quadratic `FeatureMap`, applied without being built.

Matrices here are features x rows, so that a product of two features runs over contiguous memory.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, Indices, blocks

CACHED_CELLS = 24_000  # a block of this size, and its product, stay in the processor's cache


@dataclass(frozen=True)
class QuadraticMap:
    """A `FeatureMap` whose terms are the features, and the squares and products of the first `curved` of them.

    phi(x) = (linear * x_i; square * x_i^2 and cross * x_i x_j). Those three scales make one map serve the quadratic,
    linear and degree-2 polynomial models.
    """

    features: int
    curved: int
    linear: float = 1.0
    square: float = 1.0
    cross: float = 1.0

    @property
    def terms(self) -> int:
        return self.features + self.curved * (self.curved + 1) // 2

    @property
    def implicit(self) -> bool:
        return self.curved > 0

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.curved)

    @cached_property
    def scales(self) -> Floats:
        first, second = self._pairs
        second_order = np.where(first == second, self.square, self.cross)
        return np.concatenate([np.full(self.features, self.linear), second_order])

    @property
    def _block_rows(self) -> int:
        return max(512, CACHED_CELLS // max(self.curved, 1))

    def coefficients(self, w: Floats) -> tuple[Floats, Floats]:
        """The weights as a polynomial (v, U), with <w, phi(x)> = v.x + x'Ux. U is upper triangular, curved x curved."""
        scaled = w * self.scales
        upper = np.zeros((self.curved, self.curved))
        upper[self._pairs] = scaled[self.features :]
        return scaled[: self.features], upper

    def scores(self, x: Floats, w: Floats) -> Floats:
        linear, upper = self.coefficients(w)
        if not self.curved:
            return linear @ x
        scores = np.empty(x.shape[1])
        for rows in blocks(x.shape[1], self._block_rows):
            curved = x[: self.curved, rows]
            scores[rows] = np.einsum("ij,ij->j", upper @ curved, curved) + linear @ x[:, rows]
        return scores

    def combine(self, x: Floats, multipliers: Floats) -> Floats:
        if not self.curved:
            return self.linear * (x @ multipliers)
        first, second = np.zeros(self.features), np.zeros((self.curved, self.curved))
        for rows in blocks(x.shape[1], self._block_rows):
            curved = x[: self.curved, rows]
            second += (curved * multipliers[rows]) @ curved.T
            first += x[:, rows] @ multipliers[rows]
        return np.concatenate([first, second[self._pairs]]) * self.scales

    def monomials(self, x: Floats, row_scale: Floats) -> Floats:
        out = np.empty((self.terms + 1, x.shape[1]), x.dtype)
        np.multiply(x, row_scale, out=out[: self.features])
        start = self.features
        for feature in range(self.curved):
            end = start + self.curved - feature
            np.multiply(x[feature : self.curved], out[feature], out=out[start:end])
            start = end
        out[-1] = row_scale
        return out

    def kernel(self, x: Floats) -> Floats:
        curved = x[: self.curved]
        straight = x[self.curved :]
        products = curved.T @ curved
        gram = products * (self.cross**2 / 2)
        gram += self.linear**2
        gram *= products
        squares = curved * curved
        gram += (squares.T * (self.square**2 - self.cross**2 / 2)) @ squares
        if len(straight):
            gram += (straight.T * self.linear**2) @ straight
        return gram

    def squared_norms(self, x: Floats) -> Floats:
        norms = np.empty(x.shape[1])
        for rows in blocks(x.shape[1], self._block_rows):
            squares = x[:, rows] ** 2
            curved = squares[: self.curved]
            norms[rows] = (
                self.linear**2 * squares.sum(axis=0)
                + self.cross**2 / 2 * curved.sum(axis=0) ** 2
                + (self.square**2 - self.cross**2 / 2) * np.einsum("ij,ij->j", curved, curved)
            )
        return norms
