"""A worksheet as delimited text, so that titles and totals follow the same rules as in a CSV file."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from typing import IO
from xml.etree import ElementTree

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

LARGEST_SPARSE_AREA = 5_000_000  # cells; a sheet is loaded as one rectangle, at 32 bytes a cell
LEAST_FILLED = 0.02  # of a larger rectangle
_CHUNK = 4_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?!</)')
_ERROR_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\bt="e")[^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?:(?!c>).)*?<(?:\w+:)?v>([^<]*)', re.DOTALL
)


def error_cells(file: IO[bytes], name: str, sheet: str) -> dict[tuple[int, int], str]:
    """The cells of a sheet that show an error such as #REF!, by row and column from 0.

    It also refuses a sheet that a stray cell has stretched. Both come from the XML of an .xlsx file, so in other
    formats nothing is found.
    """
    errors = {}
    filled = 0
    last_row = (b"A", b"1")
    last_column = (b"A", b"1")
    for chunk in _sheet_xml(file, sheet):
        cells = _FILLED_CELL.findall(chunk)
        filled += len(cells)
        last_row = cells[-1] if cells else last_row
        last_column = max([last_column, *dict(cells).items()], key=lambda cell: _column_number(cell[0]))
        if b't="e"' in chunk:
            for letters, row, text in _ERROR_CELL.findall(chunk):
                errors[int(row) - 1, _column_number(letters) - 1] = text.decode()
    area = int(last_row[1]) * _column_number(last_column[0])
    if area > max(LARGEST_SPARSE_AREA, filled / LEAST_FILLED):
        far = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (last_row, last_column)))
        raise InputError(
            f"{name}: sheet {quoted(sheet)} reaches to cell {far}, though only {filled:,} cells are filled.\n"
            "Delete the stray cell, or save the table as CSV."
        )
    return errors


def _column_number(letters: bytes) -> int:
    """The number of a column from its letters: A is 1, and AA is 27."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _sheet_xml(file: IO[bytes], sheet: str) -> Iterator[bytes]:
    """Yield a sheet's XML in chunks of whole rows, or nothing if the workbook is not in the .xlsx format."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        link_id = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
        with archive.open(target.lstrip("/") if target.startswith(("/", "xl/")) else f"xl/{target}") as xml:
            rest = b""
            while block := xml.read(_CHUNK):
                rows, end, rest = (rest + block).rpartition(b"row>")
                yield rows + end


def read_workbook(file: IO[bytes], name: str, reading: Reading, wanted: Sequence[str]) -> Source:
    """Open the sheet of a workbook that holds the table. The whole sheet is loaded into memory."""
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
    """The batch with the sheet's own numbers beside their text, so that none is parsed.

    `numbers` is rows x columns, with NaN where a cell is not a number.
    """
    columns = {}
    for name, values in zip(batch.cells.column_names, numbers.T, strict=False):
        text = batch.column(name)
        columns[name] = text if np.isnan(values).all() else mixed(text, pa.array(values, from_pandas=True))
    return replace(batch, cells=pa.table(columns))


def _sheet_name(
    book: CalamineWorkbook, file: str, given: str | None, wanted: Sequence[str], scan: Callable[[str], object]
) -> str:
    """The sheet to read: the `given` one, or else the visible one whose header has most of the `wanted` names.

    `scan` is called on a sheet before it is loaded, to refuse one that is too large.
    """
    if given is not None:
        found = find_column(given, book.sheet_names)
        if found is None:
            raise InputError(f"{file} has no sheet {quoted(given)}.\n{suggestion(given, book.sheet_names)}")
        return found
    shown = [
        metadata.name
        for metadata in book.sheets_metadata
        if metadata.visible == SheetVisibleEnum.Visible and metadata.typ == SheetTypeEnum.WorkSheet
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
