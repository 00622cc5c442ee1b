"""The lender's own choices, which turn a score into a decision."""

import math

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Policy
from svmscore.files.names import require_column
from svmscore.model.assessed import Assessed
from svmscore.model.feed import Described
from svmscore.record import Record
from svmscore.risk.calibration import BEYOND_ANY_SCORE, Calibration
from svmscore.risk.points import PointScale

DECISIONS = np.array(["approve", "refer", "decline"])
APPROVE, REFER, DECLINE = range(3)
_UNSURE = ("blank", "unseen", "range")


class SavedPolicy(Record):
    """It acts on scores, so that every export decides alike. A PD limit is the last score within it."""

    approve_to: float
    refer_to: float
    required: list[str]

    @classmethod
    def of(cls, policy: Policy, calibration: Calibration, points: PointScale, names: list[str]) -> "SavedPolicy | None":
        def limit(pd: float | None, least_points: float | None, score: float | None = None) -> float | None:
            if pd is not None:
                score = math.nextafter(calibration.first_score_above(pd), -math.inf)
            if least_points is not None:
                score = points.last_score(least_points, calibration)
            return None if score is None else points.cut_at(score)

        approve_to = limit(policy.max_pd, policy.min_points, policy.max_score)
        refer_to = limit(policy.refer_pd, policy.refer_points)
        if approve_to is None:
            return None
        required = [require_column(name, names, "the model", "policy.required") for name in policy.required]
        refer_to = approve_to if refer_to is None else max(refer_to, approve_to)
        return cls(approve_to=approve_to, refer_to=refer_to, required=required)

    def decisions(self, rows: Assessed) -> Indices:
        """Positions in DECISIONS."""
        return np.maximum(self.by_score(rows.scores), self.at_best(rows))

    def by_score(self, scores: Floats) -> Indices:
        return np.searchsorted([self.approve_to, self.refer_to], scores)

    def at_best(self, rows: Assessed) -> Indices:
        """The decision that each row would get with the safest of scores."""
        decisions = np.full(len(rows), APPROVE)
        for (column, name), unsure in rows.conditions.items():
            if column in self.required and name in _UNSURE:
                decisions[unsure] = REFER
        return decisions

    def describe(self, score: ex.Ref, conditions: Described) -> ex.Expression:
        unsure = [
            (ex.holds(each), "refer")
            for (column, name), each in conditions.items()
            if column in self.required and name in _UNSURE
        ]
        beyond: list[tuple[ex.Condition, str]] = [(ex.Compare(score, ">", self.refer_to), "decline")]
        if self.refer_to > self.approve_to:
            beyond.append((ex.Compare(score, ">", self.approve_to), "refer"))
        return ex.Case([*beyond, *unsure], "approve")


OPEN_POLICY = SavedPolicy(approve_to=BEYOND_ANY_SCORE, refer_to=BEYOND_ANY_SCORE, required=[])


def decision_counts(decisions: Indices) -> dict[str, int]:
    return dict(zip(DECISIONS.tolist(), np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))
