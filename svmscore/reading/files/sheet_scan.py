"""What the workbook reader does not tell: an .xlsx sheet's error cells, and its extent before it is loaded."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import IO
from xml.etree import ElementTree

from svmscore.core.errors import InputError, quoted

LARGEST_SPARSE_AREA = 5_000_000  # cells; a sheet is loaded as one rectangle, at 32 bytes a cell
LEAST_FILLED = 0.02  # of a larger rectangle
_CHUNK = 4_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?!</)')
_ERROR_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\bt="e")[^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?:(?!c>).)*?<(?:\w+:)?v>([^<]*)', re.DOTALL
)


def error_cells(file: IO[bytes], name: str, sheet: str) -> dict[tuple[int, int], str]:
    """By row and column, from 0. Refuses a sheet that a stray cell has stretched. Other formats have no such XML."""
    errors = {}
    filled = 0
    last_row = (b"A", b"1")
    last_column = (b"A", b"1")
    for chunk in _sheet_xml(file, sheet):
        cells = _FILLED_CELL.findall(chunk)
        filled = filled + len(cells)
        last_row = cells[-1] if cells else last_row
        last_column = max([last_column, *dict(cells).items()], key=lambda cell: _column_number(cell[0]))
        for letters, row, text in _ERROR_CELL.findall(chunk) if b't="e"' in chunk else ():
            errors[int(row) - 1, _column_number(letters) - 1] = text.decode()
    area = int(last_row[1]) * _column_number(last_column[0])
    if area > max(LARGEST_SPARSE_AREA, filled / LEAST_FILLED):
        far = " and ".join(dict.fromkeys(b"".join(each).decode() for each in (last_row, last_column)))
        raise InputError(
            f"{name}: sheet {quoted(sheet)} reaches to cell {far}, though only {filled:,} cells are filled.\n"
            "Delete the stray cell, or save the table as CSV."
        )
    return errors


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _sheet_xml(file: IO[bytes], sheet: str) -> Iterator[bytes]:
    """In chunks of whole rows."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return
        book, links = (
            ElementTree.fromstring(archive.read(each)) for each in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        with archive.open(target.lstrip("/") if target.startswith(("/", "xl/")) else f"xl/{target}") as xml:
            rest = b""
            while block := xml.read(_CHUNK):
                rows, end, rest = (rest + block).rpartition(b"row>")
                yield rows + end
