"""A report as an Excel workbook: the same blocks as its page, on a sheet for each section."""

import io
import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor
from openpyxl.drawing.xdr import XDRPositiveSize2D
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.utils.units import pixels_to_EMU

from svmscore import __version__
from svmscore.core.codes import CODES
from svmscore.core.errors import printable
from svmscore.reports.blocks import Block, Chart, FactList, Figures, Panel, Pasteable, Section, Tabulated, Text
from svmscore.reports.page import Page

ROW_POINTS, ROW_PIXELS = 15, 20
CHARACTER_PIXELS = 7
NARROWEST, WIDEST = 10, 60  # characters, of a column
TEXT_WIDTH = 110  # characters, across which a paragraph runs
LONGEST_NAME = 31  # of a sheet
FIRST_ROW = 3  # under the title
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<whole>0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.(?P<decimals>\d+))?(?P<percent>%?)"
)
_COLOURS = {  # of the cell, and of its text
    "green": ("D7F0DC", "14532D"),
    "amber": ("FFE9B3", "6B4700"),
    "red": ("B3261E", "FFFFFF"),
    "header": ("2B6A99", "FFFFFF"),
    "quiet": (None, "5A6672"),
}
_LEVELS = {"stop": "red", "warning": "amber"}
_RULED = Border(bottom=Side("thin", "E3E8EC"))


def workbook_of(page: Page) -> bytes:
    """A page as the bytes of an .xlsx file."""
    book = Workbook()
    book.remove(book.active)
    book.properties.title = page.cover.title
    book.properties.creator = "svmscore"
    for heading, blocks in _sheets(page):
        is_first = not book.sheetnames
        sheet = _Sheet(book.create_sheet(_sheet_name(heading, book.sheetnames)), blocks)
        sheet.write(page.cover.title if is_first else heading, may_lead_with_table=not is_first)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _sheets(page: Page) -> list[Section]:
    """Divide a page into sheets: the summary, each section, the notices, any closing sections and the settings.

    A table that is in no section gets a sheet too. Other blocks without a heading follow the one before, but for lists
    of facts, which join the summary.
    """
    opening: list[Block] = [Text(f"{page.cover.subject} · svmscore {__version__}")]
    if page.cover.status:
        opening.append(Text(f"This report is {page.cover.status}.", "plain", page.cover.status))
    opening += [Text(f"Stopped: {notice.message}", "plain", "red") for notice in page.notices if notice.stops]
    opening += [Text(line.text, "plain", line.colour, line.advice) for line in page.summary]
    if warnings := [notice.key for notice in page.notices if notice.is_warning]:
        opening.append(Text(f"Needs a decision: {', '.join(warnings)}.", "plain", "amber"))
    sheets = [("Summary", opening)]
    for heading, blocks in page.sections:
        first = blocks[0] if blocks else None
        if isinstance(first, FactList) and not heading:
            opening += blocks
        elif heading:
            sheets.append((heading, list(blocks)))
        elif isinstance(first, Tabulated):
            sheets.append((re.split("[:,] ", first.title)[0] or "Table", list(blocks)))
        else:
            sheets[-1][1].extend(blocks)

    notices = sorted(page.notices, key=lambda notice: not notice.is_warning)
    rows = [[notice.level, notice.code, CODES[notice.code].meaning, notice.message] for notice in notices]
    remarks: list[Block] = [Text(limit, "plain") for limit in page.limits]
    remarks.append(Tabulated((["Level", "Code", "Meaning", "Finding"], rows)) if rows else Text("There are none."))
    settings = Tabulated((["Setting", "Value"], [list(pair) for pair in page.settings]))
    return [
        *sheets,
        ("Limitations" if page.closing else "Warnings and notes", remarks),
        *page.closing,
        ("Settings", [settings]),
    ]


def _sheet_name(heading: str, taken: Sequence[str]) -> str:
    """A heading as a sheet's name. Excel limits its length and its characters, and allows no two alike."""
    name = " ".join(re.sub(r"[][:*?/\\']", " ", printable(heading)).split()) or "Sheet"
    if len(name) > LONGEST_NAME:
        name = name[:LONGEST_NAME].rpartition(" ")[0] or name[:LONGEST_NAME]
    is_taken = name.lower() in ("history", *map(str.lower, taken))
    return f"{name[: LONGEST_NAME - 4]} {len(taken) + 1}" if is_taken else name


def _as_number(text: str) -> tuple[float, str] | None:
    """A figure's value, with the format that shows it as it is written. A code such as 007 stays text."""
    found = _NUMBER.fullmatch(text)
    if not found or sum(map(str.isdigit, text)) > 15:
        return None
    value = float(text.replace(",", "").removesuffix("%") + ("e-2" if found["percent"] else ""))
    shown = "#,##0" if "," in found["whole"] else "0"
    if found["decimals"]:
        shown += "." + "0" * len(found["decimals"])
    shown += found["percent"]
    return value, f"+{shown};-{shown}" if found["sign"] == "+" else shown


class _Sheet:
    """Writes some blocks, one under another."""

    def __init__(self, sheet: Any, blocks: Sequence[Block]) -> None:
        self._sheet = sheet
        self._blocks = blocks
        self._row = 1
        self._tables = [table for block in blocks for table in _tables_in(block)]
        self._widths = self._column_widths()

    def _column_widths(self) -> list[int]:
        """Each column's width in characters: enough for every table, and in all for a paragraph."""
        widths = [NARROWEST]
        for header, rows in (table.grid for table in self._tables):
            widths += [NARROWEST] * (len(header) - len(widths))
            for cells in (header, *rows):
                for place, cell in enumerate(cells):
                    widths[place] = max(widths[place], min(len(cell) + 3, WIDEST))
        labels = [name for block in self._blocks if isinstance(block, FactList) for name, _ in block.facts]
        widths[0] = max([widths[0], *(len(label) + 3 for label in labels)])
        while sum(widths) < TEXT_WIDTH or len(widths) < 3:
            widths.append(NARROWEST)
        return widths

    def write(self, title: str, may_lead_with_table: bool) -> None:
        sheet = self._sheet
        sheet.sheet_view.showGridLines = False
        sheet.page_setup.orientation = "landscape"
        sheet.page_setup.fitToHeight = 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        for place, width in enumerate(self._widths, 1):
            sheet.column_dimensions[get_column_letter(place)].width = width
        self._text(0, title, bold=True, size=14)
        self._row = FIRST_ROW
        sheet.freeze_panes = "A2"
        blocks = list(self._blocks)
        # A frozen header would stand over any second table too, so only a lone table has one. It goes first.
        if may_lead_with_table and len(self._tables) == 1 and self._tables[0] in blocks:
            table = self._tables[0]
            blocks.remove(table)
            self._heading("" if table.title == title else table.title)
            sheet.freeze_panes = f"A{self._row + 1}"
            self._table(table)
        for block in blocks:
            self._block(block)

    def _block(self, block: Block) -> None:
        match block:
            case Tabulated():
                self._heading(block.title)
                self._table(block)
            case Panel():
                self._heading(block.title)
                self._paragraph(" ".join(block.remarks), "quiet")
                self._charts([("", block.image)])
                self._table(block.table)
            case FactList():
                self._heading(block.title)
                for name, text in block.facts:
                    self._text(0, name, bold=True).alignment = Alignment(vertical="top")
                    self._paragraph(text or "-", first_column=1)
                self._row += 1
            case Figures():
                for start in range(0, len(block.images), block.across):
                    self._charts(block.images[start : start + block.across])
            case Pasteable():
                self._paragraph(block.lead)
                self._paragraph(block.text)
            case Text():
                self._paragraph(f"{block.text} {block.advice}".strip(), block.colour)
                self._row += 1

    def _text(self, place: int, text: str, colour: str = "", bold: bool = False, size: int = 11) -> Any:
        """Writes a cell of this row, always as text, so that none can run as a formula."""
        cell = self._sheet.cell(self._row, place + 1, "\n".join(map(printable, text.splitlines())) or None)
        if cell.value:
            cell.data_type = "s"
        fill, ink = _COLOURS.get(colour, (None, None))
        cell.font = Font("Calibri", size, bold, color=ink)
        if fill:
            cell.fill = PatternFill("solid", fill)
        return cell

    def _heading(self, text: str) -> None:
        if text:
            self._text(0, text, bold=True, size=12)
            self._row += 1

    def _paragraph(self, text: str, colour: str = "", first_column: int = 0) -> None:
        """Write text across the sheet, in one merged cell."""
        if not text:
            return
        last_column = next(place for place, reach in enumerate(accumulate(self._widths)) if reach >= TEXT_WIDTH)
        last_column = max(last_column, first_column + 1)
        self._text(first_column, text, colour).alignment = Alignment(vertical="top", wrap_text=True)
        self._sheet.merge_cells(None, self._row, first_column + 1, self._row, last_column + 1)
        self._fit_row([(text, sum(self._widths[first_column : last_column + 1]))])
        self._row += 1

    def _fit_row(self, cells: Sequence[tuple[str, int]]) -> None:
        """Make this row tall enough for its cells, each a text and a width. A merged row won't grow by itself."""
        lines = max(sum(math.ceil(len(line) / width) or 1 for line in text.split("\n")) for text, width in cells)
        if lines > 1:
            self._sheet.row_dimensions[self._row].height = min(lines * ROW_POINTS + 3, 409)

    def _table(self, table: Tabulated) -> None:
        header, rows = table.grid
        alignments = [Alignment("left", "top", wrap_text=True)]
        for holds_words in table.holds_words[1:]:
            alignments.append(Alignment("left" if holds_words else "right", "top", wrap_text=True, indent=holds_words))
        for place, name in enumerate(header):
            self._text(place, name, "header", bold=True).alignment = alignments[place]
        self._row += 1
        for texts in rows:
            for place, text in enumerate(texts):
                cell = self._text(place, text, _LEVELS.get(text, text) if header[place] in ("Status", "Level") else "")
                cell.alignment = alignments[place]
                cell.border = _RULED
                if number := _as_number(text):
                    cell.value, cell.number_format = number
            self._fit_row(list(zip(texts, self._widths, strict=False)))
            if table.kind == "form":  # room to sign
                self._sheet.row_dimensions[self._row].height = 2.5 * ROW_POINTS
            self._row += 1
        self._paragraph(table.footer, "quiet")
        self._row += 1

    def _charts(self, charts: Sequence[tuple[str, Chart]]) -> None:
        """Place charts side by side, and move on to the row below them."""
        column_starts = [0, *accumulate(CHARACTER_PIXELS * width for width in [*self._widths, *[9] * 30])]
        left = 0
        tallest = 0
        for caption, chart in charts:
            image = Image(io.BytesIO(chart.png(caption)))
            width, height = image.width // 2, image.height // 2  # it has two dots to a pixel
            column = bisect_right(column_starts, left) - 1
            corner = AnchorMarker(column, pixels_to_EMU(left - column_starts[column]), self._row - 1, 0)
            size = XDRPositiveSize2D(pixels_to_EMU(width), pixels_to_EMU(height))
            self._sheet.add_image(image, OneCellAnchor(corner, size))
            left += width + 10
            tallest = max(tallest, height)
        self._row += math.ceil(tallest / ROW_PIXELS) + 1


def _tables_in(block: Block) -> Iterator[Tabulated]:
    if isinstance(block, Panel):
        yield block.table
    elif isinstance(block, Tabulated):
        yield block
