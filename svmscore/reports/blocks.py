"""A result as one list of blocks, which the terminal, the HTML page and the workbook all draw."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from svmscore.core.documents import Document, Records
from svmscore.reports.words import Facts, Grid

_FIGURE = re.compile(r"[-+<(*]?[\d.,]+(e[-+]\d+)?%?\)?")
_FIGURES = re.compile(rf"-?|{_FIGURE.pattern}((-| to ){_FIGURE.pattern})?")


class Chart(Protocol):
    """A chart that is not drawn until a page or a workbook asks for it."""

    def uri(self) -> str:
        """The chart as a data URI, to embed in a page."""

    def png(self, caption: str) -> bytes:
        """The chart as a PNG under its caption, for a workbook."""


@dataclass(frozen=True)
class Text:
    """A paragraph. A page opens with those of the kind "summary", and a terminal ends with them."""

    text: str
    kind: Literal["plain", "quiet", "summary"] = "quiet"
    colour: str = ""
    advice: str = ""  # what to do about it


@dataclass(frozen=True)
class Pasteable:
    """A command, or options for one, after the words that lead to it. It is never wrapped, so it can be pasted."""

    lead: str
    text: str
    kind: str = "pasteable"


@dataclass(frozen=True)
class Tabulated:
    """A table of text cells, with its title and footer."""

    grid: Grid
    title: str = ""
    footer: str = ""
    links: Sequence[str] = ()  # the anchor that each row's first cell leads to
    kind: Literal["table", "form"] = "table"  # a form has room to write in
    bars: Sequence[float | None] | None = None  # a terminal draws one beside each row

    @property
    def holds_words(self) -> list[bool]:
        """Whether each column holds words, which are set to the left. Figures are set to the right."""
        header, rows = self.grid
        return [not all(_FIGURES.fullmatch(row[column]) for row in rows) for column in range(len(header))]


@dataclass(frozen=True)
class Panel:
    """A chart over its table, with a title that can be linked to."""

    anchor: str
    title: str
    remarks: Sequence[str]
    image: Chart
    table: Tabulated
    kind: str = "panel"


@dataclass(frozen=True)
class FactList:
    """A list of facts, each a short name beside its text."""

    facts: Facts
    title: str = ""
    kind: str = "facts"


@dataclass(frozen=True)
class Figures:
    """Captioned charts, in rows of `across`."""

    images: Sequence[tuple[str, Chart]]  # each with its caption
    across: int = 2
    kind: str = "figures"


@dataclass(frozen=True)
class OnPage:
    """Charts and detail for which a terminal has no room. They are made only for a page."""

    sections: Callable[[], Sequence["Section"]]


Block = Text | Pasteable | Tabulated | Panel | FactList | Figures | OnPage
Section = tuple[str, Sequence[Block]]  # its heading may be empty


@dataclass(frozen=True)
class Cover:
    """What a page says of itself: its title, its subject, the settings in use and any status."""

    title: str
    subject: str
    settings: Document
    status: str | None = None


@dataclass(frozen=True)
class View:
    """A command's result in each form: blocks for a person, a document for JSON, and records for CSV."""

    blocks: Sequence[Block]
    document: Document
    records: Records
    cover: Cover | None = None  # if it can be a page
    counted: Collection[str] = ()  # the codes whose counts the blocks give
