"""The score g as a function of the features: one polynomial, or a kernel expansion."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices, blocks
from svmscore.record import Record
from svmscore.svm.kernels import Kernel

BLOCK_ROWS = 4096


class Polynomial(Record):
    """g(x) = intercept + sum_i linear[i] x_i + sum_i sum_k quadratic[i][k] x_i x_(i+k)."""

    kind: Literal["polynomial"] = "polynomial"
    intercept: float
    linear: list[float]
    quadratic: list[list[float]]

    @classmethod
    def of(cls, intercept: float, linear: Floats, upper: Floats) -> "Polynomial":
        return cls(
            intercept=intercept, linear=linear.tolist(), quadratic=[row[i:].tolist() for i, row in enumerate(upper)]
        )

    @property
    def features(self) -> int:
        return len(self.linear)

    @cached_property
    def upper(self) -> Floats:
        upper = np.zeros((len(self.quadratic),) * 2)
        for i, row in enumerate(self.quadratic):
            upper[i, i:] = row
        return upper

    @cached_property
    def _paired(self) -> tuple[Indices, Floats]:
        """The features that are in any product, and `upper` among them."""
        used = np.flatnonzero(self.upper.any(axis=0) | self.upper.any(axis=1))
        return used, self.upper[np.ix_(used, used)]

    def scores(self, x: Floats) -> Floats:
        """Summed in a fixed order, without BLAS, so that a row's score does not depend on its neighbours."""
        scores = np.full(x.shape[1], self.intercept)
        linear = np.array(self.linear)
        used, upper = self._paired
        for rows in blocks(x.shape[1], BLOCK_ROWS):
            block = x[:, rows]
            slopes = np.repeat(linear[used, None], block.shape[1], axis=1)
            for j, column in enumerate(upper.T):
                slopes[: j + 1] += column[: j + 1, None] * block[used[j]]
            curved = dict(zip(used.tolist(), slopes, strict=True))
            for i, values in enumerate(block):
                scores[rows] += curved.get(i, linear[i]) * values
        return scores

    def moved(self, x: Floats, scores: Floats, terms: Indices, values: Floats) -> Floats:
        """The scores with these terms at other values: each one's change times the slope at the midpoint."""
        shifts = values - x[terms]
        coupling = self._coupling[terms]
        used = np.flatnonzero(coupling.any(axis=0))
        slopes = np.array(self.linear)[terms, None] + coupling[:, used] @ x[used] + coupling[:, terms] @ shifts / 2
        return scores + (shifts * slopes).sum(axis=0)

    @cached_property
    def _coupling(self) -> Floats:
        return np.pad(self.upper + self.upper.T, (0, self.features - len(self.upper)))

    def least_slopes(self, lows: Floats, highs: Floats) -> Floats:
        """For each feature, the least slope of g along it anywhere in this box."""
        used, upper = self._paired
        slopes = np.array(self.linear)
        slopes[used] += np.minimum((upper + upper.T) * lows[used], (upper + upper.T) * highs[used]).sum(axis=1)
        return slopes

    def describe(self, x: list[ex.Ref]) -> ex.Expression:
        terms: list[ex.Expression] = [self.intercept]
        for i, linear in enumerate(self.linear):
            row = self.quadratic[i] if i < len(self.quadratic) else []
            products = [ex.Product(each, x[j]) for j, each in enumerate(row, i) if each]
            terms.append(ex.Product(x[i], ex.Sum([linear, *products]) if products else linear))
        return ex.Sum(terms)

    def shapley(self, x: Floats, reference: Floats) -> Floats:
        """Each feature's exact share of g(x) - g(reference): its change times the slope at the midpoint."""
        used, upper = self._paired
        slopes = np.repeat(np.array(self.linear)[:, None], x.shape[1], axis=1)
        slopes[used] += (upper + upper.T) @ (x[used] + reference[used, None]) / 2
        return (x - reference[:, None]) * slopes

    def describe_shapley(self, x: list[ex.Ref], reference: Floats) -> list[ex.Expression]:
        used, upper = self._paired
        halves = dict(zip(used.tolist(), (upper + upper.T) / 2, strict=True))
        shares: list[ex.Expression] = []
        for i, linear in enumerate(self.linear):
            slope: ex.Expression = linear
            if i in halves:
                products = (ex.Product(each, x[j]) for j, each in zip(used, halves[i].tolist(), strict=True) if each)
                slope = ex.Sum([linear + float(halves[i] @ reference[used]), *products])
            shares.append(ex.Product(ex.rescaled(x[i], float(reference[i]), 1), slope))
        return shares


class Expansion(Record):
    """g(x) = intercept + sum_i coefficients[i] K(vectors[i], x), over support vectors or landmarks."""

    kind: Literal["expansion"] = "expansion"
    intercept: float
    kernel: Kernel
    coefficients: list[float]
    vectors: list[list[float]]

    @classmethod
    def of(cls, intercept: float, kernel: Kernel, coefficients: Floats, vectors: Floats) -> "Expansion":
        return cls(intercept=intercept, kernel=kernel, coefficients=coefficients.tolist(), vectors=vectors.T.tolist())

    @property
    def features(self) -> int:
        return len(self.vectors[0])

    @cached_property
    def _vectors(self) -> Floats:
        return np.array(self.vectors).T

    def scores(self, x: Floats) -> Floats:
        return self.kernel.apply(self._vectors, np.array(self.coefficients), x) + self.intercept

    def moved(self, x: Floats, scores: Floats, terms: Indices, values: Floats) -> Floats:
        changed = x.copy()
        changed[terms] = values
        return self.scores(changed)


Decision = Annotated[Polynomial | Expansion, Field(discriminator="kind")]
