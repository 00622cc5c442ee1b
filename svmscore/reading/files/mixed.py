"""Cells that a file stores as numbers and also shows as text: a decimal, a labelled code, a workbook's number.

Such a column has both for each cell, and no number where the cell is only text. A stored number is never parsed.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])


def mixed(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """A mixed column, from each cell's text and its number."""
    return pa.StructArray.from_arrays([text, numbers], fields=list(MIXED))


def from_objects(values: Sequence[object]) -> pa.Array:
    """A column from Python values of any types: mixed if some are numbers, and otherwise text. None is a blank."""
    text = pa.array([None if value is None else _shown(value) for value in values], pa.string())
    numbers = [_number(value) for value in values]
    return text if numbers.count(None) == len(numbers) else mixed(text, pa.array(numbers, pa.float64()))


def as_text(cells: pa.Array) -> pa.Array:
    """Each cell of any column as trimmed text, with "" for a blank."""
    if cells.type == MIXED:
        cells = cells.field("text")
    elif pa.types.is_floating(cells.type):  # Arrow would write a long whole number with an exponent
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**62))
        digits = pc.if_else(whole, cells, 0).cast(pa.int64(), safe=False).cast(pa.string())
        cells = pc.if_else(whole, digits, pc.if_else(pc.is_nan(cells), "", cells.cast(pa.string())))
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def stored_numbers(cells: pa.Array) -> pa.Array:
    """The number that the file stores for each cell: null where the cell is blank, or only text."""
    if cells.type == MIXED:
        return cells.field("number")
    if pa.types.is_string(cells.type):
        return pa.nulls(len(cells), pa.float64())
    return widened(cells) if pa.types.is_float32(cells.type) else cells.cast(pa.float64(), safe=False)


def numeric_codes(markers: Iterable[str]) -> list[float]:
    """The markers that are finite numbers, as numbers, so that -999 matches -999.000 too."""
    codes = []
    for marker in markers:
        with suppress(ValueError):
            codes.append(float(marker))
    return [code for code in codes if math.isfinite(code)]


def widened(singles: pa.Array, codes: Iterable[str] = ()) -> pa.Array:
    """Single-precision numbers as the doubles that were meant.

    Single precision holds 0.7 as 0.69999999. This gives back the shortest decimal, and each code as it was typed.
    """
    values = singles.cast(pa.string()).cast(pa.float64())
    with np.errstate(over="ignore"):
        for code in numeric_codes(codes):
            values = pc.if_else(pc.equal(singles, pa.scalar(np.float32(code))), code, values)
    return values


def joined_cells(tables: Sequence[pa.Table]) -> pa.Table:
    """Join the parts of one table end to end. A column that they store in different ways becomes mixed."""
    names = tables[0].column_names
    unlike = {name for name in names if len({table.schema.field(name).type for table in tables}) > 1}

    def alike(table: pa.Table) -> pa.Table:
        for name in unlike:
            cells = table[name].combine_chunks()
            table = table.set_column(names.index(name), name, mixed(as_text(cells), stored_numbers(cells)))
        return table

    return pa.concat_tables(map(alike, tables))


def _shown(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value != value else str(value)


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value:
        return None
    if isinstance(value, np.float32):
        return float(str(value))
    return math.inf if isinstance(value, int) and abs(value) > 1e308 else float(value)
