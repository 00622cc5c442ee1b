"""Blocks, drawn for a terminal or a pipe. Numbers are never cut short, and users' text is never markup."""

import itertools
import textwrap
from collections.abc import Iterable
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text as Styled

from svmscore.core.errors import printable
from svmscore.reports.blocks import Block, FactList, OnPage, Pasteable, Tabulated, Text
from svmscore.reports.words import Facts

_STYLES = {"green": "green", "amber": "yellow", "red": "bold red"}
_ASCII_RULE = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
_UNLIMITED = 100_000
WIDEST = {"Column": 38, "With": 20, "Bin": 44, "Text, and the values of those who got it": 54}  # by heading
BAR = 8  # characters


class Screen:
    """Draws blocks as text, in the width, colours and characters that a stream can show."""

    def __init__(self, buffer: TextIO, like: TextIO) -> None:
        """Draws into `buffer` what suits the stream `like`."""
        measured = Console(file=like)
        self.width = min(measured.width, 100) if like.isatty() else 80
        self._block, self._box = ("#", _ASCII_RULE) if measured.options.ascii_only else ("█", box.SIMPLE_HEAD)
        self._console = Console(file=buffer, width=_UNLIMITED, force_terminal=like.isatty(), highlight=False)

    def draw(self, blocks: Iterable[Block]) -> None:
        """Draw the blocks, with a blank line before each that has a title or differs in kind from the last."""
        last = None
        for block in blocks:
            if isinstance(block, OnPage):
                continue
            title = getattr(block, "title", "")
            if last and (title or type(block) is not type(last)):
                self._line("")
            if title:
                self._line(title, "bold")
            match block:
                case Text():
                    lead = f"{block.colour.capitalize()}: " if block.advice else ""
                    self._line(f"{lead}{block.text} {block.advice}".rstrip(), _STYLES.get(block.colour, ""))
                case Pasteable():
                    self._line(block.lead)
                    self._console.print(Styled("  " + printable(block.text)))
                case FactList():
                    self._facts(block.facts)
                case Tabulated():
                    self._table(block)
            last = block

    def _line(self, text: str, style: str = "") -> None:
        wrapped = textwrap.fill(printable(text), self.width, break_long_words=False, break_on_hyphens=False)
        self._console.print(Styled(wrapped, style))

    def _facts(self, facts: Facts) -> None:
        indent = max([10, *(len(printable(name)) + 1 for name, _ in facts)])
        for name, text in facts:
            lines = textwrap.wrap(
                printable(text), max(self.width - indent, 30), break_long_words=False, break_on_hyphens=False
            )
            self._console.print(
                Styled.assemble((printable(name).ljust(indent), "bold"), ("\n" + " " * indent).join(lines))
            )

    def _table(self, block: Tabulated) -> None:
        header, rows = block.grid
        to_the_left = block.holds_words
        if block.bars is not None:
            top = max((abs(value or 0) for value in block.bars), default=0) or 1
            header = [*header, ""]
            rows = [
                [*row, self._block * round(BAR * abs(value or 0) / top)]
                for row, value in zip(rows, block.bars, strict=True)
            ]
            to_the_left.append(True)
        rows = [line for row in rows for line in _wrapped(header, row)]
        widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header))]
        padded_width = sum(widths) + 2 * (len(widths) - 1)
        padding = 1 if padded_width <= self.width else 0
        table = Table(box=self._box, show_edge=False, pad_edge=False, padding=(0, padding, 0, 0))
        for name, is_left in zip(header, to_the_left, strict=True):
            table.add_column(Styled(printable(name)), justify="left" if is_left else "right", no_wrap=True)
        for row in rows:
            styles = map(_cell_style, header, row)
            table.add_row(*(Styled(printable(cell), style) for cell, style in zip(row, styles, strict=True)))
        self._console.print(table)
        for line in block.footer.splitlines():
            self._line(line)


def _wrapped(header: list[str], row: list[str]) -> list[list[str]]:
    """A table's row as one or more lines. A long label runs on below, so that nothing is cut off."""
    cells = [
        textwrap.wrap(
            cell, WIDEST.get(name, _UNLIMITED), subsequent_indent="  ", break_on_hyphens=False, replace_whitespace=False
        )
        or [""]
        for name, cell in zip(header, row, strict=True)
    ]
    return [list(line) for line in itertools.zip_longest(*cells, fillvalue="")]


def _cell_style(heading: str, cell: str) -> str:
    if heading == "Status":
        return _STYLES.get(cell, "")
    return "" if heading else "cyan"  # the column with no heading holds the bars
