"""Text and tables for a terminal or a pipe. Numbers are never cut short, and users' text is never markup."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from svmscore.errors import printable

_STYLES = {"green": "green", "amber": "yellow", "red": "bold red"}
_LEFT = {
    *"Score,Prediction,Check,Subject,Status,Set,Column,With,Segment,Looks like,Bin,Rival,Code,Text,Who,Formula".split(
        ","
    ),
    "",
}
_ASCII_RULE = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
_UNLIMITED = 100_000


class Screen:
    def __init__(self, buffer: TextIO, like: TextIO) -> None:
        """Draws into `buffer` what suits the stream `like`."""
        measured = Console(file=like)
        self.width = min(measured.width, 100) if like.isatty() else 80
        self._block, self._box = ("#", _ASCII_RULE) if measured.options.ascii_only else ("█", box.SIMPLE_HEAD)
        self._console = Console(file=buffer, width=_UNLIMITED, force_terminal=like.isatty(), highlight=False)

    def line(self, text: str = "", style: str = "") -> None:
        wrapped = textwrap.fill(printable(text), self.width, break_long_words=False, break_on_hyphens=False)
        self._console.print(Text(wrapped, _STYLES.get(style, style)))

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def command(self, lead: str, text: str) -> None:
        """Never wrapped, so that it can be pasted."""
        self.line(lead)
        self._console.print(Text("  " + printable(text)))

    def facts(self, facts: Iterable[tuple[str, str]]) -> None:
        for name, text in facts:
            lines = textwrap.wrap(printable(text), self.width - 10, break_long_words=False, break_on_hyphens=False)
            self._console.print(Text.assemble((name.ljust(10), "bold"), ("\n" + " " * 10).join(lines)))

    def bars(self, values: Sequence[float | None], width: int) -> list[str]:
        top = max((abs(value or 0) for value in values), default=0) or 1
        return [self._block * round(width * abs(value or 0) / top) for value in values]

    def table(self, header: list[str], rows: list[list[str]], bars: Sequence[float | None] | None = None) -> None:
        if bars is not None:
            header = [*header, ""]
            rows = [[*row, bar] for row, bar in zip(rows, self.bars(bars, 8), strict=True)]
        natural = sum(max(len(row[i]) for row in (header, *rows)) + 2 for i in range(len(header))) - 2
        table = Table(box=self._box, show_edge=False, pad_edge=False, padding=(0, int(natural <= self.width), 0, 0))
        for name in header:
            table.add_column(Text(printable(name)), justify="left" if name in _LEFT else "right", no_wrap=True)
        for row in rows:
            styles = map(_cell_style, header, row)
            table.add_row(*(Text(printable(cell), style) for cell, style in zip(row, styles, strict=True)))
        self._console.print(table)


def _cell_style(heading: str, cell: str) -> str:
    if heading == "Status":
        return _STYLES.get(cell, "")
    return "" if heading else "cyan"  # the column with no heading holds the bars
