"""A file whose rows are shared out among one model or several, by their segments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from svmscore.book.scored_file import ScoredBatch, ScoredFile, row_numbers
from svmscore.book.scored_rows import scored_schema
from svmscore.book.setup import ScoringSetup
from svmscore.core.arrays import Indices
from svmscore.model.flags import IS_OUTSIDE
from svmscore.model.router import NO_MODEL, UNROUTED, union_of
from svmscore.model.segment import columns_read, rows_outside
from svmscore.reading.columns.schema import ColumnReader
from svmscore.reading.files.batch import Batch, Source


@dataclass(frozen=True)
class Routed:
    """One batch of rows, shared out among the models and scored."""

    scored: list[ScoredBatch]  # by model
    unrouted: Batch  # the rows that are in no segment
    unrouted_numbers: Indices

    def in_order(self, parts: Sequence[pa.Table], schema: pa.Schema) -> pa.Table:
        """One table in the file's order, from a table of each model's rows and then one of the unrouted rows."""
        if not any(map(len, parts[1:])):
            return _widened(parts[0], schema)
        numbers = np.concatenate([*(scored.numbers for scored in self.scored), self.unrouted_numbers])
        return pa.concat_tables(_widened(part, schema) for part in parts).take(np.argsort(numbers, kind="stable"))


class RoutedFile:
    """A file whose rows each go to the first model whose segment holds them.

    A lone model is given every row, and refers those outside its segment itself.
    """

    def __init__(self, setups: Sequence[ScoringSetup], source: Source, scoring_blank_rows: bool = False) -> None:
        self.source = source
        self.files = [ScoredFile(setup, source, scoring_blank_rows) for setup in setups]
        self.overlaps = [False] * len(setups)  # whether an earlier model has taken rows of each one's segment
        self._readers = [_segment_reader(setup, source) for setup in setups] if len(setups) > 1 else []

    def batches(self, setting_aside: bool = False, advice: str = "") -> Iterator[Routed]:
        """Route and score each batch in turn. A faulty row is an error, unless such rows are being set aside."""
        done = 0
        for batch in self.source.batches:
            routed = self._divided(batch, row_numbers(batch, done))
            done += batch.extent
            faulty = [
                (scored.bad[0], file) for scored, file in zip(routed.scored, self.files, strict=True) if scored.bad
            ]
            if faulty and not setting_aside:
                bad, file = min(faulty, key=lambda found: found[0].line)
                raise file.error(bad, advice)
            yield routed

    def _divided(self, batch: Batch, numbers: Indices) -> Routed:
        if not self._readers:
            return Routed([self.files[0].score(batch, numbers)], Batch(batch.cells[:0], batch.lines[:0]), numbers[:0])
        routes = self._routes(batch)
        cells = batch.cells
        if self.source.needed is not None:
            cells = cells.select([name for name in cells.column_names if name in self.source.needed])
        scored = []
        for place, file in enumerate(self.files):
            rows = np.flatnonzero(routes == place)
            malformed = [] if place else batch.malformed  # they are counted once
            scored.append(file.score(Batch(cells.take(rows), batch.lines[rows], malformed), numbers[rows]))
        rows = np.flatnonzero(routes == NO_MODEL)
        return Routed(scored, Batch(cells.take(rows), batch.lines[rows]), numbers[rows])

    def _routes(self, batch: Batch) -> Indices:
        """Each row's model. A row that can't be read goes to the model that can't read it, which rejects it."""
        routes = np.full(len(batch), NO_MODEL)
        for place, (file, reader) in enumerate(zip(self.files, self._readers, strict=True)):
            typed = reader.apply(batch)
            outside = rows_outside(file.setup.model.segment, typed.columns, len(batch))
            is_inside = ~outside.get(IS_OUTSIDE, np.zeros(len(batch), bool))
            is_inside[list(typed.bad)] = True
            is_free = routes == NO_MODEL
            self.overlaps[place] |= bool((is_inside & ~is_free).any())
            routes[is_inside & is_free] = place
        return routes


def _segment_reader(setup: ScoringSetup, source: Source) -> ColumnReader:
    """A reader of only those columns that define a model's segment."""
    names = columns_read(setup.model.segment)
    types = [column for column in setup.schema.inputs if column.name in names]
    return ColumnReader(types, setup.schema.separator, source, setup.data)


def routed_schema(setups: Sequence[ScoringSetup], reasons: int) -> pa.Schema:
    """The columns of all the models' scored rows together. A card's whole points become fractions beside another's."""
    schemas = [scored_schema(setup.model, reasons) for setup in setups]
    merged = pa.unify_schemas(schemas, promote_options="permissive")
    return pa.schema(merged.field(name) for name in union_of([schema.names for schema in schemas]))


def unrouted_columns(count: int) -> dict[str, pa.Array]:
    """The output columns for `count` rows that are in no model's segment."""
    return {name: pa.repeat(value, count) for name, value in UNROUTED.items()}


def _widened(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows in the given schema, with a blank for each column that their model lacks."""
    columns = []
    for field in schema:
        if field.name in rows.column_names:
            columns.append(rows[field.name].cast(field.type))
        else:
            columns.append(pa.repeat(pa.scalar("" if field.type == pa.string() else None, field.type), len(rows)))
    return pa.table(columns, schema=schema)
