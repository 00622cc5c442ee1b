"""The score g as a function of the features: one polynomial, or a kernel expansion.

Throughout, an array `x` is features x rows.
"""

from functools import cached_property, reduce
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.svm.kernels import Kernel

BLOCK_ROWS = 4096


class Polynomial(Record):
    """A score function of degree 2 at most.

    g(x) = intercept + sum_i linear[i] x_i + sum_j sum_k quadratic[j][k] f_j f_(j+k).

    Each factor f_j is the sum of the features that `factors[j]` lists. No feature is in two.
    """

    kind: Literal["polynomial"] = "polynomial"
    intercept: float
    linear: list[float]
    quadratic: list[list[float]]
    factors: list[list[int]]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        members = [feature for factor in self.factors for feature in factor]
        is_triangle = list(map(len, self.quadratic)) == list(range(len(self.factors), 0, -1))
        if not is_triangle or len(set(members) & set(range(self.features))) < len(members):
            raise ValueError("its products do not fit its features")
        return self

    @classmethod
    def of(
        cls, intercept: float, linear: Floats, products: Floats, factors: list[list[int]] | None = None
    ) -> "Polynomial":
        """Build one from arrays. `products` is factors x factors, and upper triangular.

        Unless `factors` are given, they are the first features.
        """
        quadratic = [row[j:].tolist() for j, row in enumerate(products)]
        factors = [[j] for j in range(len(products))] if factors is None else factors
        return cls(intercept=intercept, linear=linear.tolist(), quadratic=quadratic, factors=factors)

    @property
    def features(self) -> int:
        return len(self.linear)

    @cached_property
    def products(self) -> Floats:
        """The coefficients of the products: factors x factors, upper triangular."""
        products = np.zeros((len(self.factors),) * 2)
        for j, row in enumerate(self.quadratic):
            products[j, j:] = row
        return products

    @cached_property
    def _factor_of(self) -> Indices:
        """The factor that each feature is in; one past the last for a feature that is in none."""
        factor_of = np.full(self.features, len(self.factors))
        for j, members in enumerate(self.factors):
            factor_of[members] = j
        return factor_of

    @cached_property
    def _pulls(self) -> Floats:
        """How each factor's slope moves with each factor, and a last row of zeros: (factors + 1) x factors."""
        return np.vstack([self.products + self.products.T, np.zeros(len(self.factors))])

    @cached_property
    def coupling(self) -> Floats:
        """The second derivatives of g: features x features."""
        return np.pad(self._pulls, ((0, 0), (0, 1)))[np.ix_(self._factor_of, self._factor_of)]

    def _factors_at(self, x: Floats) -> Floats:
        """The factors' values: factors x rows, or just factors for a single point."""
        sums = [reduce(np.add, (x[feature] for feature in members)) for members in self.factors]
        return np.array(sums).reshape(len(sums), *x.shape[1:])

    def scores(self, x: Floats) -> Floats:
        """Each row's score. It is summed in a fixed order, without BLAS, so as not to depend on the other rows."""
        scores = np.full(x.shape[1], self.intercept)
        for rows in blocks(x.shape[1], BLOCK_ROWS):
            block = x[:, rows]
            factors = self._factors_at(block)
            slopes = np.zeros(factors.shape)
            for k, column in enumerate(self.products.T):
                slopes[: k + 1] += column[: k + 1, None] * factors[k]
            for values, linear, j in zip(block, self.linear, self._factor_of.tolist(), strict=True):
                scores[rows] += (linear + slopes[j] if j < len(slopes) else linear) * values
        return scores

    def moved(self, x: Floats, scores: Floats, terms: Indices, values: Floats) -> Floats:
        """The scores after some features, `terms`, take other `values`, which are terms x rows.

        Each adds its change times the slope at the midpoint.
        """
        shifts = values - x[terms]
        pulls = self._pulls[self._factor_of[terms]]
        slopes = np.array(self.linear)[terms, None] + self.coupling[np.ix_(terms, terms)] @ shifts / 2
        if pulls.any():
            slopes = slopes + pulls @ self._factors_at(x)
        return scores + (shifts * slopes).sum(axis=0)

    def least_slopes(self, lows: Floats, highs: Floats) -> Floats:
        """For each feature, the least slope of g along it anywhere in this box."""
        pulls = np.minimum(self._pulls * self._factors_at(lows), self._pulls * self._factors_at(highs)).sum(axis=1)
        return np.array(self.linear) + pulls[self._factor_of]

    def shapley(self, x: Floats, reference: Floats) -> Floats:
        """Each feature's exact share of g(x) - g(reference): features x rows.

        The share is the feature's change times the slope at the midpoint.
        """
        pulls = self._pulls @ (self._factors_at(x) + self._factors_at(reference)[:, None]) / 2
        return (x - reference[:, None]) * (np.array(self.linear)[:, None] + pulls[self._factor_of])

    def to_expression(self, x: list[ex.Ref]) -> list[ex.Stage]:
        """The same computation as `scores`, as data for the exports: the stages from the features to the score."""
        factors = self._factor_refs(x)
        terms: list[ex.Expression] = [self.intercept, *map(ex.Product, x, self.linear)]
        for j, row in enumerate(self.quadratic):
            products = [ex.Product(coefficient, factors[k]) for k, coefficient in enumerate(row, j) if coefficient]
            if products:
                terms.append(ex.Product(factors[j], ex.Sum(products)))
        sums: dict[str, ex.Expression] = {
            factor.name: ex.Sum([x[feature] for feature in members])
            for factor, members in zip(factors, self.factors, strict=True)
            if len(members) > 1
        }
        return [("factors", sums), ("scored", {"score": ex.Sum(terms)})]

    def _factor_refs(self, x: list[ex.Ref]) -> list[ex.Ref]:
        """The name of each factor's value in an export. A factor of one feature goes by that feature's."""
        return [
            x[members[0]] if len(members) == 1 else ex.Ref(f"factor{j}") for j, members in enumerate(self.factors, 1)
        ]

    def shapley_expression(self, x: list[ex.Ref], reference: Floats) -> list[ex.Expression]:
        """The same computation as `shapley`, as data for the exports."""
        factors = self._factor_refs(x)
        at_reference = self._pulls @ self._factors_at(reference) / 2
        shares: list[ex.Expression] = []
        for i, (linear, j) in enumerate(zip(self.linear, self._factor_of.tolist(), strict=True)):
            products = [ex.Product(pull / 2, factors[k]) for k, pull in enumerate(self._pulls[j].tolist()) if pull]
            slope = ex.Sum([linear + float(at_reference[j]), *products]) if products else linear
            shares.append(ex.Product(ex.rescaled(x[i], float(reference[i]), 1), slope))
        return shares


class Expansion(Record):
    """A score function that sums a kernel over support vectors or landmarks.

    g(x) = intercept + sum_i coefficients[i] K(vectors[i], x).
    """

    kind: Literal["expansion"] = "expansion"
    intercept: float
    kernel: Kernel
    coefficients: list[float]
    vectors: list[list[float]]

    @classmethod
    def of(cls, intercept: float, kernel: Kernel, coefficients: Floats, vectors: Floats) -> "Expansion":
        """Build one from arrays. `vectors` is features x vectors."""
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
        """The scores after some features, `terms`, take other `values`, which are terms x rows."""
        changed = x.copy()
        changed[terms] = values
        return self.scores(changed)


ScoreFunction = Annotated[Polynomial | Expansion, Field(discriminator="kind")]
