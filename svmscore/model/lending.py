"""The lender's own choices, which turn a score into a decision."""

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Policy
from svmscore.features.summary import UNSURE
from svmscore.files.names import require_column
from svmscore.formulas.blanks import passes_blank
from svmscore.formulas.lowering import is_true, may_be_true
from svmscore.formulas.tree import FALSE, TRUE, UNKNOWN, Formula, Rule
from svmscore.model.assessed import Assessed
from svmscore.model.flags import Described
from svmscore.record import Extended
from svmscore.risk.calibration import BEYOND_ANY_SCORE, Calibration
from svmscore.risk.points import PointScale

DECISIONS = np.array(["approve", "refer", "decline"])
APPROVE, REFER, DECLINE = range(3)
_NOT_AS_REQUIRED = ("blank", "unseen", "range")


class SavedPolicy(Extended):
    """It acts on scores, so that every export decides alike. A PD limit is the last score within it."""

    later_fields: ClassVar[tuple[str, ...]] = ("rules",)

    approve_to: float
    refer_to: float
    required: list[str]
    rules: list[Rule] = []
    stated: list[str] = []  # columns whose blank is `worst`, but could get past a rule that fills it in

    @classmethod
    def of(
        cls, policy: Policy, calibration: Calibration, points: PointScale, names: list[str], rules: list[Rule]
    ) -> "SavedPolicy | None":
        def limit(pd: float | None, least_points: float | None, score: float | None = None) -> float | None:
            if pd is not None:
                score = math.nextafter(calibration.first_score_above(pd), -math.inf)
            if least_points is not None:
                score = points.last_score(least_points, calibration)
            return None if score is None else points.cut_at(score)

        approve_to = limit(policy.max_pd, policy.min_points, policy.max_score)
        refer_to = limit(policy.refer_pd, policy.refer_points)
        if approve_to is None:
            return OPEN_POLICY.model_copy(update={"rules": rules}) if rules else None
        required = [require_column(name, names, "the model", "policy.required") for name in policy.required]
        refer_to = approve_to if refer_to is None else max(refer_to, approve_to)
        return cls(approve_to=approve_to, refer_to=refer_to, required=required, rules=rules)

    def decisions(self, rows: Assessed) -> Indices:
        """Positions in DECISIONS."""
        return np.maximum(self.by_score(rows.scores), self.at_best(rows))

    def by_score(self, scores: Floats) -> Indices:
        return np.searchsorted([self.approve_to, self.refer_to], scores)

    def refers_on(self, column: str, condition: str) -> bool:
        if column in self.required and condition in _NOT_AS_REQUIRED:
            return True
        return condition == UNSURE or (condition == "blank" and column in self.stated)

    def at_best(self, rows: Assessed) -> Indices:
        """The decision that each row would get with the safest of scores."""
        decisions = np.full(len(rows), APPROVE)
        for (column, name), unsure in rows.conditions.items():
            if self.refers_on(column, name):
                decisions[unsure] = REFER
        for rule, truths in zip(self.rules, rows.truths, strict=True):
            decisions[(truths > FALSE) & (decisions == APPROVE)] = REFER
            if rule.then == "decline":
                decisions[truths == TRUE] = DECLINE
        return decisions

    def describe(
        self, score: ex.Ref, conditions: Described, truths: Sequence[ex.Ref], results: Sequence[ex.Expression]
    ) -> ex.Expression:
        """`results` stand for approve, refer and decline."""
        declines = [is_true(truth) for rule, truth in zip(self.rules, truths, strict=True) if rule.then == "decline"]
        declines.append(ex.Compare(score, ">", self.refer_to))
        refers = list(map(may_be_true, truths))
        if self.refer_to > self.approve_to:
            refers.append(ex.Compare(score, ">", self.approve_to))
        refers += [ex.holds(each) for key, each in conditions.items() if self.refers_on(*key)]
        branches = [*((each, results[DECLINE]) for each in declines), *((each, results[REFER]) for each in refers)]
        return ex.Case(branches, results[APPROVE])

    def fired(self, truths: Floats) -> np.ndarray:
        """For each row, such as K01;K02? where the second rule could not be decided."""
        texts = np.full(truths.shape[1], "", object)
        for rule, own in zip(self.rules, truths, strict=True):
            for truth, mark in ((TRUE, ""), (UNKNOWN, "?")):
                rows = np.flatnonzero(own == truth)
                texts[rows] += np.where(texts[rows] == "", rule.code + mark, f";{rule.code}{mark}").astype(object)
        return texts

    def describe_fired(self, truths: Sequence[ex.Ref]) -> ex.Expression:
        texts: list[tuple[ex.Condition, str]] = []
        for rule, truth in zip(self.rules, truths, strict=True):
            texts += [(is_true(truth), rule.code), (ex.Among(truth, [UNKNOWN]), f"{rule.code}?")]
        return ex.Joined(texts)


OPEN_POLICY = SavedPolicy(approve_to=BEYOND_ANY_SCORE, refer_to=BEYOND_ANY_SCORE, required=[])


def rule_weights(rules: Sequence[Rule]) -> list[float]:
    """What a rule that fires adds to its reason code: more than any column can, and more than any later rule."""
    return [1e20 * (len(rules) - position) for position in range(len(rules))]


def decision_counts(decisions: Indices) -> dict[str, int]:
    return dict(zip(DECISIONS.tolist(), np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))


def filled_by_rules(worst: Iterable[str], rules: Sequence[Rule], formulas: Sequence[Formula]) -> list[str]:
    """Of the columns whose blank must never help, those for which a rule has an answer of its own."""
    return [name for name in worst if not all(passes_blank(rule.tree, name, formulas) for rule in rules)]
