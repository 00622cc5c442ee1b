"""A worksheet as delimited text, so that titles and totals follow the same rules as in a CSV file."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from svmscore.config.schema import Reading
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError, listed, quoted, suggestion
from svmscore.reading.files.batch import Batch, Source, require_narrow
from svmscore.reading.files.delimited import read_delimited
from svmscore.reading.files.layout import SAMPLE_RECORDS
from svmscore.reading.files.mixed import mixed
from svmscore.reading.files.names import find_column, loose
from svmscore.reading.files.sheet_scan import error_cells


def read_workbook(file: IO[bytes], name: str, reading: Reading, wanted: Sequence[str]) -> Source:
    try:
        book = CalamineWorkbook.from_filelike(file)
        errors_in = cache(partial(error_cells, file, name))
        chosen = _sheet_name(book, name, reading.sheet, wanted, errors_in)
        errors = errors_in(chosen)
        sheet = book.get_sheet_by_name(chosen)
        require_narrow(sheet.width, name)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{name} is not a workbook that can be read ({error}).\nSave it again, or as CSV.") from None
    for (row, column), shown in errors.items():
        rows[row][column] = shown
    margin = sheet.start[1] if sheet.start else 0
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_as_text(cell) for cell in row[margin:]] for row in rows)
    text.seek(0)
    numbers = np.array(
        [[cell if type(cell) in (int, float) else np.nan for cell in row[margin:]] for row in rows], float
    )
    source = read_delimited(text, name, reading.model_copy(update={"separator": ","}), wanted)
    source.separator = None
    source.line_word = "row"
    source.error_cells = frozenset(errors.values())
    source.batches = (_with_numbers(batch, numbers[batch.lines - 1]) for batch in source.batches)
    return source


def _with_numbers(batch: Batch, numbers: Floats) -> Batch:
    """The text placed each cell. A number's value comes from the sheet itself."""
    columns = {
        name: batch.column(name) if np.isnan(own).all() else mixed(batch.column(name), pa.array(own, from_pandas=True))
        for name, own in zip(batch.cells.column_names, numbers.T, strict=False)
    }
    return replace(batch, cells=pa.table(columns))


def _sheet_name(
    book: CalamineWorkbook, file: str, given: str | None, wanted: Sequence[str], scan: Callable[[str], object]
) -> str:
    if given is not None:
        found = find_column(given, book.sheet_names)
        if found is None:
            raise InputError(f"{file} has no sheet {quoted(given)}.\n{suggestion(given, book.sheet_names)}")
        return found
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    if len(shown) == 1:
        return shown[0]
    names = {loose(name) for name in wanted}
    evidence = {}
    for sheet in shown:
        scan(sheet)
        rows = book.get_sheet_by_name(sheet).to_python(nrows=SAMPLE_RECORDS)
        named = max((len(names & {loose(str(cell)) for cell in row}) for row in rows), default=0)
        evidence[sheet] = named, len(rows) > 1
    likeliest = [sheet for sheet in evidence if evidence[sheet] == max(evidence.values())]
    if len(likeliest) != 1:
        raise InputError(
            f"{file} has several sheets that could hold the table: {listed(likeliest or book.sheet_names)}.\n"
            "Name one: --set data.sheet=NAME"
        )
    return likeliest[0]


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    return " ".join(str(cell).splitlines())  # one line a row keeps the row numbers true
