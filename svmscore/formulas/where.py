"""`where`: a source that gives only the rows for which a condition is true, and counts the others."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Indices
from svmscore.core.errors import listed
from svmscore.formulas.conditions import ConditionReader
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import TRUE, UNKNOWN, Formula, Node
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.files.batch import BadRow, Batch, Source, bad_rows_with_text
from svmscore.reading.files.reader import Table


def keep_where(
    source: Source, settings: Settings, known: Mapping[str, ColumnType], saved: Sequence[Formula] = ()
) -> None:
    """Make a source give only the rows for which `data.where` is true, if that is set.

    `known` are a model's types. Any other column's comes from the first rows.
    """
    if settings.data.where:
        source.where = settings.data.where
        source.batches = _kept(source, source.batches, settings, known, saved)


def _kept(
    source: Source,
    batches: Iterator[Batch],
    settings: Settings,
    known: Mapping[str, ColumnType],
    saved: Sequence[Formula],
) -> Iterator[Batch]:
    source.needed = None
    for first in batches:
        if len(first):
            break
        yield first
    else:
        return
    types = cell_types(Inference(Table(source, first), settings.data), known, settings.data.categorical)
    scope = Scope(settings, source.columns, types, (), saved)
    tree = scope.condition("where", str(source.where))
    reader = ConditionReader(source, settings.data, scope, tree.columns, known)
    source.where_columns = [column.name for column in reader.types if column.kind != "date"]
    for batch in chain([first], batches):
        yield _filtered(batch, tree, reader, source)


def _filtered(batch: Batch, tree: Node, reader: ConditionReader, source: Source) -> Batch:
    typed = reader.typed(batch)
    results = evaluate(tree, typed.columns, len(batch))
    is_kept = results == TRUE
    if reader.dates and (results == UNKNOWN).any():
        would_stay = evaluate(tree, reader.with_placeholders(batch, typed), len(batch)) == TRUE
        _require_no_doubt(batch.lines[would_stay & (results == UNKNOWN)], reader.dates, source)
    is_bad = np.isin(np.arange(len(batch)), list(typed.bad))
    bad = bad_rows_with_text(batch, typed.bad, source.separator)
    filtered = batch.lines[~is_kept & ~is_bad]
    kept = np.flatnonzero(is_kept & ~is_bad)
    source.filtered += len(filtered)
    malformed = sorted([*batch.malformed, *bad], key=lambda row: row.line)
    return Batch(batch.cells.take(kept), batch.lines[kept], malformed, filtered)


def _require_no_doubt(lines: Indices, dates: list[ColumnType], source: Source) -> None:
    """Stop at the first of these lines, which `where` leaves out only because a placeholder date is a blank.

    An open account's 9999-12-31 is a blank, yet `closed > DATE '2024-01-01'` surely means to keep it.
    """
    if len(lines):
        names = listed([column.name for column in dates])
        cause = f'a date in {names} stands for "never", so it is a blank, and `where` would leave the row out'
        remedy = "Say what is meant: add OR that column IS NULL, or AND it IS NOT NULL."
        raise source.error(BadRow(int(lines[0]), cause, remedy))
