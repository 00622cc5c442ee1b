"""Approving the lowest scores: as many as fit in a share, and never a part of a tie."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.risk.discrimination import Z_95

SLACK = 1e-12  # a share that is met exactly must not be missed by rounding


@dataclass(frozen=True)
class ApprovalCurve:
    """Who is approved as the cut-off rises through a book's distinct scores, lowest first.

    Step i approves every row up to and including scores[i]. Step -1 approves none.
    """

    scores: Floats
    steps: Indices  # for each row
    weights: Floats
    barred: float  # the weight of the book's other rows, which no step approves

    @classmethod
    def of(cls, scores: Floats, weights: Floats, barred: float = 0.0) -> "ApprovalCurve":
        """The curve of rows with these scores and weights."""
        distinct, steps = np.unique(scores, return_inverse=True)
        return cls(distinct, steps, weights, barred)

    def running(self, values: Floats | float) -> Floats:
        """The weighted sum of `values` over the rows approved at each step."""
        return np.cumsum(np.bincount(self.steps, self.weights * values, len(self.scores)))

    @cached_property
    def shares(self) -> Floats:
        """The share of the whole book, barred rows included, that each step approves."""
        rows = self.running(1.0)
        return rows / (rows[-1] + self.barred)

    def step_for(self, share: float) -> int:
        """The last step that approves no more than this share of the book."""
        return int(np.searchsorted(self.shares, share + SLACK, side="right")) - 1

    def approving(self, share: float) -> Mask:
        """Which rows are approved, if no more than this share of the book may be."""
        return self.steps <= self.step_for(share)


def equal_approval(first: Floats, second: Floats, weights: Floats, share: float) -> tuple[Mask, Mask]:
    """The rows that each of two scores approves, at as nearly the same share as ties allow.

    The side with fewer distinct values approves up to `share` first, and the other as many as fit in that.
    """
    curves = [ApprovalCurve.of(scores, weights) for scores in (first, second)]
    coarser = min(curves, key=lambda curve: len(curve.scores))
    reached = np.average(coarser.approving(share), weights=weights)
    return curves[0].approving(reached), curves[1].approving(reached)


def ratio_interval(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    """The 95% interval for the ratio of two shares, each given as (share, rows).

    It combines their Wilson intervals, after Donner and Zou.
    """
    top, top_rows = first
    bottom, bottom_rows = second
    top_low, top_high = _wilson(top, top_rows)
    low, high = _wilson(bottom, bottom_rows)
    product = top * bottom
    root_low = math.sqrt(max(product**2 - top_low * (2 * top - top_low) * high * (2 * bottom - high), 0))
    root_high = math.sqrt(max(product**2 - top_high * (2 * top - top_high) * low * (2 * bottom - low), 0))
    least = top_low * (2 * top - top_low) / (product + root_low) if top_low > 0 and product else 0.0
    return least, (product + root_high) / (low * (2 * bottom - low))


def _wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share that was seen in so many rows."""
    centre = share + Z_95**2 / (2 * rows)
    reach = Z_95 * math.sqrt(share * (1 - share) / rows + Z_95**2 / (4 * rows**2))
    return max((centre - reach) / (1 + Z_95**2 / rows), 0.0), min((centre + reach) / (1 + Z_95**2 / rows), 1.0)
