"""Kernels that have no small feature map, and the Nystroem map that stands in for one."""

from typing import Literal

import numpy as np

from svmscore.core.arrays import Floats, blocks
from svmscore.core.records import Record

BLOCK_CELLS = 1_000_000


class Kernel(Record):
    """A kernel function K and its parameters, which mean what they do in libsvm."""

    name: Literal["poly", "rbf", "sigmoid"]
    gamma: float
    coef0: float
    degree: int

    @property
    def convex(self) -> bool:
        """Whether the kernel is positive semidefinite, so that a duality gap proves something."""
        return self.name == "rbf" or (self.name == "poly" and (self.coef0 >= 0 or self.degree == 1))

    def between(self, vectors: Floats, x: Floats) -> Floats:
        """K(vector, row) for every pair, as vectors x rows. `vectors` is features x vectors; `x`, features x rows."""
        values = (vectors.T * self.gamma) @ x
        if self.name == "rbf":
            values *= 2
            values -= self.gamma * (vectors**2).sum(axis=0)[:, None]
            values -= self.gamma * (x**2).sum(axis=0)
            return np.exp(values.clip(-700, 0, out=values), out=values)  # underflow is slow
        values += self.coef0
        return np.tanh(values, out=values) if self.name == "sigmoid" else values**self.degree

    def apply(self, vectors: Floats, coefficients: Floats, x: Floats) -> Floats:
        """coefficients @ K(vectors, x), worked out a block of rows at a time to save memory.

        `coefficients` has an entry for each vector, or is outputs x vectors; the result is then outputs x rows.
        """
        out = np.empty((*coefficients.shape[:-1], x.shape[1]))
        for rows in blocks(x.shape[1], max(64, BLOCK_CELLS // vectors.shape[1])):
            out[..., rows] = coefficients @ self.between(vectors, x[:, rows])
        return out


def nystroem(kernel: Kernel, x: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Draw up to `count` distinct rows as landmarks, and return (landmarks, projection).

    projection @ K(landmarks, x) gives new features whose inner products are close to the kernel. The landmarks are
    features x landmarks, and the projection is new features x landmarks.
    """
    distinct, position = np.unique(x, axis=1, return_inverse=True)
    mass = np.bincount(position.ravel(), weights)
    chosen = np.random.default_rng(0).choice(len(mass), min(count, len(mass)), replace=False, p=mass / mass.sum())
    landmarks = distinct[:, np.sort(chosen)]
    values, directions = np.linalg.eigh(kernel.between(landmarks, landmarks))
    kept = values > 1e-10 * values.max()
    return landmarks, (directions[:, kept] / np.sqrt(values[kept])).T
