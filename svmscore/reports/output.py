"""Results go to stdout in the format asked for; progress, notes and warnings go to stderr."""

import io
import json
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from time import perf_counter

from svmscore.core.codes import CODES, Purpose
from svmscore.core.documents import Document, Json, Records
from svmscore.core.errors import NoModel, listed, printable
from svmscore.core.notices import Notice, Strictness, grouped_notices, message_of
from svmscore.core.progress import Progress, silent
from svmscore.core.signals import stop_if_signalled
from svmscore.reports.blocks import Block, FactList, Text, View
from svmscore.writing.atomic import write_files, writing_to_stdout

LOG_SECONDS = 30


class Format(StrEnum):
    """The forms in which a result can be printed."""

    table = "table"
    json = "json"
    csv = "csv"


class Output:
    """All that one run of a command prints: its progress, its notices and its result."""

    def __init__(self, output_format: Format, quiet: bool, strictness: Strictness) -> None:
        self.format = output_format
        self.quiet = quiet
        self.strictness = strictness
        self.stream = sys.stdout
        self.reported: list[Notice] = []

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Show progress on stderr: a bar in a terminal, a line now and again in a log, or none if quiet."""
        if self.quiet or not sys.stderr.isatty():
            with nullcontext(silent) if self.quiet else _logged_progress() as report:
                yield report
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.SpinnerColumn(),
            "{task.description}",
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting")
            yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total + 1e-9)

    def allow(self, entries: Iterable[str]) -> None:
        """Accept the findings that a config's or a model's `allow` lists, as well as those of --allow."""
        self.strictness = self.strictness.allowing(entries)

    def also(self, purpose: Purpose, is_so: bool) -> None:
        """Add a purpose to this run if `is_so`. What a run is for decides which findings stop it."""
        self.strictness = self.strictness.also(purpose, is_so)

    def result(self, notices: list[Notice], view: View, report: Path | None = None) -> None:
        """Print a result and its notices in the chosen format, and write its report if there is a path for one.

        What only one format needs is imported late, as --help must stay quick.
        """
        from svmscore.writing.rows import csv_text

        stop_if_signalled()
        notices = self.strictness.apply(notices)
        self.report(notices, view, report)
        if self.format == Format.json:
            text = json.dumps(view.document | notices_document(notices), indent=2, allow_nan=False) + "\n"
        elif self.format == Format.csv:
            header = list(dict.fromkeys(key for record in view.records for key in record))
            text = csv_text([header, *([_cell(record.get(key)) for key in header] for record in view.records)])
            if isinstance(self.stream, io.TextIOWrapper):  # a file for a program, whatever the terminal's encoding
                self.stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        elif any(notice.stops for notice in notices):  # its tables would be wrong, and would bury the cause
            text = self._drawn([*_stops(notices), *_counts(notices)])
        else:
            uncounted = [notice for notice in notices if notice.code not in view.counted]
            text = self._drawn([*view.blocks, *_counts(uncounted)])
        with writing_to_stdout():
            self.stream.write(text)
        self.announce(notices)
        self.wrote(report)

    def report(self, notices: list[Notice], view: View, path: Path | None) -> None:
        """Write a result as a page or a workbook, if there is a path for it."""
        if path:
            from svmscore.reports.page import Page

            write_files({path: Page.of(view, self.strictness.apply(notices)).content_for(path)})

    def _drawn(self, blocks: list[Block]) -> str:
        from svmscore.reports.terminal import Screen

        buffer = io.StringIO()
        Screen(buffer, like=self.stream).draw(blocks)
        return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())

    def announce(self, notices: list[Notice]) -> None:
        """Print notices to stderr now, and not again with the result. The remedy for a stop comes with the error."""
        fresh = [notice for notice in self.strictness.apply(notices) if notice not in self.reported]
        self.reported += fresh
        for line in grouped_notices(fresh):
            first = line[0]
            is_hidden = self.quiet or (first.is_count and self.format == Format.table)
            if first.is_warning or any(map(self.strictness.denies, line)) or not is_hidden:
                message = message_of(line, with_mend=not first.stops)
                print(f"{first.level} [{first.code}]: {printable(message)}", file=sys.stderr)

    def announce_first(self, notices: list[Notice]) -> list[Notice]:
        """Announce notices before long work starts, and raise if they stop the run."""
        self.announce(notices)
        self.stop_on(notices)
        return notices

    @contextmanager
    def blaming_stops(self, notices: list[Notice]) -> Iterator[None]:
        """If no model can be fitted, report a stop among these notices in its place, as the likelier cause."""
        try:
            yield
        except NoModel:
            self.stop_on([notice for notice in self.strictness.apply(notices) if notice.stops])
            raise

    def wrote(self, *paths: object) -> None:
        """Say on stderr which files were written."""
        if not self.quiet and any(paths):
            print(printable("wrote " + ", ".join(str(path) for path in paths if path)), file=sys.stderr)

    def stop_on(self, notices: list[Notice]) -> None:
        """Announce the notices and raise, if one is a stop or fails --strict or --deny."""
        if failure := self.strictness.failure(notices):
            self.announce(notices)
            raise failure


@contextmanager
def _logged_progress() -> Iterator[Progress]:
    """Report progress for a log: nothing while a run is short, and then a line now and again."""
    latest = ["starting"]
    ended = threading.Event()
    began = perf_counter()

    def report(what: str, done: int, total: int) -> None:
        stop_if_signalled()
        latest[0] = f"{what}, {done} of {total} done" if total > 1 else what

    def log() -> None:
        while not ended.wait(LOG_SECONDS):
            print(f"after {perf_counter() - began:.0f} s: {latest[0]}", file=sys.stderr)

    threading.Thread(target=log, daemon=True).start()
    try:
        yield report
    finally:
        ended.set()


def _counts(notices: list[Notice]) -> Iterator[Block]:
    if counts := grouped_notices(notice for notice in notices if notice.is_count):
        yield FactList([("" if place else "Counts", message_of(line)) for place, line in enumerate(counts)])


def _stops(notices: list[Notice]) -> Iterator[Block]:
    for line in grouped_notices(notice for notice in notices if notice.stops):
        columns = [notice.column for notice in line if notice.column]
        where = f": {listed(columns)}" if columns else ""
        yield Text(f"STOPPED [{line[0].code}]. {CODES[line[0].code].meaning}{where}. Nothing was saved.", colour="red")


def notices_document(notices: Sequence[Notice]) -> Document:
    """The notices as JSON, divided into warnings and notes."""

    def entries(warnings: bool) -> Records:
        chosen = (notice for notice in notices if notice.is_warning == warnings)
        return [
            {"code": notice.code, "message": notice.message, "column": notice.column, "stops": notice.stops}
            for notice in chosen
        ]

    return {"warnings": entries(True), "notes": entries(False)}


def _cell(value: Json) -> Json:
    if isinstance(value, str):
        return printable(value)
    return str(value).lower() if isinstance(value, bool) else value
