"""A file's rows, typed as in training and scored a batch at a time. Shared by bucket, validate and explain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.config.loading import override
from svmscore.config.schema import Data, Reading
from svmscore.errors import InputError, listed
from svmscore.model.feed import Conditions, all_blank, conditions_of
from svmscore.model.fitted import Model
from svmscore.notices import Notice
from svmscore.risk.table import Observed
from svmscore.tables.batch import BadRow, Batch, Source
from svmscore.tables.cells import as_text, for_column, level_name
from svmscore.tables.columns import find_column, require_column
from svmscore.tables.reader import open_source
from svmscore.tables.schema import ColumnType, Schema, Typed, Typist, unknown_labels_warning

_SCORING_KEYS = {f"data.{key}" for key in (*Reading.model_fields, "id", "target", "weight", "bad", "good")}


@dataclass(frozen=True)
class Scorer:
    """A model, and how the files to be scored were saved."""

    model: Model
    data: Data
    schema: Schema
    named: dict[str, str]  # the columns that --set names, with their keys; every file must have them

    @classmethod
    def of(cls, model: Model, changes: dict[str, Any]) -> "Scorer":
        for key in changes.keys() - _SCORING_KEYS:
            raise InputError(
                f"--set {key} can't change once a model is trained.\n"
                f"Here you can set {', '.join(sorted(_SCORING_KEYS))}."
            )
        trained, schema = model.settings.data, model.columns
        data = override(model.settings, changes).data
        named = _named_columns(data, changes)
        if "data.missing" in changes:  # added to the markers that training had, not put in their place
            names = [*schema.names, data.target or schema.target.name]
            data = data.model_copy(
                update={
                    "missing": {
                        name: for_column(trained.missing, name) + for_column(data.missing, name) for name in names
                    }
                }
            )
        update: dict[str, Any] = {}
        if "data.id" in changes:
            update["id"] = data.id
        if "data.target" in changes and data.target:
            update["target"] = schema.target.model_copy(update={"name": data.target})
        if "data.weight" in changes:
            update["weight"] = data.weight and ColumnType(name=data.weight, kind="number")
        if schema.labels and changes.keys() & {"data.bad", "data.good"}:
            bad, good = (
                list(map(level_name, getattr(data, key) or getattr(schema.labels, key))) for key in ("bad", "good")
            )
            if set(bad) & set(good):
                raise InputError(
                    f"{listed(set(bad) & set(good))} would be both bad and good.\nSet both data.bad and data.good."
                )
            update["labels"] = schema.labels.model_copy(update={"bad": bad, "good": good})
        return cls(model, data, schema.model_copy(update=update), named)

    @contextmanager
    def open(self, path: str) -> Iterator["ScoredFile"]:
        with open_source(path, self.data, self.schema.names) as source:
            yield ScoredFile(self, source)


def _named_columns(data: Data, changes: dict[str, Any]) -> dict[str, str]:
    named: dict[str, str] = {}
    for key in ("target", "weight", "missing", "not_missing"):
        value = getattr(data, key) if f"data.{key}" in changes else None
        names = [value] if isinstance(value, str) else value if isinstance(value, dict) else []
        named |= dict.fromkeys(names, f"data.{key}")
    return named


@dataclass(frozen=True)
class Scored:
    """A batch's good rows, and its bad ones."""

    batch: Batch
    numbers: Indices  # from 1, counting bad rows too
    typed: Typed
    scores: Floats
    conditions: Conditions
    bad: list[BadRow]

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.scores)) if self.typed.weights is None else self.typed.weights

    @property
    def outcomes(self) -> Floats:
        return np.full(len(self.scores), np.nan) if self.typed.outcomes is None else self.typed.outcomes


@dataclass
class OutcomeTally:
    """The rows with a known outcome, kept for the rates and the AUC, and what the others held."""

    parts: list[Observed] = field(default_factory=list)
    without: int = 0
    unknown_labels: Counter[str] = field(default_factory=Counter)
    unweighted: bool = False

    def add(self, scored: Scored, schema: Schema) -> None:
        if scored.typed.outcomes is not None:
            known = ~np.isnan(scored.outcomes)
            self.parts.append(Observed(scored.scores, scored.outcomes, scored.weights)[known & (scored.weights > 0)])
            self.without += int((~known).sum())
            self.unknown_labels.update(scored.typed.unknown_labels(schema))
            self.unweighted |= schema.weight is not None and scored.typed.weights is None

    def __add__(self, other: "OutcomeTally") -> "OutcomeTally":
        labels = self.unknown_labels + other.unknown_labels
        return OutcomeTally(
            self.parts + other.parts, self.without + other.without, labels, self.unweighted or other.unweighted
        )

    def notices(self, scorer: Scorer) -> Iterator[Notice]:
        if self.without:
            yield Notice(
                "no-outcome", f"{self.without:,} rows have no known outcome: they are scored, but are in no rate."
            )
        if self.unknown_labels:
            yield unknown_labels_warning(scorer.schema, self.unknown_labels)
        if self.unweighted:
            yield Notice("no-weights", "the data lacks the model's weight column, so each row counts once.")


class ScoredFile:
    def __init__(self, scorer: Scorer, source: Source, scoring_blank_rows: bool = False) -> None:
        self.scorer, self.source, self._scoring_blank_rows = scorer, source, scoring_blank_rows
        self._typist = Typist(scorer.schema, source, scorer.data)
        for name, key in scorer.named.items():
            self.column(name, key)

    @property
    def id_column(self) -> str | None:
        """One that the user named must be there; one that training found for itself need not be."""
        name = self.scorer.schema.id
        if name and self.scorer.data.id:
            return self.column(name, "data.id")
        return name and find_column(name, self.source.columns)

    def column(self, name: str, asked_by: str) -> str:
        return require_column(name, self.source.columns, self.source.name, asked_by)

    def batches(self, setting_aside: bool = False, advice: str = "") -> Iterator[Scored]:
        """A bad row is an error, unless such rows are being set aside."""
        done = 0
        for batch in self.source.batches:
            scored = self._score(batch, done)
            done += len(batch) + len(batch.malformed)
            if scored.bad and not setting_aside:
                raise self.source.error(replace(scored.bad[0], remedy=scored.bad[0].remedy + advice))
            yield scored

    def _score(self, batch: Batch, done: int) -> Scored:
        model, typed = self.scorer.model, self._typist.apply(batch)
        scores, conditions = model.scores(typed.columns), conditions_of(model.encoder, typed.columns)
        for rows, cause in (
            (
                all_blank(model.encoder, conditions, len(batch)) & (not self._scoring_blank_rows),
                "every column of the model is blank",
            ),
            (~np.isfinite(scores), "a value is too large to score"),
        ):
            for row in np.flatnonzero(rows).tolist():
                typed.bad.setdefault(row, BadRow(int(batch.lines[row]), cause, "Mend the row, or remove it."))
        malformed_before = np.searchsorted([each.line for each in batch.malformed], batch.lines)
        numbers = done + 1 + np.arange(len(batch)) + malformed_before
        if not typed.bad:
            return Scored(batch, numbers, typed, scores, conditions, batch.malformed)
        texts = _row_texts(batch, list(typed.bad), self.source.separator or ",")
        bad = [
            *batch.malformed,
            *(replace(each, text=text) for each, text in zip(typed.bad.values(), texts, strict=True)),
        ]
        good = np.setdiff1d(np.arange(len(batch)), list(typed.bad))
        typed, batch = typed[good], Batch(batch.cells.take(good), batch.lines[good])
        conditions = conditions_of(model.encoder, typed.columns)
        return Scored(batch, numbers[good], typed, scores[good], conditions, sorted(bad, key=lambda each: each.line))


def _row_texts(batch: Batch, rows: Sequence[int], separator: str) -> list[str]:
    columns = (as_text(column.combine_chunks()).to_pylist() for column in batch.cells.take(rows).columns)
    return [separator.join(cells) for cells in zip(*columns, strict=True)]
