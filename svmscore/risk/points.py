"""A borrower's points, which are worked out from the PD or, on a card, added up from its lines."""

import math

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.risk.calibration import BEYOND_ANY_SCORE, Calibration, first_score


class PointScale(Record):
    """The scale from PD to points: `base` points at `odds` to 1 on repaying, and `pdo` more for each doubling."""

    base: float
    odds: float
    pdo: float

    def of(self, pd: Floats | float) -> Floats:
        """The points at each PD."""
        return self.base + self.pdo * np.log2((1 - pd) / pd / self.odds)

    def of_scores(self, scores: Floats, calibration: Calibration) -> Floats:
        """The points at each score."""
        return self.of(calibration.pd(scores))

    def at_pd(self, pd: float, calibration: Calibration) -> float:
        """The points, not rounded, of a borrower with this PD."""
        return float(self.of(pd))

    def highest_score_for(self, points: float, calibration: Calibration) -> float:
        """The highest score that has at least these points."""
        first = first_score(lambda scores: self.of_scores(scores, calibration) < points, calibration.knots)
        return math.nextafter(first, -math.inf)

    def cut_at(self, score: float) -> float:
        """A limit that lets through the same scores as this one. Only a card moves it."""
        return score

    def to_expression(self, pd: ex.Ref) -> ex.Expression:
        """The points as an expression for the exports."""
        slope = self.pdo / math.log(2)
        return ex.Sum([self.base - slope * math.log(self.odds), ex.Product(-slope, ex.Logit(pd))])


class CardPoints(PointScale):
    """A scorecard's points, which are whole numbers.

    The score falls by `step` for each point. `base_score` and `step` have so few binary digits that every score is
    exact.
    """

    base_points: int  # everyone's, before any column's
    base_score: float
    step: float

    @property
    def score_at_zero(self) -> float:
        return self.base_score + self.step * self.base_points

    @property
    def pd_slope(self) -> float:
        """The slope of the log-odds of default against the score, at training."""
        return math.log(2) / self.pdo / self.step

    def score_at(self, points: float) -> float:
        """The score of this total of points."""
        return self.score_at_zero - self.step * points

    def points_at(self, score: float) -> float:
        """The points, not rounded, at this score."""
        return (self.score_at_zero - score) / self.step

    def of_scores(self, scores: Floats, calibration: Calibration) -> Floats:
        return np.rint((self.score_at_zero - scores) / self.step).astype(np.int64)

    def at_pd(self, pd: float, calibration: Calibration) -> float:
        score = np.interp(math.log(pd / (1 - pd)), calibration.log_odds, calibration.knots)
        return float((self.score_at_zero - score) / self.step)

    def line(self, calibration: Calibration) -> PointScale:
        """The scale between points and PD under this calibration. Recalibration moves it."""
        base = self.at_pd(1 / (1 + self.odds), calibration)
        return PointScale(base=base, odds=self.odds, pdo=self.at_pd(1 / (1 + 2 * self.odds), calibration) - base)

    def least_points(self, score: float) -> int:
        """The lowest total of points whose score is no higher than this one."""
        nearest = round((self.score_at_zero - score) / self.step)
        return nearest if self.score_at(nearest) <= score else nearest + 1

    def highest_score_for(self, points: float, calibration: Calibration) -> float:
        return self.score_at(math.ceil(points))

    def cut_at(self, score: float) -> float:
        """A limit that lets through the same totals as this score, and lies halfway between two of them."""
        return score if abs(score) > BEYOND_ANY_SCORE / 2 else self.score_at(self.least_points(score) - 0.5)

    def to_expression(self, pd: ex.Ref) -> ex.Expression:
        return ex.Ref("points")
