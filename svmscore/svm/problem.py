"""The one SVM problem behind classification and regression, and what solving it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from svmscore.core.arrays import Floats, Indices

GATHER_BELOW = 1 / 3  # of the rows; gathering more costs more than passing over them all


class FeatureMap(Protocol):
    """A map phi from a row's features to the terms that the SVM weighs. Every `x` is features x rows."""

    @property
    def terms(self) -> int:
        """The length of phi(x), and of w."""

    @property
    def implicit(self) -> bool:
        """Whether `scores` and `combine` cost far less than building phi."""

    @property
    def scales(self) -> Floats:
        """A factor for each term: phi is these times the monomials."""

    def scores(self, x: Floats, w: Floats) -> Floats:
        """<w, phi(x)> for each row."""

    def combine(self, x: Floats, multipliers: Floats) -> Floats:
        """The sum over rows of multiplier * phi(x), with an entry for each term."""

    def monomials(self, x: Floats, row_scale: Floats) -> Floats:
        """The unscaled terms of phi, then 1 for the intercept, all times `row_scale`.

        The result is (terms + 1) x rows, in the precision of x.
        """

    def kernel(self, x: Floats) -> Floats:
        """<phi(x_i), phi(x_j)> for every pair of rows, as rows x rows."""

    def squared_norms(self, x: Floats) -> Floats:
        """|phi(x)|^2 for each row."""


@dataclass(frozen=True)
class Problem:
    """An SVM to solve: the feature map, the rows, and each row's sign, margin and cost.

    Minimise |w|^2 / 2 + sum cost_i loss(z_i), where z_i = margin_i - sign_i g(x_i) is a row's violation. A classifier's
    margin is 1. A regression row is two rows, one for each wall of its tube.

    `x` is features x rows. The solver's unknown is theta = (w, b), of length terms + 1; b is not penalised.
    """

    map: FeatureMap
    x: Floats
    sign: Floats
    margin: Floats
    cost: Floats

    @classmethod
    def classification(cls, phi: FeatureMap, x: Floats, sign: Floats, cost: Floats) -> "Problem":
        """The problem of scoring each row at least 1 on the side of its sign, which is +1 or -1."""
        return cls(phi, x, sign, np.ones(len(sign)), cost)

    @classmethod
    def regression(cls, phi: FeatureMap, x: Floats, y: Floats, epsilon: float, cost: Floats) -> "Problem":
        """The problem of predicting `y` to within `epsilon`.

        Every row appears twice: the lower walls, then the upper.
        """
        sign = np.repeat([1.0, -1.0], len(y))
        return cls(phi, np.tile(x, 2), sign, sign * np.tile(y, 2) - epsilon, np.tile(cost, 2))

    def __len__(self) -> int:
        return len(self.sign)

    @cached_property
    def unit(self) -> float:
        """The scale of the violations: 1 for a classifier, the target's spread in regression."""
        walls = self.sign * self.margin
        return 1.0 if (self.margin == 1).all() else float(walls.std()) or 1.0

    def take(self, rows: Indices) -> "Problem":
        """The same problem on these rows alone."""
        return Problem(self.map, self.x.take(rows, axis=1), self.sign[rows], self.margin[rows], self.cost[rows])

    def scores(self, theta: Floats) -> Floats:
        """g(x) = <w, phi(x)> + b for each row."""
        return self.map.scores(self.x, theta[:-1]) + theta[-1]

    def violations(self, theta: Floats) -> Floats:
        """How far each row falls short of its margin; negative if it clears it."""
        return self.margin - self.sign * self.scores(theta)

    def adjoint(self, multipliers: Floats) -> Floats:
        """The sum of a_i sign_i (phi(x_i), 1), which at the optimum is (w, 0)."""
        rows = np.flatnonzero(multipliers != 0)
        if len(rows) < len(self) * GATHER_BELOW:
            x = self.x.take(rows, axis=1)
            signed = multipliers[rows] * self.sign[rows]
        else:
            x = self.x
            signed = multipliers * self.sign
        return np.append(self.map.combine(x, signed), signed.sum())

    def balanced(self, multipliers: Floats) -> Floats:
        """The multipliers with the heavier side scaled down until sum a_i sign_i = 0, as the dual requires."""
        total = multipliers.sum()
        excess = multipliers @ self.sign
        if excess == 0:
            return multipliers
        shrink = (total - abs(excess)) / (total + abs(excess))
        return multipliers * np.where(self.sign * excess > 0, max(shrink, 0.0), 1.0)


@dataclass(frozen=True)
class Certificate:
    """The proof of how good a solution is: the optimum lies between `dual` and `primal`."""

    primal: float
    dual: float

    @property
    def gap(self) -> float:
        """The duality gap, as a share of the primal objective."""
        return (self.primal - self.dual) / self.primal if self.primal > 0 else 0.0


@dataclass(frozen=True)
class Start:
    """A first iterate: theta, each row's multiplier as a share of its cost, and the band's width."""

    theta: Floats
    cost_share: Floats | float
    width: float


@dataclass
class Work:
    """The effort that a solver has spent so far. A visit is one row in one line search or Hessian update."""

    steps: int = 0
    rows_visited: int = 0


@dataclass(frozen=True)
class Round:
    """The state as a round ends. The counts run from the start of the solve, any cold start included."""

    round: int
    gap: float  # estimated from the iterate; the certificate is recomputed from scratch
    steps: int
    rows_visited: int


@dataclass(frozen=True)
class Solution:
    """A solved `Problem`: theta = (w, b), each row's multiplier, the proof, and the rounds that it took."""

    theta: Floats
    multipliers: Floats
    certificate: Certificate
    history: list[Round]
