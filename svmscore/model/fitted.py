"""A fitted model, in five parts with one job each: inputs, score, rating, lending and history."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from svmscore.config.methods import Traits
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.core.records import Record
from svmscore.features.summary import BlankSummary, WatchedColumn
from svmscore.formulas.evaluation import derived, evaluate
from svmscore.formulas.tree import Formula, Node
from svmscore.model.assessed import Assessed
from svmscore.model.flags import OUTSIDE, conditions_of
from svmscore.model.history import History, RiskHistory
from svmscore.model.inputs import Inputs
from svmscore.model.lending import DECISIONS, DECLINE, Lending, offer_column
from svmscore.model.rating import Bands, Outputs, Rating
from svmscore.model.score import Score
from svmscore.model.score_function import Polynomial
from svmscore.model.segment import SegmentCondition, columns_read, rows_outside
from svmscore.model.wording import TO_CHECK, Coded, SavedReason, not_stated
from svmscore.reading.columns.values import Column, Columns
from svmscore.risk.points import CardPoints


class Model(Record):
    """A fitted model, which assesses rows and gives their outputs. A regression is one; see also `RiskModel`."""

    task: ClassVar[str] = "regression"
    minor_outputs: ClassVar[tuple[str, ...]] = ()  # which SQL and PMML leave out

    inputs: Inputs
    score: Score
    rating: Bands
    lending: Lending
    history: History

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.score.encoder.names != self.inputs.columns.names:
            raise ValueError("its features and columns do not fit together")
        blank_rules = {shape.column: shape.blanks for shape in self.score.encoder.shapes}
        self.inputs.require_formula_inputs(self.lending.tests, blank_rules)
        return self

    @cached_property
    def id(self) -> str:
        """A short hash of what decides the outputs, so the same model has the same id from any spelling of its data."""
        deciding = self.score.model_dump(include={"encoder", "decision"})
        deciding |= self.rating.model_dump() | self.lending.model_dump(exclude={"allow"})
        deciding["reading"] = self.inputs.reading.of_cells(self.inputs.columns.input_names)
        deciding["formulas"] = [formula.model_dump(exclude={"text"}) for formula in self.inputs.formulas]
        if self.lending.policy and self.segment:
            deciding["segment"] = [condition.tree.model_dump() for condition in self.segment]
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:12]

    def with_id(self, model_id: str) -> Self:
        """Set the id in place, so that a saved model keeps its id even if a later release would hash it otherwise."""
        self.__dict__["id"] = model_id
        return self

    def recording(self, notices: Iterable[Notice]) -> Self:
        """A copy, with the same id, whose history keeps the grave ones among these notices as doubts."""
        history = self.history.replaced(provenance=self.history.provenance.recording(notices))
        return self.replaced(history=history).with_id(self.id)

    @property
    def traits(self) -> Traits:
        return self.score.traits

    @property
    def card(self) -> CardPoints | None:
        return self.rating.card

    @property
    def trees(self) -> list[Node]:
        """Every formula in the model: its derived columns, its segment, its rules and its offers."""
        parts: list[Formula | SegmentCondition] = [*self.inputs.formulas, *self.segment]
        return [*(part.tree for part in parts), *self.lending.strategy.trees.values()]

    @cached_property
    def watched(self) -> list[WatchedColumn]:
        """The columns whose odd values are flagged: the predictors, and the sources."""
        return [*self.score.encoder.columns, *self.inputs.sources]

    @cached_property
    def segment(self) -> list[SegmentCondition]:
        """The conditions that say whom the model is for. A stored `allow` takes out a column's conditions."""
        return [condition for condition in self.inputs.segment if not condition.is_allowed(self.lending.allow)]

    def with_segment_columns(self) -> Self:
        """The same model, for which a row must have the segment's columns."""
        schema = self.inputs.columns
        read = set(columns_read(self.segment)) - set(schema.input_names)
        added = [column for column in schema.filters if column.name in read]
        unwatched = [BlankSummary(column=column.name, usual={"blank": 1.0}, dates=[]) for column in added]
        inputs = self.inputs.replaced(
            columns=schema.replaced(sources=[*schema.sources, *added]), sources=[*self.inputs.sources, *unwatched]
        )
        return self.replaced(inputs=inputs).with_id(self.id)

    @property
    def reasons(self) -> dict[str, SavedReason]:
        """The saved reason codes by column, in the model's order; empty if it has none."""
        return dict(zip(self.score.encoder.names, self.lending.reason_codes, strict=False))

    @cached_property
    def code_texts(self) -> dict[str, str]:
        """The wording of each reason code, in the order that breaks ties."""
        texts = {rule.code: rule.text for _, rule, _ in self.lending.knock_outs}
        for reason in self.lending.reason_codes:
            texts |= {code: text or texts.get(code, "") for code, text in reason.texts.items()}
        if texts and self.lending.policy:
            texts |= {coded.code: coded.text for coded in (*self.blank_codes, TO_CHECK) if coded.code not in texts}
        return texts

    @cached_property
    def blank_codes(self) -> list[Coded]:
        """For each watched column, the reason code that its blank gives."""
        worded = {name: Coded(code=reason.blank_code, text=reason.blank_text) for name, reason in self.reasons.items()}
        worded |= self.lending.source_codes
        return [worded.get(summary.column) or not_stated(summary.column) for summary in self.watched]

    @property
    def thresholds_in_score(self) -> list[float]:
        """The scores at which an output jumps: the cuts, the policy's limits, and those in rules and offers."""
        policy = self.lending.policy
        scores = [*self.rating.jumps_in_score, *([policy.approve_to, policy.refer_to] if policy else [])]
        for tree in self.trees:
            for output, limit in tree.output_limits():
                scores += self.rating.scores_at(output, limit)
        return scores

    def assess(self, raw: Columns) -> Assessed:
        """Work out the derived columns, scores, odd values and results of the rules, from some rows' raw columns."""
        columns = derived(self.inputs.formulas, raw)
        scores = self.score.of(columns)
        conditions = conditions_of(self.watched, columns, self.lending.limits)
        conditions |= rows_outside(self.segment, columns, len(scores))
        return Assessed(columns, scores, conditions, self._evaluated(self.lending.tests, columns, scores))

    def reassess(self, rows: Assessed, x: Floats, name: str, values: Column) -> Assessed:
        """Assess the same rows again with other values in one column. `x` is their features: features x rows."""
        changed = self.inputs.changes(rows.columns, name, values)
        columns = {**rows.columns, **changed}
        scores = self.score.decision.moved(x, rows.scores, *self.score.encoder.terms_for(changed, len(rows)))
        conditions = {key: mask for key, mask in rows.conditions.items() if key[0] not in changed and key[1] != OUTSIDE}
        conditions |= rows_outside(self.segment, columns, len(scores))
        watched = [summary for summary in self.watched if summary.column in changed]
        conditions |= conditions_of(watched, changed, self.lending.limits)
        return Assessed(columns, scores, conditions, self._evaluated(self.lending.tests, columns, scores))

    def _evaluated(self, trees: Sequence[Node], columns: Columns, scores: Floats) -> Floats:
        """The values of some formulas, which may use the model's outputs: formulas x rows."""
        if any(tree.uses_model for tree in trees):
            columns = {**columns, **self.rating.for_formulas(scores)}
        return np.array([evaluate(tree, columns, len(scores)) for tree in trees]).reshape(len(trees), len(scores))

    def offered(self, rows: Assessed) -> dict[str, Floats]:
        """What each row would be offered if it were approved."""
        offers = self.lending.offers
        values = self._evaluated([offer.tree for offer in offers], rows.columns, rows.scores)
        return dict(zip((offer.name for offer in offers), values, strict=True))

    def decide(self, rows: Assessed) -> Indices:
        """Each row's decision, as a position in DECISIONS."""
        return self.lending.decisions(rows)

    def outputs(self, rows: Assessed) -> Outputs:
        """The output columns of these rows, by name: the rating's, the decision and its rules, and the offers."""
        outputs = self.rating.outputs(rows.scores) | self.lending.outputs(rows)
        for offer, values in zip(self.lending.offers, self.offered(rows).values(), strict=True):
            outputs[offer.name] = offer_column(offer, values, outputs["decision"] == DECISIONS[DECLINE])
        return outputs


class RiskModel(Model):
    """A fitted classifier, whose scores have PDs and points, and which may have a policy."""

    task: ClassVar[str] = "classification"
    minor_outputs: ClassVar[tuple[str, ...]] = ("prediction", "group_pd")

    rating: Rating
    history: RiskHistory

    @model_validator(mode="after")
    def _card_adds_up(self) -> Self:
        if card := self.card:
            encoder = self.score.encoder
            count = len(encoder.columns)
            heights: list[float] = []
            for shape in encoder.shapes:
                heights += [*shape.heights, *shape.span, shape.blank_height]
            are_whole = not any(height % 1 for height in heights)
            formula = Polynomial(intercept=card.base_score, linear=[card.step] * count, quadratic=[], factors=[])
            same_formula = self.score.decision.model_dump() == formula.model_dump()
            unscaled = (encoder.centres, encoder.scales) == ([0] * count, [1] * count)
            if not (same_formula and unscaled and len(self.history.bins) == count and are_whole):
                raise ValueError("its points do not add up to its score")
        return self


def require_risk_model(model: Model, wanted_for: str) -> RiskModel:
    """The model, if it is a classifier. Otherwise it is an error, which names `wanted_for`."""
    if not isinstance(model, RiskModel):
        raise InputError(
            f"{wanted_for} does not apply to task: regression, which has no PDs.\n"
            "`svmscore bucket DATA` gives MAE, RMSE and R2."
        )
    return model
