"""Ratios and differences of two numbers that would explain what a fitted model still misses."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.core.threads import on_threads

MOST_COLUMNS, MOST_SUGGESTED, SHORTLIST = 40, 6, 200
BINS = 12
EDGE_ROWS = 2000  # enough to place the bins
ALIKE_SPREAD = 3  # a difference is tried only between columns within this factor
PRIOR_CURVATURE = 10
CHANCE = 0.05  # for all the candidates together


@dataclass(frozen=True)
class Candidate:
    """A ratio or a difference of two columns."""

    first: str
    operator: Literal["/", "-"]
    second: str


@dataclass(frozen=True)
class Loss:
    """The squared hinge, at a model's scores."""

    signs: Floats
    costs: Floats
    weights: Floats

    def slopes_and_curvatures(self, scores: Floats) -> tuple[Floats, Floats]:
        """For each row, how fast its loss falls as its score rises, and the loss's second derivative."""
        shortfalls = np.maximum(1 - self.signs * scores, 0)
        return 2 * self.costs * shortfalls * self.signs, 2 * self.costs * (shortfalls > 0)


def suggested(numbers: Mapping[str, Floats], scores: Floats, loss: Loss) -> list[tuple[Candidate, float]]:
    """The ratios and differences that best explain what the scores miss, each with its gain, a chi-square.

    Once one is taken, the scores move by its step and the rest are judged anew.
    """
    from scipy.special import chdtri

    candidates = _candidates(numbers)
    binned = dict(zip(candidates, on_threads(lambda candidate: _bins(candidate, numbers), candidates), strict=True))
    least = chdtri(BINS, CHANCE / max(len(candidates), 1))
    found = list[tuple[Candidate, float]]()
    while binned and len(found) < MOST_SUGGESTED:
        slopes, curvatures = loss.slopes_and_curvatures(scores)
        if not curvatures.any():
            break
        dispersion = slopes**2 @ (1 / loss.weights) / curvatures.sum()
        steps = {}
        gains = {}
        for candidate, bins in binned.items():
            bins = bins.astype(np.intp)
            pull = np.bincount(bins, slopes, BINS + 1)
            steps[candidate] = pull / (np.bincount(bins, curvatures, BINS + 1) + PRIOR_CURVATURE)
            gains[candidate] = float(pull @ steps[candidate] / dispersion)
        best, *others = sorted(gains, key=lambda candidate: -gains[candidate])
        if gains[best] < least:
            break
        found.append((best, gains[best]))
        scores = scores + steps[best][binned[best]]
        binned = {candidate: binned[candidate] for candidate in others[:SHORTLIST]}
    return found


def _candidates(numbers: Mapping[str, Floats]) -> list[Candidate]:
    spreads = {name: np.diff(np.nanquantile(values, [0.1, 0.9]))[0] for name, values in numbers.items()}
    zeros = {name: np.mean(values == 0) for name, values in numbers.items()}
    candidates = []
    for first, second in itertools.combinations(numbers, 2):
        # The divisor is the one that is 0 less often.
        candidates.append(
            Candidate(first, "/", second) if zeros[second] <= zeros[first] else Candidate(second, "/", first)
        )
        if max(spreads[first], spreads[second]) <= ALIKE_SPREAD * min(spreads[first], spreads[second]):
            candidates.append(Candidate(first, "-", second))
    return candidates


def _bins(candidate: Candidate, numbers: Mapping[str, Floats]) -> Indices:
    """Each row's bin by the rank of the candidate's value. One more bin, the last, holds the blanks."""
    first, second = numbers[candidate.first], numbers[candidate.second]
    with np.errstate(all="ignore"):
        values = (first / second if candidate.operator == "/" else first - second).astype(np.float32)
    known = np.isfinite(values)
    stride = 1 + len(values) // EDGE_ROWS
    sample = np.sort(values[::stride][known[::stride]])
    bins = np.zeros(len(values), np.int8)
    for edge in sample[np.arange(1, BINS) * len(sample) // BINS] if len(sample) else ():
        bins += values >= edge
    bins[~known] = BINS
    return bins
