"""A report as an Excel workbook: the same blocks as its page, on a sheet for each section."""

import datetime
import io
import math
import re
import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import xlsxwriter

from svmscore import __version__
from svmscore.codes import CODES
from svmscore.errors import printable
from svmscore.render.blocks import Block, Chart, FactList, Figures, Panel, Pasteable, Section, Tabulated, Text
from svmscore.render.page import Page

ROW_POINTS, ROW_PIXELS = 15, 20
NARROWEST, WIDEST = 10, 60  # characters, of a column
TEXT_WIDTH = 110  # characters, across which a paragraph runs
LONGEST_NAME = 31  # of a sheet
TITLE_ROWS = 2
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<whole>0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.(?P<decimals>\d+))?(?P<percent>%?)"
)
_COLOURS: dict[str, dict[str, Any]] = {
    "green": {"bg_color": "#D7F0DC", "font_color": "#14532D"},
    "amber": {"bg_color": "#FFE9B3", "font_color": "#6B4700"},
    "red": {"bg_color": "#B3261E", "font_color": "#FFFFFF"},
}
_LEVELS = {"stop": "red", "warning": "amber"}
_HEADER = {"bold": True, "bg_color": "#2B6A99", "font_color": "#FFFFFF"}


def workbook_of(page: Page) -> bytes:
    content = io.BytesIO()
    book = xlsxwriter.Workbook(content, {"in_memory": True})
    # With a fixed date, the same report gives the same bytes.
    book.set_properties({"title": page.cover.title, "created": datetime.datetime(2000, 1, 1)})
    styles: dict[str, Any] = {}
    names: list[str] = []
    for heading, blocks in _sheets(page):
        names.append(_sheet_name(heading, names))
        title = page.cover.title if len(names) == 1 else heading
        _Sheet(book, book.add_worksheet(names[-1]), styles, blocks).write(title)
    book.close()
    return content.getvalue()


def _sheets(page: Page) -> list[Section]:
    """A table that is in no section gets a sheet too. Any other block without a heading follows the one before it."""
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
    """Excel allows few characters in one, and no two alike."""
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

    def __init__(self, book: Any, sheet: Any, styles: dict[str, Any], blocks: Sequence[Block]) -> None:
        self._book = book
        self._sheet = sheet
        self._styles = styles
        self._blocks = blocks
        self._row = 0
        self._tables = [table for block in blocks for table in _tables_in(block)]
        self._widths = self._column_widths()

    def _column_widths(self) -> list[int]:
        """Enough for every table, and with enough columns for a paragraph."""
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

    def write(self, title: str) -> None:
        sheet = self._sheet
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        for place, width in enumerate(self._widths):
            sheet.set_column(place, place, width)
        sheet.write_string(0, 0, printable(title), self._style(bold=True, font_size=14))
        sheet.set_row(0, 1.6 * ROW_POINTS)
        self._row = TITLE_ROWS
        blocks = list(self._blocks)
        # A frozen header would stand over any second table too, so only a lone table has one. It goes first.
        if len(self._tables) == 1 and self._tables[0] in blocks and self._sheet.index:
            blocks.remove(table := self._tables[0])
            self._table(table, "" if table.title == title else table.title, freezing=True)
        else:
            sheet.freeze_panes(1, 0)
        for block in blocks:
            self._block(block)

    def _block(self, block: Block) -> None:
        match block:
            case Tabulated():
                self._table(block, block.title)
            case Panel():
                self._heading(block.title)
                self._paragraph(" ".join(block.remarks), font_color="#5A6672")
                self._charts([("", block.image)])
                self._table(block.table, "")
            case FactList():
                self._heading(block.title)
                for name, text in block.facts:
                    self._sheet.write_string(self._row, 0, printable(name), self._style(bold=True, valign="top"))
                    self._paragraph(text, first_column=1)
                self._row += 1
            case Figures():
                for start in range(0, len(block.images), block.across):
                    self._charts(block.images[start : start + block.across])
            case Pasteable():
                self._paragraph(block.lead)
                self._paragraph(block.text, font_name="Courier New")
            case Text():
                self._paragraph(f"{block.text} {block.advice}".strip(), **_COLOURS.get(block.colour, {}))
                self._row += 1

    def _style(self, **properties: object) -> Any:
        key = repr(sorted(properties.items()))
        if key not in self._styles:
            self._styles[key] = self._book.add_format(properties)
        return self._styles[key]

    def _heading(self, text: str) -> None:
        if text:
            self._sheet.write_string(self._row, 0, printable(text), self._style(bold=True, font_size=12))
            self._row += 1

    def _paragraph(self, text: str, first_column: int = 0, **properties: Any) -> None:
        """Across the sheet. A merged row does not grow by itself, so its height is set."""
        if not text:
            return
        reaches = accumulate(self._widths)
        last_column = max(next(place for place, reach in enumerate(reaches) if reach >= TEXT_WIDTH), first_column + 1)
        style = self._style(text_wrap=True, valign="top", **properties)
        self._sheet.merge_range(self._row, first_column, self._row, last_column, "", style)
        self._sheet.write_string(self._row, first_column, "\n".join(map(printable, text.splitlines())), style)
        self._fit_row([(text, sum(self._widths[first_column : last_column + 1]))])
        self._row += 1

    def _fit_row(self, cells: Sequence[tuple[str, int]]) -> None:
        """Each is a text, and the width that it has."""
        lines = max(sum(math.ceil(len(line) / width) or 1 for line in text.split("\n")) for text, width in cells)
        if lines > 1:
            self._sheet.set_row(self._row, min(lines * ROW_POINTS + 3, 409))

    def _table(self, table: Tabulated, title: str, freezing: bool = False) -> None:
        self._heading(title)
        header, rows = table.grid
        sides: list[dict[str, Any]] = [{"align": "left"}]
        sides += [{"align": "left", "indent": 1} if words else {"align": "right"} for words in table.holds_words[1:]]
        for place, name in enumerate(header):
            self._sheet.write_string(self._row, place, printable(name), self._style(**sides[place], **_HEADER))
        self._row += 1
        if freezing:
            self._sheet.freeze_panes(self._row, 0)
            self._sheet.repeat_rows(self._row - 1)
        for cells in rows:
            for place, text in enumerate(cells):
                colour = _COLOURS.get(_LEVELS.get(text, text), {}) if header[place] in ("Status", "Level") else {}
                self._cell(place, text, **sides[place], **colour)
            self._fit_row(list(zip(cells, self._widths, strict=False)))
            if table.kind == "form":  # room to sign
                self._sheet.set_row(self._row, 2.5 * ROW_POINTS)
            self._row += 1
        self._paragraph(table.footer, font_color="#5A6672")
        self._row += 1

    def _cell(self, place: int, text: str, **properties: Any) -> None:
        """Text is always written as text, so none can run as a formula."""
        properties |= {"valign": "top", "bottom": 1, "bottom_color": "#E3E8EC"}
        if number := _as_number(text):
            self._sheet.write_number(self._row, place, number[0], self._style(num_format=number[1], **properties))
        else:
            style = self._style(text_wrap=len(text) > self._widths[place], **properties)
            self._sheet.write_string(self._row, place, printable(text), style)

    def _charts(self, charts: Sequence[tuple[str, Chart]]) -> None:
        """Side by side."""
        left = 0
        tallest = 0
        for caption, chart in charts:
            image = chart.png(caption)
            width, height = (side // 2 for side in struct.unpack(">II", image[16:24]))  # it has two dots to a pixel
            options = {"image_data": io.BytesIO(image), "x_offset": left, "description": printable(caption)}
            self._sheet.insert_image(self._row, 0, "chart.png", options | {"object_position": 2})
            left += width + 10
            tallest = max(tallest, height)
        self._row += math.ceil(tallest / ROW_PIXELS) + 1


def _tables_in(block: Block) -> Iterator[Tabulated]:
    if isinstance(block, Tabulated | Panel):
        yield block.table if isinstance(block, Panel) else block
