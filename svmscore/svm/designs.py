"""What the constrained solver needs of a linear model: a matrix D with g = D theta, applied without being built."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.core.machine import MOST_THREADS, on_threads
from svmscore.svm.linear_systems import Inverse

GRAM_ROWS = 4096
SINGLE_PRECISION_FROM = 1000  # rows
Precision = type[np.floating]


class Design(Protocol):
    """The last unknown is the intercept."""

    def scores(self, theta: Floats) -> Floats: ...

    def combine(self, multipliers: Floats) -> Floats:
        """D' multipliers."""

    def free_columns(self) -> Floats:
        """Those of D for the last unknowns, which are not penalised."""

    def with_rare_rows(self, chances: Floats) -> Floats:
        """Each row's chance of being in a Hessian's sample, raised where few other rows could stand for it."""

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        """Of D' diag(weights) D over these rows, plus the diagonal; exact in at least `coupled` directions."""


def precision_for(rows: int) -> Precision:
    """A Hessian only steers the steps, so single precision serves where there are rows enough to save time."""
    return np.float32 if rows > SINGLE_PRECISION_FROM else np.float64


def weighted_gram(terms: Callable[[slice], Floats], weights: Floats) -> Floats:
    gram = np.zeros((len(terms(slice(0))),) * 2)

    def of_block(block: slice) -> Floats:
        scaled = terms(block)
        scaled *= np.sqrt(weights[block]).astype(scaled.dtype)
        return scaled @ scaled.T

    spans = list(blocks(len(weights), GRAM_ROWS))
    for few in blocks(len(spans), MOST_THREADS):
        for part in on_threads(of_block, spans[few]):
            gram += part
    return gram
