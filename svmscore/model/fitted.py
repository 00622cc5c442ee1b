"""A fitted model: all that scoring, explaining, validating and exporting need."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices
from svmscore.columns.schema import Schema
from svmscore.columns.values import Column, Columns
from svmscore.config.combinations import APPROVAL_LIMITS
from svmscore.config.schema import dotted_settings
from svmscore.documents import Document
from svmscore.errors import InputError, quoted
from svmscore.features.bin_table import BinTable, ShapeBins
from svmscore.features.encoder import Encoder
from svmscore.features.ranks import Ranks
from svmscore.features.summary import Watched
from svmscore.formulas.blanks import stays_blank
from svmscore.formulas.evaluation import derived, evaluate
from svmscore.formulas.tree import Formula, Node, Rule, needed_for, sources_of
from svmscore.methods import MethodName, Traits, traits_of
from svmscore.model.assessed import Assessed
from svmscore.model.decision import Decision, Expansion, Polynomial
from svmscore.model.flags import Described, conditions_of
from svmscore.model.history import Provenance
from svmscore.model.lending import APPROVE, DECISIONS, DECLINE, SavedPolicy
from svmscore.model.reading import SavedReading
from svmscore.model.reasons import AS_GOOD, Effects, Explanation, citable, contributions
from svmscore.model.wording import TO_CHECK, Coded, SavedReason, not_stated
from svmscore.notices import Notice
from svmscore.record import Record
from svmscore.risk.calibration import Calibration
from svmscore.risk.groups import assign, describe_groups
from svmscore.risk.observed import Observed
from svmscore.risk.points import CardPoints, PointScale
from svmscore.risk.table import GroupTable, default_table, regression_table

SolverName = Literal["newton", "landmarks", "libsvm"]


FIRST_POINTS = {"base": 600, "odds": 50, "pdo": 20}  # these leave a model the id that it had before they could be set


SCORE_PARTS = 500


class StageOptimum(Record):
    """One of a shaped model's two problems. The gap is a proof at these penalties, with the constraints."""

    delta: float
    penalties: dict[str, float]
    objective: float
    dual_objective: float
    gap: float


class Optimum(Record):
    """What the solver reached. `certified` means that the gap is a proof, and within model.tol."""

    method: SolverName
    C: float | None
    delta: float | None
    objective: float
    dual_objective: float
    gap: float | None
    certified: bool
    support_vectors: int
    weight_norm: float | None
    functional_margin: float | None
    geometric_margin: float | None
    stages: list[StageOptimum] = []
    interaction: float | None = None  # on shapes, the one at which the directions were proved
    features: list[list[str]] | None = None  # on shapes, the columns that add up to each


class Baseline(Record):
    """The development figures that `validate` compares with. None of them is a training score."""

    auc: float | None
    auc_low: float | None
    auc_source: Literal["test", "out-of-fold", "recalibration"] | None
    group_rows: list[float]
    tables: list[BinTable]  # for each predictor
    design_effect: float = 1.0  # the counts here, over the independent borrowers that they were worth
    defaults: float | None = None  # behind the PDs, if those are not the training rows'
    scores: list[float] | None = None  # the middle of each of SCORE_PARTS equal parts of the rows
    group_pd_high: list[float] = []  # in place of the calibration's, where that took amounts for counts


class Fitted(Record):
    minor_outputs: ClassVar[tuple[str, ...]] = ()  # which SQL and PMML leave out

    settings: dict[str, JsonValue]  # provenance: shown to people, and never used to score
    method: MethodName
    reading: SavedReading
    thresholds: dict[str, float]  # for `validate`
    columns: Schema
    encoder: Encoder
    decision: Decision
    cuts: list[float]
    optimum: Optimum
    explanation: Explanation | None
    provenance: Provenance
    train: GroupTable
    test: GroupTable | None
    reason_codes: list[SavedReason] = []  # for each column, or none
    formulas: list[Formula] = []  # each after those that it uses
    sources: list[Watched] = []  # for each of columns.sources
    filters: list[Watched] = []  # for each of columns.filters
    ranks: dict[str, Ranks] = {}  # of the numbers among the predictors and the sources
    source_codes: dict[str, Coded] = {}  # the lender's wording for a source's blank
    allow: list[str] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        fits = self.decision.features == len(self.encoder.owners) and self.encoder.names == self.columns.names
        if not fits or self.cuts != sorted(self.cuts):
            raise ValueError("its features, coefficients and cuts do not fit together")
        if self.traits.has_shapes and not self._rises_with_every_shape():
            raise ValueError("its coefficients do not prove its directions")
        self._require_formulas_to_fit()
        return self

    def _rises_with_every_shape(self) -> bool:
        """For any borrower at all. Each shape has checked its own direction."""
        all_shapes = len(self.encoder.shapes) == len(self.encoder.columns) and min(self.encoder.scales) > 0
        return (
            all_shapes
            and isinstance(self.decision, Polynomial)
            and self.decision.least_slopes(*self.encoder.spans).min() >= 0
        )

    def _require_formulas_to_fit(self) -> None:
        is_category = {each.name: each.kind == "category" for each in self.columns.inputs}
        named_trees = [(each.name, each.tree, bool(each.levels)) for each in self.formulas]
        for name, tree, gives_levels in (*named_trees, *(("", rule.tree, False) for rule in self.rules)):
            if any(node.column and is_category.get(node.column) != (node.op != "column") for node in tree.walk()):
                raise ValueError("a formula reads a column that the model lacks")
            is_category[name] = gives_levels
        if set(self.encoder.names) - set(is_category) or len(self.sources) != len(self.columns.sources):
            raise ValueError("a derived column has no formula")
        rules = {each.column: each.blanks for each in self.encoder.shapes}
        for name in (each.name for each in self.formulas if each.name in rules):
            for source in sources_of(name, self.formulas):
                if rules.get(source) != "worst":
                    continue
                if rules[name] != "worst" or not stays_blank(name, source, self.formulas):
                    raise ValueError(f"a blank in {quoted(source)} is not its worst value in {quoted(name)}")

    @property
    def rules(self) -> list[Rule]:
        return []

    @property
    def trees(self) -> list[Node]:
        return [*(each.tree for each in self.formulas), *(each.tree for each in self.rules)]

    @cached_property
    def watched(self) -> list[Watched]:
        """The columns whose odd values are flagged: the predictors, and the sources."""
        return [*self.encoder.columns, *self.sources]

    @cached_property
    def guarded(self) -> list[Watched]:
        """The columns whose feed is checked: those too, and then the ones that chose the training rows."""
        names = [each.column for each in self.watched]
        return [*self.watched, *(each for each in self.filters if each.column not in names)]

    @property
    def holds_rows(self) -> bool:
        return isinstance(self.decision, Expansion)

    def recording(self, notices: Iterable[Notice]) -> Self:
        return self.model_copy(update={"provenance": self.provenance.recording(notices)})

    @cached_property
    def scored_inputs(self) -> list[str]:
        """The raw columns behind the score."""
        behind = needed_for(self.encoder.names, self.formulas)[1]
        return [name for name in self.columns.input_names if name in behind]

    @property
    def reasons(self) -> dict[str, SavedReason]:
        """By column, in the model's order."""
        return dict(zip(self.encoder.names, self.reason_codes, strict=False))

    @property
    def traits(self) -> Traits:
        return traits_of(self.method, bool(self.encoder.shapes))

    @property
    def card(self) -> CardPoints | None:
        return None

    @cached_property
    def code_texts(self) -> dict[str, str]:
        """The wording of each reason code, in the order that breaks ties."""
        texts = {rule.code: rule.text for rule in self.rules}
        for reason in self.reason_codes:
            texts |= {code: text or texts.get(code, "") for code, text in reason.texts.items()}
        if texts and self.decides:
            texts = texts | {each.code: each.text for each in (*self.blank_codes, TO_CHECK) if each.code not in texts}
        return texts

    @property
    def decides(self) -> SavedPolicy | None:
        return None

    @cached_property
    def blank_codes(self) -> list[Coded]:
        """For each watched column."""
        own = {name: Coded(code=each.blank_code, text=each.blank_text) for name, each in self.reasons.items()}
        own |= self.source_codes
        return [own.get(each.column) or not_stated(each.column) for each in self.watched]

    @property
    def effects(self) -> Effects:
        return Effects.of(self.encoder, self.decision, self.explanation)

    @cached_property
    def id(self) -> str:
        """A short hash of what decides the outputs, so the same model has the same id from any spelling of its data."""
        deciding = self.model_dump(include={"encoder", "decision", "cuts", "calibration"})
        lending = self.model_dump(include={"reason_codes", "grades", "policy", "points"})
        deciding |= {key: value for key, value in lending.items() if value and value != FIRST_POINTS}
        if cells := self.reading.of_cells(self.columns.input_names):
            deciding["reading"] = cells
        if self.formulas:
            deciding["formulas"] = [each.model_dump(exclude={"text"}) for each in self.formulas]
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def parts(self) -> dict[str, object]:
        """Its fields alone, from which to make another: a copy would keep what was worked out from the old ones."""
        return {name: getattr(self, name) for name in type(self).model_fields}

    def with_id(self, model_id: str) -> Self:
        """A saved model keeps its id, even if a later release would hash it otherwise."""
        self.__dict__["id"] = model_id
        return self

    @cached_property
    def trained_with(self) -> Document:
        """The settings by dotted key."""
        return dotted_settings(self.settings)

    @property
    def kernel(self) -> str:
        return str(self.trained_with.get("model.kernel"))

    def scores(self, columns: Columns) -> Floats:
        """Not finite for a value so large that the arithmetic overflows."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.decision.scores(self.encoder.transform(columns))

    def assess(self, raw: Columns) -> Assessed:
        columns = derived(self.formulas, raw)
        scores = self.scores(columns)
        return Assessed(columns, scores, conditions_of(self.watched, columns), self._truths(columns, len(scores)))

    def _truths(self, columns: Columns, count: int) -> Floats:
        return np.array([evaluate(rule.tree, columns, count) for rule in self.rules]).reshape(len(self.rules), count)

    def changes(self, columns: Columns, name: str, values: Column) -> dict[str, Column]:
        """One column at other values, and each column that is derived from it."""
        changed = {name: values}
        for formula in self.formulas:
            if changed.keys() & formula.tree.columns:
                changed[formula.name] = derived([formula], {**columns, **changed})[formula.name]
        return changed

    def reassess(self, rows: Assessed, x: Floats, name: str, values: Column) -> Assessed:
        """The same rows, whose features are `x`, with other values in one column."""
        changed = self.changes(rows.columns, name, values)
        columns = {**rows.columns, **changed}
        scores = self.decision.moved(x, rows.scores, *self.encoder.terms_for(changed, len(rows)))
        conditions = {key: mask for key, mask in rows.conditions.items() if key[0] not in changed}
        conditions |= conditions_of([each for each in self.watched if each.column in changed], changed)
        return Assessed(columns, scores, conditions, self._truths(columns, len(rows)))

    def polynomial(self, wanted_for: str) -> Polynomial:
        if not isinstance(self.decision, Polynomial):
            raise InputError(
                f"{wanted_for} needs a model that is one formula, and this one has the {self.decision.kernel.name} "
                "kernel.\nTrain with model.kernel: quadratic, linear, or poly of degree 2."
            )
        return self.decision

    def explained(self, wanted_for: str) -> Explanation:
        self.polynomial(wanted_for)
        assert self.explanation
        return self.explanation

    @property
    def thresholds_in_score(self) -> list[float]:
        """Where an output jumps."""
        return self.cuts

    @property
    def bends_in_score(self) -> list[float]:
        return []

    @property
    def reference_score(self) -> float:
        return float(self.decision.scores(np.array(self.explained("explain").reference)[:, None])[0])

    def contributions(self, columns: Columns) -> Floats:
        reference = np.array(self.explained("giving reasons").reference)
        return contributions(
            self.encoder, self.polynomial("giving reasons"), reference, self.encoder.transform(columns)
        )

    def reason_parts(self, rows: Assessed) -> Floats:
        """The contributions that can be reasons. Where a decline has none, each column's shortfall from its best."""
        x = self.encoder.transform(rows.columns)
        reference = np.array(self.explained("giving reasons").reference)
        by_column = contributions(self.encoder, self.polynomial("giving reasons"), reference, x)
        parts = citable(self.encoder, by_column, x, rows.columns)
        if self.decides and (unexplained := (rows.scores > self.decides.approve_to) & (parts.max(axis=0) <= 0)).any():
            shortfalls = citable(self.encoder, by_column + np.array(self.lifts)[:, None], x, rows.columns)
            parts[:, unexplained] = shortfalls[:, unexplained]
        return parts

    @cached_property
    def lifts(self) -> list[float]:
        """What each column's best value takes off the reference borrower's score. The first of equals is cited."""
        return [
            -self.effects.least(position) - AS_GOOD * (position + 1) for position in range(len(self.encoder.columns))
        ]

    @abstractmethod
    def outputs(self, rows: Assessed) -> dict[str, np.ndarray]:
        """The scored rows' columns."""

    @abstractmethod
    def describe_outputs(
        self, score: ex.Ref, conditions: Described, truths: list[ex.Ref]
    ) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
        """The stages after the score, and the same columns."""

    @abstractmethod
    def table(self, seen: Observed, rows: Floats | None = None) -> GroupTable: ...


class RiskModel(Fitted):
    minor_outputs: ClassVar[tuple[str, ...]] = ("prediction", "group_pd")

    task: Literal["classification"] = "classification"
    mu: float
    sigma: float
    ordered: bool
    calibration: Calibration
    baseline: Baseline
    points: PointScale | CardPoints
    grades: list[str] = []  # a name for each group, under the pd rule
    policy: SavedPolicy | None = None
    decisions: dict[str, int] | None = None  # counts of the rows that this policy was last tried on
    bins: list[ShapeBins] = []  # for each shape

    @model_validator(mode="after")
    def _card_adds_up(self) -> Self:
        if card := self.card:
            shapes = self.encoder.shapes
            count = len(self.encoder.columns)
            heights = [each for shape in shapes for each in (*shape.heights, *shape.span, shape.blank_height)]
            formula = Polynomial(intercept=card.base_score, linear=[card.step] * count, quadratic=[], factors=[])
            same_formula = self.decision.model_dump() == formula.model_dump()
            unscaled = (self.encoder.centres, self.encoder.scales) == ([0] * count, [1] * count)
            if not (same_formula and unscaled and len(self.bins) == count) or any(each % 1 for each in heights):
                raise ValueError("its points do not add up to its score")
        return self

    @property
    def card(self) -> CardPoints | None:
        return self.points if isinstance(self.points, CardPoints) else None

    @property
    def decides(self) -> SavedPolicy | None:
        return self.policy

    @property
    def has_cut_off(self) -> bool:
        return any(self.trained_with.get(key) is not None for key in APPROVAL_LIMITS)

    @property
    def rules(self) -> list[Rule]:
        return self.policy.rules if self.policy else []

    def points_at(self, pd: float) -> float:
        return self.points.at_pd(pd, self.calibration)

    def decide(self, rows: Assessed) -> Indices:
        """Positions in DECISIONS. Without a policy, the scores under 0 are approved and the rest declined."""
        return self.policy.decisions(rows) if self.policy else np.where(rows.scores < 0, APPROVE, DECLINE)

    @property
    def thresholds_in_score(self) -> list[float]:
        return [*self.cuts, 0.0, *([self.policy.approve_to, self.policy.refer_to] if self.policy else [])]

    @property
    def bends_in_score(self) -> list[float]:
        return self.calibration.knots

    def group_name(self, group: int) -> str:
        """From 0."""
        return f"grade {self.grades[group]}" if self.grades else f"group {group + 1}"

    def outputs(self, rows: Assessed) -> dict[str, np.ndarray]:
        scores = rows.scores
        groups = assign(rows.scores, self.cuts)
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
        if self.policy:
            outputs["decision"] = DECISIONS[self.policy.decisions(rows)]
            if self.rules:
                outputs["rule"] = self.policy.fired(rows.truths)
        return outputs

    def describe_outputs(
        self, score: ex.Ref, conditions: Described, truths: list[ex.Ref]
    ) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
        pd = ex.Ref("pd")
        group = ex.Ref("risk_group")
        outputs: dict[str, ex.Expression] = {
            "score": score,
            "group": group,
            "prediction": ex.Case([(ex.Compare(score, ">=", 0), 1)], 0),
            "pd": pd,
            "group_pd": ex.Lookup(group, self.calibration.group_pd, 0.0),
            "points": self.points.describe(pd),
        }
        if self.grades:
            outputs["grade"] = ex.Lookup(group, self.grades, "")
        if self.policy:
            outputs["decision"] = self.policy.describe(score, conditions, truths, DECISIONS.tolist())
            if self.rules:
                outputs["rule"] = self.policy.describe_fired(truths)
        return [*self.calibration.describe(score), ("rated", {group.name: describe_groups(score, self.cuts)})], outputs

    def table(self, seen: Observed, rows: Floats | None = None) -> GroupTable:
        return default_table(self.cuts, seen, self.calibration, rows).graded(self.grades)


class RegressionModel(Fitted):
    task: Literal["regression"] = "regression"

    def outputs(self, rows: Assessed) -> dict[str, np.ndarray]:
        return {"score": rows.scores, "group": assign(rows.scores, self.cuts) + 1, "prediction": rows.scores}

    def describe_outputs(
        self, score: ex.Ref, conditions: Described, truths: list[ex.Ref]
    ) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
        return [], {"score": score, "group": describe_groups(score, self.cuts), "prediction": score}

    def table(self, seen: Observed, rows: Floats | None = None) -> GroupTable:
        return regression_table(self.cuts, seen, rows)


Model = RiskModel | RegressionModel
TaggedModel = Annotated[Model, Field(discriminator="task")]


def require_risk_model(model: Model, wanted_for: str) -> RiskModel:
    if not isinstance(model, RiskModel):
        raise InputError(
            f"{wanted_for} does not apply to task: regression, which has no PDs.\n"
            "`svmscore bucket DATA` gives MAE, RMSE and R2."
        )
    return model
