"""Where a value stands among a column's training values, and which values could be real."""

from itertools import pairwise

import numpy as np

from svmscore.arrays import Floats, quantile_positions
from svmscore.record import Record

PERCENTILES = 100
FEW_VALUES = 30  # a column with no more, such as a term of 36 or 60 months, has no values between them
MOST_DECIMALS = 6


class Ranks(Record):
    values: list[float]  # rising: every training value if there are few, and otherwise the percentiles
    shares: list[float]  # the mid-rank of each
    only_these: bool

    @classmethod
    def of(cls, distinct: Floats, mass: Floats) -> "Ranks":
        chosen = np.arange(len(distinct))
        if len(distinct) > PERCENTILES:
            percentiles = quantile_positions(mass, np.arange(PERCENTILES) / PERCENTILES)
            # The rank jumps at a much-repeated value, so its neighbours are kept too.
            ties = np.flatnonzero(mass > mass.sum() / PERCENTILES)
            chosen = np.unique(np.concatenate([percentiles, ties - 1, ties + 1, chosen[-1:]]).clip(0, chosen[-1]))
        shares = (np.cumsum(mass) - mass / 2)[chosen] / mass.sum()
        return cls(values=distinct[chosen].tolist(), shares=shares.tolist(), only_these=len(distinct) <= FEW_VALUES)

    @property
    def mass(self) -> Floats:
        """The share of the rows that each value stands for. A mid-rank lies halfway through its own."""
        ends = [0.0]
        for share, following in pairwise([*self.shares, 1.0]):
            ends.append(min(max(2 * share - ends[-1], share), following))
        return np.diff(ends)

    def at(self, values: Floats | float) -> Floats:
        return np.interp(np.asarray(values), self.values, self.shares)

    def real(self, values: Floats) -> Floats:
        """The nearest values that could be real: within the range, and with no more decimals than training's."""
        known = np.array(self.values)
        if self.only_these:
            return known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
        decimals = next((each for each in range(MOST_DECIMALS + 1) if (known.round(each) == known).all()), None)
        return (values if decimals is None else values.round(decimals)).clip(known[0], known[-1])
