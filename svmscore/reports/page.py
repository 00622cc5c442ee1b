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
    cover: Cover
    summary: Sequence[Text]
    sections: Sequence[Section]
    notices: Sequence[Notice]

    limits: Sequence[str] = ()  # that hold whatever the notices say
    closing: Sequence[Section] = ()  # after the notices

    @classmethod
    def of(cls, view: View, notices: Sequence[Notice]) -> "Page":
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
        """Those that have a value."""
        return [(key, str(value)) for key, value in self.cover.settings.items() if value not in (None, [], {})]

    def content_for(self, path: Path) -> str | bytes:
        """A workbook if the file is named as one, and otherwise HTML."""
        if path.suffix.lower() != ".xlsx":
            return self.html()
        from svmscore.reports.workbook import workbook_of

        return workbook_of(self)

    def html(self) -> str:
        environment = Environment(
            loader=PackageLoader("svmscore.reports", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        by_meaning: dict[str, list[Notice]] = {}
        for notice in sorted(self.notices, key=lambda each: not each.is_warning):
            by_meaning.setdefault(CODES[notice.code].meaning, []).append(notice)
        shown = {"version": __version__, "settings": self.settings, "by_meaning": by_meaning}
        return environment.get_template("page.html").render(vars(self) | vars(self.cover) | shown)
