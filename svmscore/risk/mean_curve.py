"""A regression's calibrated mean. The SVM's prediction is nearer the median, which understates a skewed loss."""

import numpy as np

from svmscore.core.arrays import Floats, quantiles
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.risk.observed import Observed

MOST_STRETCHES = 8
ROWS_A_STRETCH = 200
BANDS = 1000  # of the predictions; the curve is fitted to their means


class MeanCurve(Record):
    """The mean target at each prediction. It never falls, is straight between its knots, and level beyond them."""

    knots: list[float]
    heights: list[float]

    @classmethod
    def fitted(cls, rows: Observed) -> "MeanCurve":
        """Fit the curve by least squares, so that its mean over these rows is the target's."""
        from scipy.optimize import nnls

        stretches = min(max(len(rows.scores) // ROWS_A_STRETCH, 1), MOST_STRETCHES)
        knots = np.unique(quantiles(rows.scores, rows.weights, np.linspace(0.005, 0.995, stretches + 1)))
        edges = np.union1d(quantiles(rows.scores, rows.weights, np.arange(1, BANDS) / BANDS), knots)
        bands = np.searchsorted(edges, rows.scores)
        weights = np.bincount(bands, rows.weights)
        is_filled = weights > 0
        scores, targets = (
            np.bincount(bands, rows.weights * values)[is_filled] / weights[is_filled]
            for values in (rows.scores, rows.outcomes)
        )
        # The first term is 1. Each other one climbs from 0 to 1 over a stretch, so a positive weight is a rise.
        climbs = ((scores - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
        terms = np.vstack([np.ones(len(scores)), climbs])
        least = rows.outcomes.min()
        roots = np.sqrt(weights[is_filled] / weights.sum())
        rises = nnls((terms * roots).T, (targets - least) * roots)[0]
        heights = np.minimum(least + np.cumsum(rises), rows.outcomes.max())
        return cls(knots=knots.tolist(), heights=heights.tolist())

    def of(self, scores: Floats) -> Floats:
        """The mean target at each of these predictions."""
        return np.interp(scores, self.knots, self.heights)

    def to_expression(self, score: ex.Ref) -> ex.Expression:
        """`of` as an expression for the exports."""
        return ex.Interpolate(score, self.knots, self.heights)
