"""Whether the outcome clearly rises, or clearly falls, with a column; and where a valley or a peak turns."""

import numpy as np

from svmscore.config.schema import Direction
from svmscore.core.arrays import Floats
from svmscore.features.bins import Bins
from svmscore.features.shapes import SIGNS
from svmscore.features.tallies import NumberTally

LEAST_EXPLAINED = 10  # as a chi-square; noise seldom reaches it
MOST_UNEXPLAINED = 0.1  # of the total, or else
SPARE_DEGREES = 3  # about what chance leaves: the number of bins, and these


def trend_of(tally: NumberTally, squares: float | None = None) -> Direction:
    """A number's trend, by isotonic regression over its tenths: up, down, or free if neither is clear.

    `squares` is the sum of the squared outcomes, needed unless they are 0 or 1.
    """
    total_rows = tally.running[-1]
    mean = tally.defaults.sum() / total_rows
    variance = (mean if squares is None else squares / total_rows) - mean**2
    if variance <= 1e-12 * mean**2:
        return "free"
    tenths = Bins.of_ranges(tally.tenths().tolist(), tally.summary.special, holds_low=False)
    ranges = len(tenths.edges or ()) + 1  # the special codes and the blank come after them
    rows, sums = tenths.count(tally)
    rows, sums = rows[:ranges], sums[:ranges]
    means = sums / rows
    total = rows @ (means - mean) ** 2 / variance
    rising = _misfit(means, rows) / variance
    falling = _misfit(-means, rows) / variance
    unexplained = min(rising, falling)
    if total - unexplained > LEAST_EXPLAINED and unexplained < max(MOST_UNEXPLAINED * total, len(rows) + SPARE_DEGREES):
        return "up" if rising < falling else "down"
    return "free"


def turning_point(rows: Floats, defaults: Floats, direction: Direction) -> int:
    """The bin at the bottom of the valley, or the top of the peak, that fits these default rates best."""
    filled = np.flatnonzero(rows > 0)
    rows = rows[filled]
    rates = SIGNS[direction] * defaults[filled] / rows

    def valley(start: int) -> Floats:
        falling = -rising_fit(-rates[:start], rows[:start])
        return np.append(falling, rising_fit(rates[start:], rows[start:]))

    best = min(map(valley, range(len(rows))), key=lambda fitted: rows @ (rates - fitted) ** 2)
    lowest = np.flatnonzero(best == best.min())
    return int(filled[lowest[len(lowest) // 2]])


def _misfit(means: Floats, rows: Floats) -> float:
    return float(rows @ (means - rising_fit(means, rows)) ** 2)


def rising_fit(means: Floats, rows: Floats) -> Floats:
    """The values that never fall and are nearest to `means`, by least squares weighted by `rows`."""
    from scipy.optimize import isotonic_regression

    return isotonic_regression(means, weights=rows).x
