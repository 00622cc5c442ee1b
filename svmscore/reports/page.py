"""The frame of every report: one self-contained file, made of a summary and sections of a few kinds of block."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmscore import __version__
from svmscore.core.codes import CODES
from svmscore.core.errors import printable
from svmscore.core.notices import Notice
from svmscore.reports.blocks import Cover, OnPage, Section, Text, View


@dataclass(frozen=True)
class Page:
    """A whole report, ready to be written as HTML or as a workbook."""

    cover: Cover
    summary: Sequence[Text]
    sections: Sequence[Section]
    notices: Sequence[Notice]

    limits: Sequence[str] = ()  # that hold whatever the notices say
    closing: Sequence[Section] = ()  # after the notices

    @classmethod
    def of(cls, view: View, notices: Sequence[Notice]) -> "Page":
        """The page for a command's result, with its summary lines gathered at the top."""
        assert view.cover
        summary = []
        sections: list[Section] = []
        for block in view.blocks:
            if isinstance(block, OnPage):
                sections += block.sections()
            elif isinstance(block, Text) and block.kind == "summary":
                summary.append(block)
            else:
                sections.append(("", [block]))
        return cls(view.cover, summary, sections, notices)

    @property
    def settings(self) -> list[tuple[str, str]]:
        """The cover's settings that have a value, as text."""
        return [(key, str(value)) for key, value in self.cover.settings.items() if value not in (None, [], {})]

    def content_for(self, path: Path) -> str | bytes:
        """The report as a workbook if the file is named as one, and otherwise as HTML."""
        if path.suffix.lower() != ".xlsx":
            return self.html()
        from svmscore.reports.workbook import workbook_of

        return workbook_of(self)

    def html(self) -> str:
        """The report as one HTML file, with its charts inside it."""
        environment = Environment(
            loader=PackageLoader("svmscore.reports", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        by_meaning: dict[str, list[Notice]] = {}
        for notice in sorted(self.notices, key=lambda notice: not notice.is_warning):
            by_meaning.setdefault(CODES[notice.code].meaning, []).append(notice)
        shown = {"version": __version__, "settings": self.settings, "by_meaning": by_meaning}
        return environment.get_template("page.html").render(vars(self) | vars(self.cover) | shown)
