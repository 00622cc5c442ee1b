"""Where a card may cut a number, and the best few of those places."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.features.summary import FEWEST_TO_LEARN

LEVELS = np.union1d(np.arange(1, 50) / 50, [0.005, 0.01, 0.99, 0.995])
MOST_SHIFT = 0.01  # of the rows, which rounding an edge may move; in a tail, a third of the tail
COMMON = 0.01  # a value with this share of the rows may have a bin to itself
FEW_COUNTS = 30
BEYOND_DOUBT = 16  # a chi-square; there are many runs of cells to try


def round_edges(values: Floats, rows: Floats) -> Floats:
    """The edges at which a card may cut a number, given its distinct `values`, rising, and the `rows` at each.

    They are round numbers near each fiftieth, and on either side of any common value. A count's are whole.
    """
    if len(values) <= FEW_COUNTS and not (values % 1).any():
        return values[1:]
    below = np.cumsum(rows)[:-1] / rows.sum()  # the share under each gap between two values
    if not len(below):
        return np.empty(0)
    common = np.flatnonzero(rows >= COMMON * rows.sum())
    gaps = np.unique(np.concatenate([np.searchsorted(below, LEVELS), common - 1, common]).clip(0, len(below) - 1))
    shift = np.minimum(MOST_SHIFT, np.minimum(below[gaps], 1 - below[gaps]) / 3)
    first = np.searchsorted(below, below[gaps] - shift)
    last = np.searchsorted(below, below[gaps] + shift, side="right") - 1
    edges = np.unique(roundest(values[first], values[last + 1], values[gaps + 1]))
    return edges[np.unique(np.searchsorted(values, edges), return_index=True)[1]]


def roundest(low: Floats, high: Floats, wanted: Floats) -> Floats:
    """For each range over `low` and up to `high`, the number in it with the fewest digits, by steps of 1 and 5.

    Where there are several, it is the nearest to `wanted`.
    """
    top = np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high)))) + 1
    steps = 10.0 ** (top - np.arange(14).repeat(2)[:, None]) * np.tile([1, 0.5], 14)[:, None]
    with np.errstate(all="ignore"):
        least = np.floor(low / steps + 1e-9) + 1
        most = np.floor(high / steps + 1e-9)
        found = np.clip(np.round(wanted / steps), least, most) * steps
    chosen = found[(least <= most).argmax(axis=0), np.arange(len(low))]
    tidy = np.array([float(f"{number:.14g}") for number in chosen]) + 0.0
    return np.where((low < tidy) & (tidy <= high), tidy, wanted)


@dataclass(frozen=True)
class BinLimits:
    """The limits on a column's bins on a card: how many, how small, and what each must gain."""

    most: int
    least_rows: float
    charge: float  # a bin must save this much squared error
    keeps_distinct: bool  # whether a smaller bin stays if its default rate is clearly its own


def best_runs(rows: Floats, defaults: Floats, weights: Floats, sums: Floats, limits: BinLimits) -> Indices:
    """Where runs of cells start, after the first, so that each run's mean fits its cells' heights best.

    `sums` are of the heights times `weights`. In this dynamic programme, [start, end] is cells start to end - 1.
    """
    size = _in_each_run(rows)
    weight = _in_each_run(weights)
    total = _in_each_run(sums)
    allowed = size >= limits.least_rows * (1 - 1e-12)
    if limits.keeps_distinct:
        allowed |= _is_distinct(size, _in_each_run(defaults), allowed)
    allowed &= weight > 0
    gains = np.where(allowed, total**2 / np.where(allowed, weight, 1), -np.inf) - limits.charge
    best = [gains[0]]
    previous = []
    for _ in range(min(limits.most, len(rows)) - 1):
        options = best[-1][:, None] + gains
        previous.append(options.argmax(axis=0))
        best.append(options.max(axis=0))
    starts = []
    end = len(rows)
    edge_count = int(np.argmax([gain_by_end[-1] for gain_by_end in best]))
    for choice in reversed(previous[:edge_count]):
        end = choice[end]
        starts.append(end)
    return np.array(starts[::-1], int)


def _is_distinct(size: Floats, defaults: Floats, is_large: Mask) -> Mask:
    """For each run, whether its rate differs beyond doubt from that of the nearest large run on either side."""
    ends = np.arange(len(size))
    before = np.where(is_large.any(axis=0), len(size) - 1 - is_large[::-1].argmax(axis=0), 0)
    after = np.where(is_large.any(axis=1), is_large.argmax(axis=1), ends[-1])
    distinct = size >= FEWEST_TO_LEARN
    for other_size, other_defaults in (
        (size[before, ends][:, None], defaults[before, ends][:, None]),
        (size[ends, after], defaults[ends, after]),
    ):
        with np.errstate(all="ignore"):
            pooled = (defaults + other_defaults) / (size + other_size)
            variance = pooled * (1 - pooled) * (1 / size + 1 / other_size)
            chi_square = (defaults / size - other_defaults / other_size) ** 2 / variance
        distinct &= (other_size == 0) | (chi_square > BEYOND_DOUBT)
    return distinct


def _in_each_run(cells: Floats) -> Floats:
    """The sum over every run of cells, starts x ends."""
    running = np.append(0, np.cumsum(cells))
    return np.triu(running - running[:, None])
