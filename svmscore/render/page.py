"""The frame of every HTML page: one self-contained file, made of a summary and sections of a few kinds of block."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmscore import __version__
from svmscore.codes import CODES
from svmscore.documents import Document
from svmscore.errors import printable
from svmscore.notices import Notice
from svmscore.render.words import Facts, Grid


@dataclass(frozen=True)
class Text:
    text: str
    kind: Literal["plain", "quiet"] = "quiet"


_FIGURE = re.compile(r"[-+<(]?[\d.,]+(e[-+]\d+)?%?\)?")
_FIGURES = re.compile(rf"-?|{_FIGURE.pattern}((-| to ){_FIGURE.pattern})?")


@dataclass(frozen=True)
class Tabulated:
    grid: Grid
    title: str = ""
    footer: str = ""
    links: Sequence[str] = ()  # the anchor that each row's first cell leads to
    kind: Literal["table", "form"] = "table"  # a form has room to write in

    @property
    def holds_words(self) -> list[bool]:
        """By column. Words are set to the left, and figures to the right."""
        header, rows = self.grid
        return [not all(_FIGURES.fullmatch(row[column]) for row in rows) for column in range(len(header))]


@dataclass(frozen=True)
class Panel:
    """A chart over its table, with a title that can be linked to."""

    anchor: str
    title: str
    remarks: Sequence[str]
    image: str
    table: Tabulated
    kind: str = "panel"


@dataclass(frozen=True)
class FactList:
    facts: Facts
    kind: str = "facts"


@dataclass(frozen=True)
class Figures:
    images: Sequence[tuple[str, str]]  # caption, data URI
    across: int = 2
    kind: str = "figures"


Block = Text | Tabulated | Panel | FactList | Figures
Section = tuple[str, Sequence[Block]]  # its heading may be empty


@dataclass(frozen=True)
class Page:
    title: str
    subject: str
    summary: Sequence[str]
    sections: Sequence[Section]
    notices: Sequence[Notice]
    settings: Document
    status: str | None = None
    limits: Sequence[str] = ()  # that hold whatever the notices say
    closing: Sequence[Section] = ()  # after the notices

    def html(self) -> str:
        environment = Environment(
            loader=PackageLoader("svmscore.render", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        settings = [(key, str(value)) for key, value in self.settings.items() if value not in (None, [], {})]
        by_meaning: dict[str, list[Notice]] = {}
        for notice in sorted(self.notices, key=lambda each: not each.is_warning):
            by_meaning.setdefault(CODES[notice.code].meaning, []).append(notice)
        shown = {"version": __version__, "settings": settings, "by_meaning": by_meaning}
        return environment.get_template("page.html").render(vars(self) | shown)
