"""The types that training gave the columns, applied unchanged to every later file."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from svmscore.config.schema import Reading
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.core.records import Record
from svmscore.reading.columns.cells import as_levels, missing_markers
from svmscore.reading.columns.codebook import Codebook
from svmscore.reading.columns.date_text import DateStyle
from svmscore.reading.columns.dates import DateReader
from svmscore.reading.columns.labels import Labels
from svmscore.reading.columns.numbers import NumberCells, Numbers, given_mark, likeliest_mark, number_cells
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.stray_words import MARK_REMEDY, MOST_WORDS, StrayWords
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.reading.files.batch import BadRow, Batch, Source
from svmscore.reading.files.mixed import MIXED, as_text, numeric_codes, stored_numbers
from svmscore.reading.files.names import find_column, require_columns

AMBIGUOUS_REMEDY = "Say which: --set data.decimal=, (a decimal comma) or --set data.decimal=. (a decimal point)"


LARGEST_WEIGHT = 1e15  # sums of their squares must stay finite, and no book is larger
ERROR_CELL = "which is an error in the workbook", "Mend its formula, or list it in data.missing."
NOT_A_DATE = (
    "which is not a date as the others are written",
    "Give the format, such as --set 'data.date_format=%d/%m/%Y'",
)


class ColumnType(Record):
    """How training read one column, so that later files are read in the same way."""

    name: str
    kind: Literal["number", "category", "date"]  # a date is only ever a formula's source
    decimal: str | None = None
    percent: bool = False
    date_spelling: str | None = None  # None if `data.date_format` gives it
    first_year: int = 1969  # of the hundred that two digits stand for
    real_dates: tuple[float, float] | None = None  # a date outside this range is a placeholder
    derived: bool = False
    labels: dict[str, str] = {}  # by code, where a statistics package had them

    def date_style(self, given_format: str | None) -> DateStyle:
        """How to read this column's dates. A `given_format` takes the place of the spelling that training found."""
        return DateStyle(given_format or self.date_spelling, bool(given_format), self.first_year, self.real_dates)

    @property
    def labelled_numbers(self) -> dict[str, float]:
        """The code behind each label that is a word."""
        words = {label: code for code, label in self.labels.items() if not numeric_codes([label])}
        return {label: float(code) for label, code in words.items() if numeric_codes([code])}


class Schema(Record):
    """The columns that a model was trained on, each with its role and type."""

    separator: str | None
    predictors: list[ColumnType]
    target: ColumnType
    labels: Labels | None  # None in regression
    weight: ColumnType | None
    id: str | None
    sources: list[ColumnType] = []  # the other columns that formulas and rules read
    filters: list[ColumnType] = []  # those that the segment reads; a file that one model scores need not have them

    @property
    def names(self) -> list[str]:
        """The predictors' names."""
        return [column.name for column in self.predictors]

    @property
    def inputs(self) -> list[ColumnType]:
        """The columns that a file must have."""
        return [*(column for column in self.predictors if not column.derived), *self.sources]

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def codebook(self) -> Codebook:
        """The labels that the training file had for its codes."""
        typed = [column for column in (*self.inputs, self.target, self.weight) if column]
        return Codebook(
            {column.name: column.labels for column in typed if column.labels}, [column.name for column in typed]
        )


def lone_point_is_decimal(source: Source) -> bool:
    """Whether 1.500 is one and a half in this file. A separator other than a comma suggests a European file."""
    return source.separator in (",", None)


def weight_faults(weights: Floats) -> Iterator[tuple[Mask, str]]:
    """Yield each way in which a weight can be wrong: a mask of the rows, and the words for a message."""
    yield ~(weights >= 0), "but a weight must be a number, 0 or more"
    yield weights > LARGEST_WEIGHT, f"a weight that is too large: the limit is {LARGEST_WEIGHT:g}"


@dataclass
class TypedBatch:
    """A batch's typed columns. Rows in `bad` could not be read, and their values mean nothing."""

    columns: dict[str, Column] = field(default_factory=dict)
    labels: Levels | None = None
    outcomes: Floats | None = None
    weights: Floats | None = None
    bad: dict[int, BadRow] = field(default_factory=dict)
    odd: dict[str, Levels] = field(default_factory=dict)  # the cells of an optional number that is not all numbers

    def __getitem__(self, rows: Indices) -> "TypedBatch":
        labels = self.labels
        outcomes = self.outcomes
        weights = self.weights
        return TypedBatch(
            {name: values[rows] for name, values in self.columns.items()},
            None if labels is None else labels[rows],
            None if outcomes is None else outcomes[rows],
            None if weights is None else weights[rows],
        )

    def unknown_labels(self, schema: Schema) -> dict[str, int]:
        """Count the labels that give no outcome though they are not blank, and that training never met."""
        if self.labels is None or self.outcomes is None:
            return {}
        met = {MISSING_LEVEL, *(schema.labels.other if schema.labels else ())}
        counts = self.labels[np.isnan(self.outcomes)].mass()
        return {name: int(count) for name, count in counts.items() if name not in met}


def unknown_labels_warning(schema: Schema, unknown: Iterable[str]) -> Notice:
    """The warning that the target holds these labels, which training never met."""
    name = schema.target.name
    remedy = (
        "Say what they mean with --set data.bad=... and data.good=..."
        if schema.labels
        else "Write them as it had them."
    )
    finding = f"column {quoted(name)} holds outcomes unlike those in training: {listed(unknown)}."
    return Notice("unknown-labels", f"{finding} No rate can be right without them.", name, remedy)


class ColumnReader:
    """Reads the batches of one file as columns whose types are already known."""

    def __init__(
        self,
        types: Sequence[ColumnType],
        separator: str | None,
        source: Source,
        reading: Reading,
        levels: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        """Find the columns in the file, or raise if any is absent.

        `separator` is that of the file that the types came from. `levels` are a model's, for each category.
        """
        self.source = source
        self.reading = reading
        self.stray = StrayWords()
        self.found = require_columns([column.name for column in types], source.columns, source.name, "the model")
        self._types = list(types)
        self._known = dict(levels or {})
        self._optional: list[ColumnType] = []  # a row is scored whatever these hold
        self._saved_alike = source.separator == separator  # or else the file shows its own decimal mark
        self._marks: dict[str, str | None] = {}
        self._dates = {column.name: DateReader(column.date_style(reading.date_format)) for column in types}

    def apply(self, batch: Batch) -> TypedBatch:
        """Type a batch. Rows that can't be read are listed in the result's `bad`, and nothing is raised for them."""
        typed = TypedBatch()
        numeric = {column.name: self._number_cells(column, batch) for column in self._types if column.kind == "number"}
        for column in self._types:
            if column.kind == "number":
                numbers = numeric[column.name].read(self._mark(column, numeric), lone_point_is_decimal(self.source))
                typed.columns[column.name] = numbers.values
                if column not in self._optional:
                    self._check(column, numbers, batch, typed)
                    continue
                odd = numbers.unreadable | numbers.ambiguous | numbers.in_another_unit(column.percent)
                if odd.any():
                    typed.columns[column.name] = np.where(odd, np.nan, numbers.values)
                    typed.odd[column.name] = self._levels(column, batch)
            elif column.kind == "date":
                typed.columns[column.name], unreadable = self._dates[column.name].read(self._levels(column, batch))
                if column not in self._optional:
                    self._reject(unreadable, column, *NOT_A_DATE, batch, typed)
            else:
                levels = self._levels(column, batch)
                typed.columns[column.name] = levels
                if self.source.error_cells and column not in self._optional:
                    is_error = levels.isin(map(level_name, self.source.error_cells))
                    self._reject(is_error, column, *ERROR_CELL, batch, typed)
        return typed

    def _number_cells(self, column: ColumnType, batch: Batch) -> NumberCells:
        return number_cells(batch.column(self.found[column.name]), self.reading, column.name, column.labelled_numbers)

    def _levels(self, column: ColumnType, batch: Batch) -> Levels:
        cells = batch.column(self.found[column.name])
        known = self._known.get(column.name, ())
        read = partial(as_levels, markers=missing_markers(self.reading, column.name), known=known, labels=column.labels)
        levels = read(cells)
        if cells.type != MIXED or not known:
            return levels
        by_number = read(stored_numbers(cells))  # a code that shows as 1.000, or as its label, is still that code
        instead = ~levels.isin(known) & by_number.isin(set(known) - {MISSING_LEVEL})
        return read(pc.if_else(instead, as_text(stored_numbers(cells)), as_text(cells))) if instead.any() else levels

    def _mark(self, column: ColumnType, numeric: dict[str, NumberCells]) -> str | None:
        """A column's decimal mark: the given one, or training's, or else the first that this file shows."""
        mark = given_mark(self.reading) or (column.decimal if self._saved_alike else None)
        if not (mark or self._marks.get(column.name)):
            self._marks[column.name] = likeliest_mark([numeric[column.name]]) or likeliest_mark(numeric.values())
        return mark or self._marks[column.name]

    def _check(self, column: ColumnType, numbers: Numbers, batch: Batch, typed: TypedBatch) -> None:
        self._reject(numbers.ambiguous, column, "which can be read in two ways", AMBIGUOUS_REMEDY, batch, typed)
        self._reject(numbers.unreadable, column, "which is not a number", MARK_REMEDY, batch, typed)
        if numbers.unreadable.any():
            self.stray.add(column.name, batch.column(self.found[column.name]).filter(numbers.unreadable))
        had = "had % signs" if column.percent else "had no % signs"
        remedy = "Write the column as it was written then, so that its unit is not in doubt."
        self._reject(numbers.in_another_unit(column.percent), column, f"but in training it {had}", remedy, batch, typed)

    def _reject(self, rows: Mask, column: ColumnType, why: str, remedy: str, batch: Batch, typed: TypedBatch) -> None:
        """Add these rows to `typed.bad`. A row that is there already keeps its first cause."""
        positions = np.flatnonzero(rows)
        if not len(positions):
            return
        values = as_text(batch.column(self.found[column.name]).take(positions)).to_pylist()
        for row, value in zip(positions.tolist(), values, strict=True):
            cause = f"column {quoted(column.name)} holds {quoted(value)}, {why}"
            typed.bad.setdefault(row, BadRow(int(batch.lines[row]), cause, remedy))

    def explained(self, bad: BadRow, given: Reading, rest: Iterable[Batch] = ()) -> BadRow:
        """The bad row with a fuller remedy, if its fault is a word among numbers.

        That remedy covers all such words, in the `rest` of the file too.
        """
        if bad.remedy != MARK_REMEDY or not self.stray:
            return bad
        with suppress(InputError):  # a later fault must not hide this one
            for batch in takewhile(lambda _: len(self.stray) <= MOST_WORDS, rest):
                self.apply(batch)
        return replace(bad, remedy=self.stray.remedy(given))

    def apply_strictly(self, batch: Batch) -> TypedBatch:
        """Type a batch, and raise for the first row that can't be read."""
        typed = self.apply(batch)
        if typed.bad:
            raise self.source.error(self.explained(typed.bad[min(typed.bad)], self.reading))
        return typed


class SchemaReader(ColumnReader):
    """Types a model's inputs, and the outcome and weight where the file has them."""

    def __init__(
        self,
        schema: Schema,
        source: Source,
        reading: Reading,
        needed: Sequence[str] = (),
        levels: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        target_and_weight = [column for column in (schema.target, schema.weight) if column]
        target_and_weight = [
            column for column in target_and_weight if column.name in needed or find_column(column.name, source.columns)
        ]
        labels = {schema.target.name: schema.labels.levels} if schema.labels else {}
        types = [*schema.inputs, *target_and_weight]
        taken = [column.name for column in types]
        self._filters = [
            column for column in schema.filters if column.name not in taken and find_column(column.name, source.columns)
        ]
        super().__init__([*types, *self._filters], schema.separator, source, reading, {**(levels or {}), **labels})
        self.schema = schema
        self._optional += self._filters
        if schema.labels or schema.target.name not in needed:
            self._optional.append(schema.target)

    def apply(self, batch: Batch, joined: Floats | None = None) -> TypedBatch:
        """Type a batch, with its outcomes and weights. `joined` outcomes take the place of the file's own."""
        schema = self.schema
        typed = super().apply(batch)
        target = typed.columns.pop(schema.target.name, None)
        if joined is not None:
            typed.outcomes = joined
        elif isinstance(target, Levels) and schema.labels:
            typed.labels = target
            typed.outcomes = schema.labels.outcomes(target)
        elif isinstance(target, np.ndarray):
            typed.labels = typed.odd.get(schema.target.name)
            typed.outcomes = target
        if schema.weight and schema.weight.name in self.found:
            weights = np.asarray(typed.columns[schema.weight.name])
            has_no_outcome = True if typed.outcomes is None else np.isnan(typed.outcomes)
            typed.weights = np.where(np.isnan(weights) & has_no_outcome, 1.0, weights)
            for rows, why in weight_faults(typed.weights):
                self._reject(rows, schema.weight, why, "Mend the cell.", batch, typed)
        typed.columns = {column.name: typed.columns[column.name] for column in (*schema.inputs, *self._filters)}
        return typed
