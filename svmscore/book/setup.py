"""A model, with what --set says about the files that it is to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from svmscore.config.loading import build_settings, parse_assignments
from svmscore.config.schema import Data, Reading, Settings
from svmscore.core.documents import Document, dotted_values
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.features.summary import CategoryColumn
from svmscore.formulas.definitions import same_definition
from svmscore.model.file import read_model
from svmscore.model.fitted import Model, RiskModel, require_risk_model
from svmscore.model.inputs import TargetFormula
from svmscore.outcomes.matching import KnownOutcomes
from svmscore.reading.columns.ids import borrower_numbers, repeated_ids_note
from svmscore.reading.columns.schema import ColumnType, Schema, SchemaReader
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.files.batch import Source
from svmscore.reading.files.names import OTHER_COLUMNS, find_column, for_column, named
from svmscore.risk.observed import Observed, odd_mean_weight

_SCORING_KEYS = {
    f"data.{key}"
    for key in (*Reading.model_fields, *"id date target outcomes weight weight_kind bad good where".split())
} - {"data.special"}


@dataclass(frozen=True)
class ScoringSetup:
    """A model, and how the files to be scored were saved."""

    model: Model
    data: Data
    schema: Schema
    named: dict[str, str]  # the columns that --set names, with their keys; every file must have them
    given: Reading  # what --set itself says of the words in the files
    outcomes: KnownOutcomes | None

    @classmethod
    def of(cls, model: Model, changes: Document) -> "ScoringSetup":
        """Set a model up with what --set gave, by dotted key. A key that can't change after training is an error."""
        if settled := [key for key in changes if key not in _SCORING_KEYS]:
            raise InputError(
                f"--set {settled[0]} can't change once a model is trained.\n"
                f"Here you can set {', '.join(sorted(_SCORING_KEYS))}."
            )
        schema = model.inputs.columns
        saved = dotted_values({"data": model.inputs.reading.model_dump()})
        saved["data.weight"] = schema.weight.name if schema.weight else None
        if "data.weight" in changes:  # another column may be of another kind
            saved["data.weight_kind"] = None
        data = build_settings({"task": model.task} | saved | changes).data
        words = {key: getattr(data, key) for key in ("missing", "recode") if f"data.{key}" in changes}
        given = Reading.model_validate(words)
        data = _with_trained_words(data, given, model, changes)
        data = schema.codebook.applied_to_data(data, schema.target.name)
        schema = _changed_schema(schema, data, changes)
        outcomes = KnownOutcomes.of(schema, data) if data.outcomes else None
        named_columns = _named_columns(changes)
        if outcomes:  # the target is that file's column
            named_columns = {name: key for name, key in named_columns.items() if key != "data.target"}
        return cls(model, data, schema, named_columns, given, outcomes)

    @classmethod
    def from_file(cls, path: Path, assignments: list[str] | None, wanted_for: str) -> "ScoringSetup":
        """Load a model and set it up, for a command that needs PDs. A regression is an error."""
        return cls.of(require_risk_model(read_model(path), wanted_for), parse_assignments(assignments or []))

    @property
    def risk_model(self) -> RiskModel:
        return require_risk_model(self.model, "this command")

    @property
    def follows_live_loans(self) -> bool:
        """Whether the outcomes are as of a period. The rows are then loans that were on the book, not applicants."""
        return bool(self.outcomes and self.outcomes.file.as_of)

    @property
    def loan_date(self) -> str | None:
        """The column that was named as the loan's date, now or in training."""
        trained = self.model.history.trained_with
        name = self.data.date or trained.get("split.date") or trained.get("data.date")
        return str(name) if name else None

    @property
    def other_window(self) -> int | None:
        """The window of the joined outcomes, if it is not the one that the PDs are for."""
        trained = self.model.history.provenance.window
        given = self.outcomes.file.window if self.outcomes else None
        return given if trained is not None and given != trained else None

    @cached_property
    def other_definition(self) -> str | None:
        """The joined outcomes' definition of a default, if it is not the one that the PDs are for."""
        trained = self.model.history.provenance.definition
        given = self.outcomes.file.definition if self.outcomes else None
        return given if trained and given and not same_definition(trained, given) else None

    @property
    def target_formula(self) -> TargetFormula | None:
        """The formula for the model's target, unless the outcomes are to come from another column or file."""
        formula = self.model.inputs.target_formula
        is_wanted = formula and not self.outcomes and find_column(self.schema.target.name, [formula.name])
        return formula if is_wanted else None

    @property
    def settings(self) -> Settings:
        """How this file is read, with what training said of derived columns, special codes and categories."""
        trained = self.model.history.trained_with
        kept = {key: trained[f"data.{key}"] for key in ("derive", "categorical") if trained.get(f"data.{key}")}
        return Settings(data=self.data.model_copy(update=kept))

    def reader(self, source: Source) -> SchemaReader:
        """A reader that types this file's cells as training's were typed."""
        categories = [summary for summary in self.model.watched if isinstance(summary, CategoryColumn)]
        levels = {category.column: set(category.known_levels) for category in categories}
        return SchemaReader(self.schema, source, self.data, levels=levels)

    def judged(self, rows: Observed, ids: pa.ChunkedArray | None, file: str) -> tuple[Observed, list[Notice]]:
        """The rows, marked with which share an id and whether their weights are amounts; and notices of either."""
        borrowers = None if ids is None else borrower_numbers(ids)
        kind = self.data.weight_kind
        notices = repeated_ids_note(borrowers, file)
        mean = None if kind else odd_mean_weight(rows.weights)
        if mean:
            message = f"the mean row weight is {mean:,.4g}, so tests and intervals take the weights for amounts."
            remedy = "If they are: --set data.weight_kind=relative ; if they are counts: --set data.weight_kind=count"
            notices.append(Notice("weight-scale", message, remedy=remedy))
        relative = (kind == "relative" or bool(mean)) and bool((rows.weights != 1).any())
        return replace(rows, borrowers=borrowers, relative=relative), notices


def _with_trained_words(data: Data, given: Reading, model: Model, changes: Document) -> Data:
    """The `data` settings, with the missing and recoded words that are given now added to training's."""
    trained = model.inputs.reading
    recode = {name: words for name, words in trained.recode.items() if not find_column(name, list(given.recode))}
    for name, words in given.recode.items():
        recode[name] = (named(name, trained.recode) or {}) | words
    update: dict[str, object] = {"recode": recode}
    if "data.missing" in changes:
        names = [*model.inputs.columns.input_names, data.target or model.inputs.columns.target.name]
        if data.weight:
            names.append(data.weight)
        # A command may read columns that the model does not, such as a rival's score or an exposure.
        names += [name for markers in (trained.missing, data.missing) if isinstance(markers, dict) for name in markers]
        names.append(OTHER_COLUMNS)
        update["missing"] = {name: for_column(trained.missing, name) + for_column(data.missing, name) for name in names}
    return data.model_copy(update=update)


def _changed_schema(schema: Schema, data: Data, changes: Document) -> Schema:
    """The model's schema, with any id, target, weight or labels that --set gives."""
    update: dict[str, object] = {}
    if "data.id" in changes:
        update["id"] = data.id
    if "data.target" in changes and data.target:
        _require_one_role(data.target, "data.target", {"a predictor": schema.input_names, "the weight": [data.weight]})
        update["target"] = schema.target.model_copy(update={"name": data.target})
    if "data.weight" in changes:
        update["weight"] = data.weight and _weight_column(data.weight, schema, data.target or schema.target.name)
    if schema.labels and changes.keys() & {"data.bad", "data.good"}:
        bad = list(map(level_name, data.bad or schema.labels.bad))
        good = list(map(level_name, data.good or schema.labels.good))
        if both := set(bad) & set(good):
            raise InputError(f"{listed(both)} would be both bad and good.\nSet both data.bad and data.good.")
        update["labels"] = schema.labels.model_copy(update={"bad": bad, "good": good})
    return schema.model_copy(update=update)


def _named_columns(changes: Document) -> dict[str, str]:
    """The columns that --set names, each with the key that names it."""
    columns: dict[str, str] = {}
    for key in ("data.id", "data.date", "data.target", "data.weight"):
        name = changes.get(key)
        if isinstance(name, str):
            columns[name] = key
    for key in ("data.missing", "data.not_missing", "data.recode"):
        by_column = changes.get(key)
        if isinstance(by_column, dict):
            columns |= dict.fromkeys(by_column, key)
    return columns


def _weight_column(name: str, schema: Schema, target: str) -> ColumnType:
    """The type of the column that --set names as the weight. A predictor that is a number may be the weight too."""
    numbers = {column.name: column for column in schema.inputs if column.kind == "number"}
    categories = [column.name for column in schema.inputs if column.kind == "category"]
    _require_one_role(name, "data.weight", {"the target": [target], "a category of the model": categories})
    return named(name, numbers) or ColumnType(name=name, kind="number")


def _require_one_role(name: str, key: str, roles: Mapping[str, Sequence[str | None]]) -> None:
    for role, columns in roles.items():
        if find_column(name, list(filter(None, columns))):
            raise InputError(f"column {quoted(name)} is {role}, so it can't also be {key}.\nName another column.")
