"""A model, with what --set says about the files that it is to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from svmscore.columns.ids import borrower_numbers, repeated_ids_note
from svmscore.columns.schema import ColumnType, Schema, SchemaReader
from svmscore.columns.spelling import level_name
from svmscore.config.loading import build_settings, parse_assignments
from svmscore.config.schema import Data, Reading, Settings
from svmscore.documents import Document, dotted_values
from svmscore.errors import InputError, listed, quoted
from svmscore.features.summary import CategoryColumn
from svmscore.files.batch import Source
from svmscore.files.names import find_column, for_column, named
from svmscore.model.file import read_model
from svmscore.model.fitted import Model, RiskModel, require_risk_model
from svmscore.notices import Notice
from svmscore.risk.observed import Observed, odd_mean_weight

_SCORING_KEYS = {
    f"data.{key}" for key in (*Reading.model_fields, "id", "target", "weight", "weight_kind", "bad", "good", "where")
} - {"data.special"}


@dataclass(frozen=True)
class Scorer:
    """A model, and how the files to be scored were saved."""

    model: Model
    data: Data
    schema: Schema
    named: dict[str, str]  # the columns that --set names, with their keys; every file must have them
    given: Reading  # what --set itself says of the words in the files

    @classmethod
    def of(cls, model: Model, changes: Document) -> "Scorer":
        if settled := [key for key in changes if key not in _SCORING_KEYS]:
            raise InputError(
                f"--set {settled[0]} can't change once a model is trained.\n"
                f"Here you can set {', '.join(sorted(_SCORING_KEYS))}."
            )
        trained = model.reading
        schema = model.columns
        saved = dotted_values({"data": trained.model_dump()}) | {
            "data.weight": schema.weight.name if schema.weight else None
        }
        if "data.weight" in changes:  # another column may be of another kind
            saved["data.weight_kind"] = None
        data = build_settings({"task": model.task} | saved | changes).data
        required = _named_columns(changes)
        given = Reading.model_validate(
            {key: getattr(data, key) for key in ("missing", "recode") if f"data.{key}" in changes}
        )
        earlier = {name: words for name, words in trained.recode.items() if not find_column(name, list(given.recode))}
        recode = earlier | {name: (named(name, trained.recode) or {}) | words for name, words in given.recode.items()}
        data = data.model_copy(update={"recode": recode})
        if "data.missing" in changes:  # added to the markers that training had, not put in their place
            names = [*schema.input_names, data.target or schema.target.name, *filter(None, [data.weight])]
            data = data.model_copy(
                update={
                    "missing": {
                        name: for_column(trained.missing, name) + for_column(data.missing, name) for name in names
                    }
                }
            )
        data = schema.codebook.applied_to_data(data, schema.target.name)
        update: dict[str, object] = {}
        if "data.id" in changes:
            update["id"] = data.id
        if "data.target" in changes and data.target:
            _require_one_role(
                data.target, "data.target", {"a predictor": schema.input_names, "the weight": [data.weight]}
            )
            update["target"] = schema.target.model_copy(update={"name": data.target})
        if "data.weight" in changes:
            update["weight"] = data.weight and _weight_column(data.weight, schema, data.target or schema.target.name)
        if schema.labels and changes.keys() & {"data.bad", "data.good"}:
            bad, good = (
                list(map(level_name, getattr(data, key) or getattr(schema.labels, key))) for key in ("bad", "good")
            )
            if set(bad) & set(good):
                raise InputError(
                    f"{listed(set(bad) & set(good))} would be both bad and good.\nSet both data.bad and data.good."
                )
            update["labels"] = schema.labels.model_copy(update={"bad": bad, "good": good})
        return cls(model, data, schema.model_copy(update=update), required, given)

    @classmethod
    def from_file(cls, path: Path, assignments: list[str] | None, wanted_for: str) -> "Scorer":
        """For a command that needs PDs."""
        return cls.of(require_risk_model(read_model(path), wanted_for), parse_assignments(assignments or []))

    @property
    def risk_model(self) -> RiskModel:
        return require_risk_model(self.model, "this command")

    @property
    def settings(self) -> Settings:
        """How this file is read, with what training said of derived columns, special codes and categories."""
        trained = self.model.trained_with
        kept = {
            key: trained[f"data.{key}"] for key in ("derive", "special", "categorical") if trained.get(f"data.{key}")
        }
        return Settings(data=self.data.model_copy(update=kept))

    def reader(self, source: Source) -> SchemaReader:
        categories = [each for each in self.model.watched if isinstance(each, CategoryColumn)]
        return SchemaReader(
            self.schema, source, self.data, levels={each.column: {*each.levels, *each.rare} for each in categories}
        )

    def judged(self, rows: Observed, ids: pa.ChunkedArray | None, file: str) -> tuple[Observed, list[Notice]]:
        """The rows, knowing which of them share an id and what their weights are."""
        borrowers = None if ids is None else borrower_numbers(ids)
        kind = self.data.weight_kind
        notices = repeated_ids_note(borrowers, file)
        mean = None if kind else odd_mean_weight(rows.weights)
        if mean:
            message = f"the mean row weight is {mean:,.4g}, so tests and intervals take the weights for amounts."
            remedy = "If they are: --set data.weight_kind=relative ; if they are counts: --set data.weight_kind=count"
            notices.append(Notice("weight-scale", f"{message} {remedy}"))
        relative = (kind == "relative" or bool(mean)) and bool((rows.weights != 1).any())
        return replace(rows, borrowers=borrowers, relative=relative), notices


def _named_columns(changes: Document) -> dict[str, str]:
    columns: dict[str, str] = {}
    for key in (
        *(single := ("data.id", "data.target", "data.weight")),
        "data.missing",
        "data.not_missing",
        "data.recode",
    ):
        value = changes.get(key)
        names = value if isinstance(value, dict) else [value] if isinstance(value, str) and key in single else []
        columns |= dict.fromkeys(names, key)
    return columns


def _weight_column(name: str, schema: Schema, target: str) -> ColumnType:
    """A predictor that is a number may be the weight too."""
    by_kind = {
        kind: {each.name: each for each in schema.inputs if each.kind == kind} for kind in ("number", "category")
    }
    _require_one_role(
        name, "data.weight", {"the target": [target], "a category of the model": list(by_kind["category"])}
    )
    return named(name, by_kind["number"]) or ColumnType(name=name, kind="number")


def _require_one_role(name: str, key: str, roles: Mapping[str, Sequence[str | None]]) -> None:
    for role, columns in roles.items():
        if find_column(name, list(filter(None, columns))):
            raise InputError(f"column {quoted(name)} is {role}, so it can't also be {key}.\nName another column.")
