"""Rows that occur twice: within the training file, or on both sides of the split."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.arrays import Indices
from svmscore.core.notices import Notice
from svmscore.reading.columns.values import Column, Levels
from svmscore.reading.files.mixed import MIXED, as_text
from svmscore.reading.files.reader import Table
from svmscore.training.dataset.sample import Sample

ODD_MULTIPLIER = 0x9E3779B97F4A7C15
LEAST_OVERLAP = 0.05
ID = "id"
PANEL_ROWS = 2.5  # for each id
MOST_COMBINATIONS = 0.8  # for each row; a full table of two outcomes has 0.5
FEW_COLUMNS = 16  # in a wide file these usually tell every row apart


def duplicates_note(table: Table, ids: set[str | None], typed: Iterable[Column]) -> list[Notice]:
    """A notice of the rows that repeat an earlier one.

    They are counted without the ids too, so that a row counter does not hide a row that was pasted twice.
    """
    cells = table.rows.cells.take(_possible_twins(typed, len(table.rows)))
    alike = len(cells) - _distinct(cells.select([name for name in table.source.columns if name not in ids]))
    if not alike:
        return []
    exact = len(cells) - _distinct(cells)
    counts = {"are duplicates of an earlier row": exact, "differ from an earlier row only in their id": alike - exact}
    found = ", and ".join(f"{count:,} rows {what}" for what, count in counts.items() if count)
    return [Notice("duplicate-rows", f"{found}; all are kept.")]


def row_hashes(columns: Iterable[Column], count: int) -> Indices:
    """A 64-bit hash of each of the `count` rows, from its values in these columns."""
    hashes = np.zeros(count, np.uint64)
    for values in columns:
        hashes += values.codes.astype(np.uint64) if isinstance(values, Levels) else values.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(ODD_MULTIPLIER)
    return hashes


def _possible_twins(typed: Iterable[Column], count: int) -> Indices:
    """The rows whose hash of these columns another row shares. Only their cells need be compared."""
    hashes = row_hashes(typed, count)
    ordered = np.sort(hashes)
    return np.flatnonzero(pc.is_in(pa.array(hashes), pa.array(ordered[1:][ordered[1:] == ordered[:-1]])))


def shared_ids_note(train: Sample, test: Sample | None) -> list[Notice]:
    """A notice of the ids that have both training and test rows, as a split by date can leave."""
    count = len(np.intersect1d(train.units, test.units)) if test and train.by_id else 0
    return [Notice("shared-ids", f"{count:,} ids have rows on both sides of split.test_from.")] if count else []


def panel_note(whole: Sample, file: str, is_joined: bool) -> list[Notice]:
    """A notice if the file has so many rows for each id that it looks like a history.

    A borrower with a second loan makes no panel.
    """
    if not whole.by_id or len(whole) < PANEL_ROWS * len(np.unique(whole.units)):
        return []
    if is_joined:
        finding = f"{file} looks like a history, whose later rows already show the outcome that is joined to them."
        return [Notice("possible-leak", finding, remedy="Train on the applications, with one row for each loan.")]
    finding = f"{file} looks like a history, with a row for each loan and period, so each PD is for one period."
    return [Notice("panel", finding, remedy="For one outcome for each loan, over a window, use `svmscore outcomes`.")]


def is_cross_tabulation(table: Table, target: str, not_attributes: set[str | None]) -> bool:
    """Whether each row is a different combination, and many combinations come with more than one outcome."""
    cells = table.rows.cells.select([name for name in table.source.columns if name not in not_attributes])
    attributes = cells.drop_columns([target])
    return (
        attributes.num_columns > 0
        and _distinct(attributes) <= MOST_COMBINATIONS * len(cells)
        and _distinct(cells) == len(cells)
    )


def rows_as_read(sample: Sample, inputs: list[str], table: Table, id_column: str | None) -> pa.Table:
    """A sample's outcome, inputs and any id, as values that are equal however a file spells them."""
    columns = [_comparable(values) for values in (sample.outcomes, *sample.raw(inputs).values())]
    names = list(map(str, range(len(columns))))
    if id_column:
        columns.append(as_text(table.rows.column(id_column)).take(np.asarray(sample.positions)))
        names.append(ID)
    return pa.table(columns, names)


def _comparable(values: Column) -> pa.Array:
    if isinstance(values, Levels):
        return pa.array(values.names, pa.string()).take(values.codes)
    # Single precision, since saving a file again can change a number's last digits.
    with np.errstate(over="ignore"):
        return pa.array(values.astype(np.float32) + np.float32(0), from_pandas=True)


def overlap_warning(train: pa.Table, test: pa.Table, borrowers: float, file: str) -> list[Notice]:
    """A warning if the test file repeats training rows more than chance would.

    The rows come from `rows_as_read`, and the training rows stand for so many `borrowers`. Ids tell apart rows that are
    alike, but they may have been made anew, so the rows are compared without them too.
    """
    shared = 0
    if ID in train.column_names:
        shared = _shared_beyond_chance(train, test, len(train))
        train = train.drop_columns([ID])
        test = test.drop_columns([ID])
    shared = shared or _shared_beyond_chance(train, test, borrowers)
    if not shared:
        return []
    message = f"{file} has {shared:,} rows that are in the training file too, so the test figures are too good."
    return [Notice("test-overlap", message, remedy="Remove them from one file.")]


def _shared_beyond_chance(train: pa.Table, test: pa.Table, borrowers: float) -> int:
    """The number of different rows that both tables have, or 0 if chance could explain it."""
    in_train = _distinct(train)
    in_test = _distinct(test)
    shared = in_train + in_test - _distinct(pa.concat_tables([train, test]))
    # A fresh row matches by chance as often as a training row has a twin: at most twice the share of repeats.
    by_chance = 2 * max(1 - in_train / borrowers, 0)
    return shared if shared > (LEAST_OVERLAP + by_chance) * in_test else 0


def _distinct(cells: pa.Table) -> int:
    """The number of different rows."""
    if len(cells) < 2:
        return len(cells)
    if cells.num_columns > FEW_COLUMNS and _distinct(cells.select(range(FEW_COLUMNS))) == len(cells):
        return len(cells)
    mixed = [position for position, field in enumerate(cells.schema) if field.type == MIXED]
    for position in mixed:
        cells = cells.set_column(position, cells.column_names[position], as_text(cells[position].combine_chunks()))
    return len(cells.group_by(cells.column_names, use_threads=False).aggregate([]))
