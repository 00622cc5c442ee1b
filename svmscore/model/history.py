"""Where a model came from, and what development found. Nothing here has a part in a score or a decision."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from svmscore.config.schema import Policy, dotted_settings
from svmscore.core.codes import CODES, Purpose
from svmscore.core.documents import Document
from svmscore.core.notices import Notice
from svmscore.core.records import Record
from svmscore.features.bin_table import BinTable, ShapeBins
from svmscore.risk.table import Count, GroupTable
from svmscore.risk.timing import Timing

SCORE_PARTS = 500

SolverName = Literal["newton", "landmarks", "libsvm"]


class StageOptimum(Record):
    """What the solver reached in one of the problems whose penalties are estimated.

    The gap is a proof at those penalties, with the constraints.
    """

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
    stages: list[StageOptimum]
    interaction: float | None  # on shapes, the one at which the directions were proved
    features: list[list[str]] | None  # on shapes, the columns that add up to each


class Baseline(Record):
    """The development figures that `validate` compares with. The AUC is held out."""

    auc: float | None
    auc_low: float | None
    auc_source: Literal["test", "out-of-fold", "recalibration"] | None
    group_rows: list[float]
    tables: list[BinTable]  # for each predictor
    design_effect: float  # the counts here, over the independent borrowers that they were worth
    scores: list[float] | None  # the middle of each of SCORE_PARTS equal parts of the rows; earlier models lack them
    contributions: dict[str, float] | None  # each column's mean; a kernel model has none either
    defaults: float | None = None  # behind the PDs, if those are not the training rows'
    group_pd_high: list[float] = []  # in place of the calibration's, where that took amounts for counts


class Doubt(Record):
    """A finding that is saved with the model: a warning, an accepted stop, or a note that would stop a policy."""

    code: str
    column: str | None
    finding: str
    remedy: str
    level: str


class InferredRows(Record):
    """The declined applicants whose outcomes were taken from an earlier model's PDs."""

    model_id: str
    rows: Count
    defaults: Count
    take_up: float  # the share with an outcome among those not declined, and so the weight of each inferred row

    @property
    def sentence(self) -> str:
        """What a report says of these rows."""
        sentence = (
            f"{self.rows:,.0f} training rows are applicants who were not approved. Their outcomes are inferred from "
            f"the PDs of model {self.model_id}, which add up to {self.defaults:,.1f} defaults. That is an assumption, "
            "not evidence."
        )
        if self.take_up < 1:
            sentence += (
                f" Of the other applicants {self.take_up:.1%} have an outcome, so each of these counts as that share "
                "of a row."
            )
        return sentence


class OutcomeFacts(Record):
    """What the file of outcomes behind the PDs said of itself."""

    definition: str | None  # of a default; files from earlier releases have none
    sha256: str | None
    as_of: list[str]  # the periods from which the loans were followed; none if from their opening
    timing: Timing | None


class Provenance(Record):
    """The data that a model was made from, what was left out of it, and the doubts that were raised."""

    sha256: str | None
    rows: Count  # with an outcome, in the training file
    defaults: Count | None
    left_out_rows: int
    left_out_columns: dict[str, str]
    filtered_rows: int = 0  # those of `left_out_rows` that data.where left out, or that as-of outcomes do not follow
    parent: str | None = None  # the id of the model that this one was recalibrated from
    recalibrated_on: str | None = None  # the SHA-256 of the file that its PDs were last refitted to
    recalibrated_where: str | None = None  # and which of its rows
    doubts: list[Doubt] = []
    window: int | None = None  # the periods over which the PDs' defaults were counted, where that is known
    outcomes: OutcomeFacts | None = None
    inferred: InferredRows | None = None

    @property
    def left_out_by_reason(self) -> dict[str, list[str]]:
        """The names of the columns that training left out, grouped by why."""
        names: dict[str, list[str]] = {}
        for name, why in self.left_out_columns.items():
            names.setdefault(why, []).append(name)
        return names

    @property
    def definition(self) -> str | None:
        """The definition of a default that the PDs are for, if it is known."""
        return self.outcomes.definition if self.outcomes else None

    @property
    def as_of(self) -> list[str]:
        """The periods from which the loans behind the PDs were followed, or none if from their opening."""
        return self.outcomes.as_of if self.outcomes else []

    @property
    def inferred_document(self) -> Document | None:
        return self.inferred.model_dump() if self.inferred else None

    def recording(self, notices: Iterable[Notice]) -> "Provenance":
        """A copy that keeps the grave ones among these notices as doubts.

        The notices must have been judged. A later doubt replaces an earlier one with the same code and column.
        """
        doubts = {(doubt.code, doubt.column): doubt for doubt in self.doubts}
        for notice in notices:
            is_accepted = notice.allowed and (notice.stopped_purposes or replace(notice, allowed=False).is_warning)
            if notice.is_warning or is_accepted or Purpose.SETTING_POLICY in notice.stopped_purposes:
                said = {"finding": notice.finding, "remedy": notice.remedy, "level": notice.level}
                doubts[notice.code, notice.column] = Doubt(code=notice.code, column=notice.column, **said)
        return self.model_copy(update={"doubts": list(doubts.values())})

    @property
    def reminders(self) -> list[Notice]:
        """The doubts that were more than notes, as remarks for whoever uses the model later."""
        reminders = []
        for doubt in self.doubts:
            if doubt.level != "note" and doubt.code in CODES:
                finding = f"when the model was made ({doubt.level}): {doubt.finding}"
                reminders.append(Notice(doubt.code, finding, doubt.column, degree="remark"))
        return reminders


class History(Record):
    """How a model was made: its settings, its solver's result, its data, and its train and test tables."""

    settings: dict[str, JsonValue]
    thresholds: dict[str, float]  # for `validate`
    optimum: Optimum
    provenance: Provenance
    train: GroupTable
    test: GroupTable | None

    @cached_property
    def trained_with(self) -> Document:
        """The settings by dotted key."""
        return dotted_settings(self.settings)

    @property
    def has_cut_off(self) -> bool:
        """Whether the settings give the policy a cut-off."""
        given = {key: self.trained_with.get(f"policy.{key}") for key in Policy.model_fields}
        return Policy.model_validate({key: value for key, value in given.items() if value is not None}).has_cut_off


class RiskHistory(History):
    """A classifier's history, which adds the baseline for `validate`, the bins and the counts of decisions."""

    baseline: Baseline
    bins: list[ShapeBins]  # for each shape
    decisions: dict[str, int] | None  # counts of the rows that this policy was last tried on
