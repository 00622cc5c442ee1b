"""What the constrained solver needs of a linear model: a matrix D with g = D theta, applied without being built."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.core.threads import MOST_THREADS, on_threads
from svmscore.svm.linear_systems import Inverse

GRAM_ROWS = 4096
SINGLE_PRECISION_FROM = 1000  # rows
Precision = type[np.floating]


class Design(Protocol):
    """A matrix D, rows x unknowns, that gives the scores g = D theta. The last unknown is the intercept."""

    def scores(self, theta: Floats) -> Floats:
        """D theta: a score for each row."""

    def combine(self, multipliers: Floats) -> Floats:
        """D' multipliers: the sum of D's rows, each times its multiplier."""

    def free_columns(self) -> Floats:
        """The columns of D for the last unknowns, which are not penalised, as those unknowns x rows."""

    def with_rare_rows(self, chances: Floats) -> Floats:
        """Each row's chance of being in a Hessian's sample, raised where few other rows could stand for it."""

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        """The inverse of the Hessian D' diag(weights) D + diag(diagonal), taken over these rows of D.

        It is exact in at least `coupled` directions. `weights` has an entry for each of `rows`.
        """


def precision_for(rows: int) -> Precision:
    """The float type in which to build a Hessian from so many rows.

    A Hessian only steers the steps, so single precision serves where there are rows enough to save time.
    """
    return np.float32 if rows > SINGLE_PRECISION_FROM else np.float64


def weighted_gram(terms: Callable[[slice], Floats], weights: Floats) -> Floats:
    """T diag(weights) T', terms x terms, summed over blocks of rows in a fixed order.

    `terms` gives T for a block, as terms x rows. It must be a new array, as it is scaled in place.
    """
    gram = np.zeros((len(terms(slice(0))),) * 2)

    def of_block(block: slice) -> Floats:
        scaled = terms(block)
        scaled *= np.sqrt(weights[block]).astype(scaled.dtype)
        return scaled @ scaled.T

    spans = list(blocks(len(weights), GRAM_ROWS))
    for batch in blocks(len(spans), MOST_THREADS):
        for part in on_threads(of_block, spans[batch]):
            gram += part
    return gram
