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
        return DateStyle(given_format or self.date_spelling, bool(given_format), self.first_year, self.real_dates)

    @property
    def labelled_numbers(self) -> dict[str, float]:
        """The code behind each label that is a word."""
        words = {label: code for code, label in self.labels.items() if not numeric_codes([label])}
        return {label: float(code) for label, code in words.items() if numeric_codes([code])}


class Schema(Record):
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
        return [each.name for each in self.predictors]

    @property
    def inputs(self) -> list[ColumnType]:
        """The columns that a file must have."""
        return [*(each for each in self.predictors if not each.derived), *self.sources]

    @property
    def input_names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def codebook(self) -> Codebook:
        typed = [each for each in (*self.inputs, self.target, self.weight) if each]
        return Codebook({each.name: each.labels for each in typed if each.labels}, [each.name for each in typed])


def lone_point_is_decimal(source: Source) -> bool:
    """Where commas separate the fields, 1.500 is one and a half; other separators suggest a European file."""
    return source.separator in (",", None)


def weight_faults(weights: Floats) -> Iterator[tuple[Mask, str]]:
    yield ~(weights >= 0), "but a weight must be a number, 0 or more"
    yield weights > LARGEST_WEIGHT, f"a weight that is too large: the limit is {LARGEST_WEIGHT:g}"


@dataclass
class Typed:
    """A batch's typed columns. Rows in `bad` could not be read, and their values mean nothing."""

    columns: dict[str, Column] = field(default_factory=dict)
    labels: Levels | None = None
    outcomes: Floats | None = None
    weights: Floats | None = None
    bad: dict[int, BadRow] = field(default_factory=dict)
    odd: dict[str, Levels] = field(default_factory=dict)  # the cells of an optional number that is not all numbers

    def __getitem__(self, rows: Indices) -> "Typed":
        labels = self.labels
        outcomes = self.outcomes
        weights = self.weights
        return Typed(
            {name: values[rows] for name, values in self.columns.items()},
            None if labels is None else labels[rows],
            None if outcomes is None else outcomes[rows],
            None if weights is None else weights[rows],
        )

    def unknown_labels(self, schema: Schema) -> dict[str, int]:
        """The cells that give no outcome though they are not blank, and that training never met, with their counts."""
        if self.labels is None or self.outcomes is None:
            return {}
        met = {MISSING_LEVEL, *(schema.labels.other if schema.labels else ())}
        counts = self.labels[np.isnan(self.outcomes)].mass()
        return {name: int(count) for name, count in counts.items() if name not in met}


def unknown_labels_warning(schema: Schema, unknown: Iterable[str]) -> Notice:
    name = schema.target.name
    remedy = (
        "Say what they mean with --set data.bad=... and data.good=..."
        if schema.labels
        else "Write them as it had them."
    )
    finding = f"column {quoted(name)} holds outcomes unlike those in training: {listed(unknown)}."
    return Notice("unknown-labels", f"{finding} No rate can be right without them.", name, remedy)


class ColumnReader:
    """Types some columns, in the batches of one file."""

    def __init__(
        self,
        types: Sequence[ColumnType],
        separator: str | None,
        source: Source,
        reading: Reading,
        levels: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        """`separator` is that of the file that the types came from. `levels` are a model's, for each category."""
        self.source = source
        self.reading = reading
        self.stray = StrayWords()
        self.found = require_columns([column.name for column in types], source.columns, source.name, "the model")
        self._types = list(types)
        self._known = dict(levels or {})
        self._optional: list[ColumnType] = []  # a row is scored whatever these hold
        self._saved_alike = source.separator == separator  # or else the file shows its own decimal mark
        self._marks: dict[str, str | None] = {}
        self._dates = {each.name: DateReader(each.date_style(reading.date_format)) for each in types}

    def apply(self, batch: Batch) -> Typed:
        typed = Typed()
        numeric = {
            each.name: number_cells(batch.column(self.found[each.name]), self.reading, each.name, each.labelled_numbers)
            for each in self._types
            if each.kind == "number"
        }
        for each in self._types:
            if each.kind == "number":
                numbers = numeric[each.name].read(self._mark(each, numeric), lone_point_is_decimal(self.source))
                typed.columns[each.name] = numbers.values
                if each not in self._optional:
                    self._check(each, numbers, batch, typed)
                elif (odd := numbers.unreadable | numbers.ambiguous | numbers.in_another_unit(each.percent)).any():
                    typed.columns[each.name] = np.where(odd, np.nan, numbers.values)
                    typed.odd[each.name] = self._levels(each, batch)
            elif each.kind == "date":
                typed.columns[each.name], unreadable = self._dates[each.name].read(self._levels(each, batch))
                self._reject(unreadable, each, *NOT_A_DATE, batch, typed)
            else:
                typed.columns[each.name] = levels = self._levels(each, batch)
                if self.source.error_cells and each not in self._optional:
                    self._reject(levels.isin(map(level_name, self.source.error_cells)), each, *ERROR_CELL, batch, typed)
        return typed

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
        mark = given_mark(self.reading) or (column.decimal if self._saved_alike else None)
        if not (mark or self._marks.get(column.name)):
            self._marks[column.name] = likeliest_mark([numeric[column.name]]) or likeliest_mark(numeric.values())
        return mark or self._marks[column.name]

    def _check(self, column: ColumnType, numbers: Numbers, batch: Batch, typed: Typed) -> None:
        self._reject(numbers.ambiguous, column, "which can be read in two ways", AMBIGUOUS_REMEDY, batch, typed)
        self._reject(numbers.unreadable, column, "which is not a number", MARK_REMEDY, batch, typed)
        if numbers.unreadable.any():
            self.stray.add(column.name, batch.column(self.found[column.name]).filter(numbers.unreadable))
        had = "had % signs" if column.percent else "had no % signs"
        remedy = "Write the column as it was written then, so that its unit is not in doubt."
        self._reject(numbers.in_another_unit(column.percent), column, f"but in training it {had}", remedy, batch, typed)

    def _reject(self, rows: Mask, column: ColumnType, why: str, remedy: str, batch: Batch, typed: Typed) -> None:
        positions = np.flatnonzero(rows)
        if not len(positions):
            return
        values = as_text(batch.column(self.found[column.name]).take(positions)).to_pylist()
        for row, value in zip(positions.tolist(), values, strict=True):
            cause = f"column {quoted(column.name)} holds {quoted(value)}, {why}"
            typed.bad.setdefault(row, BadRow(int(batch.lines[row]), cause, remedy))

    def explained(self, bad: BadRow, given: Reading, rest: Iterable[Batch] = ()) -> BadRow:
        """If the row holds a word among numbers, its remedy covers all such words, in the `rest` of the file too."""
        if bad.remedy != MARK_REMEDY or not self.stray:
            return bad
        with suppress(InputError):  # a later fault must not hide this one
            for batch in takewhile(lambda _: len(self.stray) <= MOST_WORDS, rest):
                self.apply(batch)
        return replace(bad, remedy=self.stray.remedy(given))

    def apply_strictly(self, batch: Batch) -> Typed:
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
        beside = [each for each in (schema.target, schema.weight) if each]
        beside = [each for each in beside if each.name in needed or find_column(each.name, source.columns)]
        labels = {schema.target.name: schema.labels.levels} if schema.labels else {}
        types = [*schema.inputs, *beside]
        taken = [each.name for each in types]
        self._filters = [
            each for each in schema.filters if each.name not in taken and find_column(each.name, source.columns)
        ]
        super().__init__([*types, *self._filters], schema.separator, source, reading, {**(levels or {}), **labels})
        self.schema = schema
        self._optional += self._filters
        if schema.labels or schema.target.name not in needed:
            self._optional.append(schema.target)

    def apply(self, batch: Batch, joined: Floats | None = None) -> Typed:
        """`joined` outcomes take the place of the file's own."""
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
            in_no_rate = True if typed.outcomes is None else np.isnan(typed.outcomes)
            typed.weights = np.where(np.isnan(weights) & in_no_rate, 1.0, weights)
            for rows, why in weight_faults(typed.weights):
                self._reject(rows, schema.weight, why, "Mend the cell.", batch, typed)
        typed.columns = {each.name: typed.columns[each.name] for each in (*schema.inputs, *self._filters)}
        return typed
