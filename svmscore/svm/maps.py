"""What a solver needs of a feature map phi. Matrices are features x rows."""

from typing import Protocol

from svmscore.core.arrays import Floats


class FeatureMap(Protocol):
    @property
    def terms(self) -> int:
        """The length of phi(x), and of w."""

    @property
    def implicit(self) -> bool:
        """Whether `scores` and `combine` cost far less than building phi."""

    @property
    def scales(self) -> Floats:
        """phi is these times the monomials."""

    def scores(self, x: Floats, w: Floats) -> Floats:
        """<w, phi(x)> for each row."""

    def combine(self, x: Floats, multipliers: Floats) -> Floats:
        """The sum over rows of multiplier * phi(x)."""

    def monomials(self, x: Floats, row_scale: Floats) -> Floats:
        """row_scale * (the unscaled terms of phi, then 1 for the intercept), in the precision of x."""

    def kernel(self, x: Floats) -> Floats:
        """<phi(x_i), phi(x_j)> for every pair of rows."""

    def squared_norms(self, x: Floats) -> Floats:
        """|phi(x)|^2 for each row."""
