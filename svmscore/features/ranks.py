"""Where a value stands among a column's training values, and which values could be real."""

import math
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, quantile_positions
from svmscore.core.records import Record

PERCENTILES = 100
TAIL_POINTS = 0.001, 0.005, 0.995, 0.999
LEAST_TIE = 0.005  # of the rows, for a repeated value to be kept
FEW_VALUES = 30  # a column with no more, such as a term of 36 or 60 months, has no values between them
MOST_DECIMALS = 6
SAMPLE_SIZE = 10_000
MOST_STRETCH = 10


class Ranks(Record):
    """A number's distribution in training."""

    values: list[float]  # rising: every training value if there are few, and otherwise the percentiles and some more
    shares: list[float]  # the mid-rank of each
    ties: list[float]  # the share of the rows at exactly that value
    only_these: bool
    is_rough: bool = False  # they were estimated from the bins of an early model

    @classmethod
    def of(cls, distinct: Floats, mass: Floats) -> "Ranks":
        """Summarise a number from its distinct values, rising, and the weight on each."""
        chosen = np.arange(len(distinct))
        if len(distinct) > PERCENTILES:
            points = quantile_positions(mass, np.append(np.arange(PERCENTILES) / PERCENTILES, TAIL_POINTS))
            # Where nearly every row is 0, the percentiles would say nothing of the others.
            of_nonzero = quantile_positions(mass * (distinct != 0), np.arange(1, 10) / 10)
            # The rank jumps at a much-repeated value, so its neighbours are kept too.
            ties = np.flatnonzero(mass > LEAST_TIE * mass.sum())
            kept = [points, of_nonzero, ties - 1, ties, ties + 1, chosen[-1:]]
            chosen = np.unique(np.concatenate(kept).clip(0, chosen[-1]))
        return cls(
            values=distinct[chosen].tolist(),
            shares=((np.cumsum(mass) - mass / 2)[chosen] / mass.sum()).tolist(),
            ties=(mass[chosen] / mass.sum()).tolist(),
            only_these=len(distinct) <= FEW_VALUES,
        )

    def quantile(self, shares: Floats | float) -> Floats:
        """The value under which each of these shares of the training rows lies."""
        half_ties = np.array(self.ties) / 2
        starts_and_ends = np.column_stack([self.shares - half_ties, self.shares + half_ties]).ravel()
        return np.interp(shares, np.maximum.accumulate(starts_and_ends), np.repeat(self.values, 2))

    @cached_property
    def sample(self) -> Floats:
        """Rising values that are spread as training's were, so that training can be measured as a file is."""
        return self.quantile((np.arange(SAMPLE_SIZE) + 0.5) / SAMPLE_SIZE)

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest that a real value may be, both beyond the training range.

        A long tail may go on much further than a short one.
        """
        low, high = self.values[0], self.values[-1]
        fifth, median, ninety_fifth = self.quantile(np.array([0.05, 0.5, 0.95])).tolist()
        widest_gap = float(np.diff(self.values).max(initial=0)) if self.only_these else 0
        least = max((high - low) / 10, widest_gap)
        # A cap has no tail, but it may be raised.
        below = max(_reach(fifth - low, median - fifth), (median - low) / 2, least)
        above = max(_reach(high - ninety_fifth, ninety_fifth - median), (high - median) / 2, least)
        return low - below, high + above

    def at(self, values: Floats | float) -> Floats:
        """Each value's mid-rank in training, from 0 to 1."""
        return np.interp(np.asarray(values), self.values, self.shares)

    def real(self, values: Floats) -> Floats:
        """The nearest values that could be real: within the range, and with no more decimals than training's."""
        known = np.array(self.values)
        if self.only_these:
            return known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
        decimals = next((digits for digits in range(MOST_DECIMALS + 1) if (known.round(digits) == known).all()), None)
        return (values if decimals is None else values.round(decimals)).clip(known[0], known[-1])


def _reach(tail: float, body: float) -> float:
    """How far a value may lie past the extreme: the last twentieth's length, or more where that dwarfs the body."""
    stretch = math.sqrt(tail / body) if body > 0 else math.inf
    return tail * min(max(stretch, 1), MOST_STRETCH)
