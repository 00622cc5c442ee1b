"""Array types, and statistics in which a row of weight 2 is that row written twice."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Indices = NDArray[Any]
Mask = NDArray[np.bool_]

RANK_STEPS = 500
MOST_RANKED_ROWS = 200_000  # enough to place that many quantiles


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` positions, `size` at a time."""
    return (slice(start, start + size) for start in range(0, count, size))


def mean_and_sd(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean and population standard deviation."""
    total = weights.sum()
    mean = (values * weights).sum() / total
    return float(mean), float(np.sqrt(((values - mean) ** 2 * weights).sum() / total))


def tally(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct values in rising order, and the weight on each."""
    if (weights == 1).all():  # a plain sort is several times faster than an argsort
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(float)
    distinct, position = np.unique(values, return_inverse=True)
    return distinct, np.bincount(position, weights, len(distinct))


def quantile_positions(mass: Floats, levels: Floats | float) -> Indices:
    """For each level, the first position at which the running share of `mass` reaches it."""
    return running_positions(np.cumsum(mass), levels)


def running_positions(running: Floats, levels: Floats | float) -> Indices:
    """The same as `quantile_positions`, for a caller that already has the running sum of the mass."""
    return np.minimum(np.searchsorted(running, np.asarray(levels) * running[-1]), len(running) - 1)


def quantiles(values: Floats, weights: Floats, levels: Floats | float) -> Floats:
    """The weighted quantile at each level from 0 to 1. Each is one of the values: none is interpolated."""
    distinct, mass = tally(values, weights)
    return distinct[quantile_positions(mass, levels)]


def mapped_by_rank(values: Floats, source: Floats, target: Floats, weights: Floats) -> Floats:
    """Values moved from one scale to another, so that each quantile of `source` lands on that of `target`.

    `source` and `target` measure the same rows. Beyond the source's range, the map runs on in a straight line.
    """
    sampled = slice(None, None, 1 + len(weights) // MOST_RANKED_ROWS)
    levels = np.linspace(0, 1, RANK_STEPS + 1)
    knots, knot_of_level = np.unique(quantiles(source[sampled], weights[sampled], levels), return_inverse=True)
    heights = np.bincount(knot_of_level, quantiles(target[sampled], weights[sampled], levels)) / np.bincount(
        knot_of_level
    )
    slope = np.ptp(heights) / np.ptp(knots) if len(knots) > 1 else 1.0
    return np.interp(values, knots, heights) + slope * (values - values.clip(knots[0], knots[-1]))


def shortest_decimal(low: float, high: float) -> float:
    """The number with the fewest digits that lies strictly between these two; `low` if there is none."""
    if low < 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        rounded = float(f"{middle:.{digits}e}")
        if low < rounded < high:
            return rounded
    return low
