"""What every file format is read into: batches of untyped cells, which know their file and line."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Indices
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.reading.files.mixed import as_text, joined_cells

MAX_COLUMNS = 5000
UNNAMED = "unnamed_"


@dataclass(frozen=True)
class BadRow:
    """A row that can't be used: its line in the file, why not, how to mend it, and its text if that is known."""

    line: int
    cause: str
    remedy: str
    text: str = ""


@dataclass(frozen=True)
class Batch:
    """Some rows of a file as untyped cells, with the line of each.

    A column is text, numbers, or mixed. The `malformed` rows are not among the cells.
    """

    cells: pa.Table
    lines: Indices
    malformed: list[BadRow] = field(default_factory=list)
    filtered: Indices = field(default_factory=lambda: np.empty(0, int))  # the lines that a filter left out

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def extent(self) -> int:
        """How many rows of the file it covers, with those that are malformed or filtered out."""
        return len(self) + len(self.malformed) + len(self.filtered)

    def column(self, name: str) -> pa.Array:
        """A column's cells as one array."""
        cells = self.cells[name]
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()

    def with_column(self, name: str, cells: pa.Array) -> "Batch":
        """A copy with these cells as its last column, in place of any of that name."""
        others = [column for column in self.cells.column_names if column != name]
        return replace(self, cells=self.cells.select(others).append_column(name, cells))


@dataclass
class Source:
    """An open file: its columns, its batches, and what reading has found.

    The batches can be read once. Counts such as `skipped` grow as they are read.
    """

    name: str
    columns: list[str] = field(default_factory=list)
    batches: Iterator[Batch] = field(default_factory=lambda: iter(()))
    separator: str | None = None
    line_word: str = "line"
    skipped: int = 0
    share_read: float = 0.0  # of its bytes, for a progress bar
    where: str | None = None
    where_columns: list[str] = field(default_factory=list)  # the raw ones that it reads, but for dates
    filtered: int = 0  # rows, by `where` and for the causes in `set_aside`
    set_aside: Counter[str] = field(default_factory=Counter)
    needed: set[str] | None = None  # if set before the first batch, a format may leave other columns unread
    error_cells: frozenset[str] = frozenset()  # such as #REF!, where a workbook says that they are errors
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, then by code
    missing_kinds: dict[str, list[str]] = field(default_factory=dict)  # by column, where several became one blank
    sha256: str | None = None
    unended_line: int | None = None  # the last one, once it is read, if it has no line ending
    remarks: list[Notice] = field(default_factory=list)

    @property
    def filtered_by_where(self) -> int:
        """How many rows `where` left out."""
        return self.filtered - self.set_aside.total()

    @property
    def notices(self) -> list[Notice]:
        """What there is to say of how the file was read. It is complete only after the last batch."""
        notices = []
        if self.skipped:
            lines = "line" if self.skipped == 1 else "lines"
            message = f"{self.name}: skipped {self.skipped:,} empty, title, header or total {lines}."
            notices.append(Notice("skipped-lines", message))
        if self.where:
            message = f"{self.name}: left out {self.filtered_by_where:,} rows for which this is not true: {self.where}"
            notices.append(Notice("filtered-rows", message))
        for cause, rows in (+self.set_aside).items():
            notices.append(Notice("other-periods", f"{self.name}: set aside {rows:,} rows in which {cause}."))
        if self.unended_line:
            notices.append(
                Notice("unended-line", f"{self.name}: the last line has no line ending, so it may be cut off.")
            )
        return notices + self.remarks

    def error(self, row: BadRow) -> InputError:
        """The error for a bad row, which names this file and the line."""
        return InputError(f"{self.name}, {self.line_word} {row.line}: {row.cause}.\n{row.remedy}")

    def whole(self) -> Batch:
        """Read every row into one batch. A malformed row is an error, and so is a file with no rows."""
        batches = []
        for batch in self.batches:
            if batch.malformed:
                raise self.error(batch.malformed[0])
            batches.append(batch)
        if not sum(map(len, batches)):
            raise no_rows_error([self])
        lines = np.concatenate([batch.lines for batch in batches])
        cells = joined_cells([batch.cells for batch in batches])
        names = cells.column_names
        pieces = cells.columns
        del batches, batch, cells  # so that each column's pieces are freed as it is joined
        return Batch(pa.table([pieces.pop(0).combine_chunks() for _ in names], names), lines)


def no_rows_error(sources: Sequence[Source]) -> InputError:
    """The error that says why these files, read as one, gave no row."""
    name = name_of([source.name for source in sources])
    if set_aside := sum((source.set_aside for source in sources), Counter[str]()):
        causes = ", and ".join(f"in {rows:,} {cause}" for cause, rows in set_aside.items())
        return InputError(f"{name} has no row that the outcomes follow: {causes}.\nCheck the periods of --as-of.")
    if filtered := sum(source.filtered for source in sources):
        return InputError(
            f"{name}: `where` is true of none of its {filtered:,} rows.\nCheck its values and their spelling."
        )
    return InputError(f"{name} has no rows under its header.")


def name_of(files: Sequence[str]) -> str:
    """One name for some files that are read as one."""
    return f"{files[0]} to {files[-1]} ({len(files)} files)" if len(files) > 1 else files[0]


def bad_rows_with_text(batch: Batch, bad: Mapping[int, BadRow], separator: str | None) -> list[BadRow]:
    """The bad rows, each with its cells joined into a line as its `text`. `bad` is keyed by position in the batch."""
    if not bad:
        return []
    columns = (as_text(column.combine_chunks()).to_pylist() for column in batch.cells.take(list(bad)).columns)
    texts = ((separator or ",").join(cells) for cells in zip(*columns, strict=True))
    return [replace(row, text=text) for row, text in zip(bad.values(), texts, strict=True)]


def require_narrow(width: int, file: str) -> None:
    """Refuse a file that has more than MAX_COLUMNS columns."""
    if width > MAX_COLUMNS:
        raise InputError(f"{file} has {width:,} columns, over the limit of {MAX_COLUMNS:,}.\nKeep those you need.")


def column_names(header: Sequence[str], file: str) -> list[str]:
    """The names in a header, with spaces tidied and blank ones named by position. A repeated name is refused."""
    require_narrow(len(header), file)
    names: dict[str, int] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"{UNNAMED}{position}"
        if name in names:
            raise InputError(
                f"{file}: columns {names[name]} and {position} are both named {quoted(name)}.\n"
                "Rename one. If the file has no header: --set data.header=false"
            )
        names[name] = position
    return list(names)


USUAL_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "(null)", "?", ".", "\\n"})


@dataclass(frozen=True)
class Origins:
    """The file and line that each row came from, where several files are read as one. Indexing selects rows."""

    sources: Sequence[Source]
    files: Indices  # for each row, its place in `sources`
    lines: Indices

    @classmethod
    def of(cls, sources: Sequence[Source], lines: Sequence[Indices]) -> "Origins":
        """The origins of these files' rows, end to end. `lines` has an array of line numbers for each file."""
        files = np.repeat(np.arange(len(sources), dtype=np.min_scalar_type(len(sources))), list(map(len, lines)))
        return cls(sources, files, np.concatenate(lines))

    def __getitem__(self, rows: Indices) -> "Origins":
        return Origins(self.sources, self.files[rows], self.lines[rows])

    @property
    def name(self) -> str:
        return name_of([source.name for source in self.sources])

    def place(self, row: int) -> str:
        """Where a row is, for a message: "loans.csv, line 7"."""
        source = self.sources[self.files[row]]
        return f"{source.name}, {source.line_word} {self.lines[row]}"

    def error(self, row: int, cause: str, remedy: str) -> InputError:
        """The error for a bad row, which names its file and line."""
        return InputError(f"{self.place(row)}: {cause}.\n{remedy}")
