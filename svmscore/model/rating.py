"""From the score to groups; and for a classifier, to PDs, points and grades."""

from typing import Self

import numpy as np
from pydantic import model_validator

from svmscore.core.arrays import Floats
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.formulas.tree import GRADE
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import Column, Levels
from svmscore.risk.calibration import Calibration
from svmscore.risk.groups import assign, groups_expression
from svmscore.risk.mean_curve import MeanCurve
from svmscore.risk.observed import Observed
from svmscore.risk.points import CardPoints, PointScale
from svmscore.risk.table import GroupTable, default_table, regression_table

Outputs = dict[str, np.ndarray]
OutputExpressions = tuple[list[ex.Stage], dict[str, ex.Expression]]  # the stages after the score, and the outputs


class Bands(Record):
    """A regression's rating: the cuts that divide scores into groups, and the outcome to expect at each score."""

    cuts: list[float]
    expected: MeanCurve | None = None  # a regression that was saved before format 6 has none

    @model_validator(mode="after")
    def _cuts_rise(self) -> Self:
        if self.cuts != sorted(self.cuts):
            raise ValueError("its cuts do not rise")
        return self

    @property
    def card(self) -> CardPoints | None:
        """The points of a scorecard, or None for any other model."""
        return None

    @property
    def jumps_in_score(self) -> list[float]:
        """The scores at which an output jumps."""
        return self.cuts

    @property
    def bends_in_score(self) -> list[float]:
        """The scores at which an output's curve bends."""
        return self.expected.knots if self.expected else []

    def outputs(self, scores: Floats) -> Outputs:
        """The output columns that follow from the scores alone, by name."""
        outputs = {"score": scores, "group": assign(scores, self.cuts) + 1, "prediction": scores}
        return outputs | {"expected": self.expected.of(scores)} if self.expected else outputs

    def for_formulas(self, scores: Floats) -> dict[str, Column]:
        """The outputs, as rules and offers name them."""
        outputs = self.outputs(np.where(np.isfinite(scores), scores, 0.0))  # such a row is rejected
        return {f"model.{name}": values.astype(float) for name, values in outputs.items() if name != "grade"}

    def scores_at(self, output: str, value: float) -> list[float]:
        """The scores at which a formula's comparison of this output with this value may change."""
        return [value] if output == "model.score" else []

    def to_expression(self, score: ex.Ref) -> OutputExpressions:
        """The same computation as `outputs`, as data for the exports."""
        outputs: dict[str, ex.Expression] = {
            "score": score,
            "group": groups_expression(score, self.cuts),
            "prediction": score,
        }
        if not self.expected:
            return [], outputs
        return [("rated", {"expected": self.expected.to_expression(score)})], outputs | {"expected": ex.Ref("expected")}

    def table(self, seen: Observed, rows: Floats | None = None) -> GroupTable:
        """The table of these rows by group. If some have no outcome, `rows` gives each group's full count."""
        return regression_table(self.cuts, seen, rows)


class Rating(Bands):
    """A classifier's rating, which turns a score into a group, a PD, points and perhaps a grade."""

    mu: float
    sigma: float
    ordered: bool
    calibration: Calibration
    points: PointScale | CardPoints
    grades: list[str]  # a name for each group, under the pd rule

    @property
    def card(self) -> CardPoints | None:
        return self.points if isinstance(self.points, CardPoints) else None

    @property
    def jumps_in_score(self) -> list[float]:
        return [*self.cuts, 0.0]

    @property
    def bends_in_score(self) -> list[float]:
        return self.calibration.knots

    def points_at(self, pd: float) -> float:
        return self.points.at_pd(pd, self.calibration)

    def group_name(self, group: int) -> str:
        """What to call a group, such as "group 3" or "grade B". `group` counts from 0."""
        return f"grade {self.grades[group]}" if self.grades else f"group {group + 1}"

    def outputs(self, scores: Floats) -> Outputs:
        groups = assign(scores, self.cuts)
        outputs = {
            "score": scores,
            "group": groups + 1,
            "prediction": (scores >= 0).astype(np.int64),
            "pd": self.calibration.pd(scores),
            "group_pd": np.array(self.calibration.group_pd)[groups],
        }
        outputs["points"] = (
            self.points.of_scores(scores, self.calibration) if self.card else self.points.of(outputs["pd"])
        )
        if self.grades:
            outputs["grade"] = np.array(self.grades, object)[groups]
        return outputs

    def for_formulas(self, scores: Floats) -> dict[str, Column]:
        grades = Levels(assign(scores, self.cuts), list(map(level_name, self.grades)))
        return super().for_formulas(scores) | {GRADE: grades}

    def scores_at(self, output: str, value: float) -> list[float]:
        if output == "model.pd":
            return [self.points.cut_at(self.calibration.first_score_above(value))]
        if output == "model.points":
            last_scores = [self.points.highest_score_for(points, self.calibration) for points in (value, value + 1)]
            return [self.points.cut_at(score) for score in last_scores]
        return super().scores_at(output, value)

    def to_expression(self, score: ex.Ref) -> OutputExpressions:
        pd = ex.Ref("pd")
        group = ex.Ref("risk_group")
        outputs: dict[str, ex.Expression] = {
            "score": score,
            "group": group,
            "prediction": ex.Case([(ex.Compare(score, ">=", 0), 1)], 0),
            "pd": pd,
            "group_pd": ex.Lookup(group, self.calibration.group_pd, 0.0),
            "points": self.points.to_expression(pd),
        }
        if self.grades:
            outputs["grade"] = ex.Lookup(group, self.grades, "")
        return [
            *self.calibration.to_expression(score),
            ("rated", {group.name: groups_expression(score, self.cuts)}),
        ], outputs

    def table(self, seen: Observed, rows: Floats | None = None) -> GroupTable:
        return default_table(self.cuts, seen, self.calibration, rows).graded(self.grades)
