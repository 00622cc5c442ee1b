"""Working out a training file's column types."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.config.schema import Reading
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import InputError, quoted, shell_word
from svmscore.core.notices import Notice
from svmscore.reading.columns.cells import as_levels, missing_markers
from svmscore.reading.columns.dates import learn_style
from svmscore.reading.columns.numbers import NumberCells, Numbers, given_mark, likeliest_mark, number_cells
from svmscore.reading.columns.schema import AMBIGUOUS_REMEDY, ColumnType, lone_point_is_decimal
from svmscore.reading.columns.stray_words import MARK_REMEDY, StrayWords
from svmscore.reading.columns.values import Column, Levels
from svmscore.reading.files.batch import BadRow
from svmscore.reading.files.mixed import MIXED, as_text, stored_numbers
from svmscore.reading.files.names import named
from svmscore.reading.files.reader import Table

STRAY_WORDS = 0.05  # below this share, words among numbers are an error and not categories
MOST_CODES = 20  # with more distinct numbers than this, they are amounts, however many words are among them


@dataclass(frozen=True)
class Inferred:
    """A column's type, its values under that type, and any notice about the choice."""

    type: ColumnType
    values: Column
    notice: Notice | None = None


class Inference:
    """Works out the types of a whole table's columns, one at a time as they are asked for."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table = table
        self.reading = reading
        self._stray = StrayWords()
        self._strays_at: list[tuple[int, str, str]] = []  # row, column, why
        self._cells: dict[str, NumberCells] = {}

    def levels(self, name: str) -> Levels:
        """A column's cells as categories."""
        return as_levels(self.table.rows.column(name), missing_markers(self.reading, name))

    def category(self, name: str, notice: Notice | None = None) -> Inferred:
        """Type a column as categories."""
        return Inferred(ColumnType(name=name, kind="category"), self.levels(name), notice)

    def number_or_category(self, name: str) -> Inferred:
        """Type a column as numbers, unless it is plainly categories."""
        if named(name, self.reading.recode):
            return self.number(name)
        if self._is_labelled(name):
            return self.category(name)
        mark, numbers = self._read(name)
        words = int((numbers.unreadable & ~numbers.ambiguous).sum())
        filled = int((~self.number_cells(name).blank).sum())
        if not words or words < STRAY_WORDS * filled or (words == 1 and filled > 5):
            return self._checked(name, mark, numbers)
        if 2 * words > filled:
            return self.category(name)
        if len(np.unique(numbers.values[~np.isnan(numbers.values)])) > MOST_CODES:
            return self._checked(name, mark, numbers)
        example = self._cell(name, int(numbers.unreadable.argmax()))
        finding = (
            f"column {quoted(name)} is mostly numbers, but {words:,} cells are words such as {quoted(example)}, so it "
            "is read as categories."
        )
        remedy = "List it in data.categorical, or those words in data.missing or data.recode."
        return self.category(name, Notice("mixed-column", finding, name, remedy))

    def number(self, name: str) -> Inferred:
        """Type a column as numbers. Words among them are kept for `require_no_stray_words` to refuse."""
        return self._checked(name, *self._read(name))

    def numbers_in(self, name: str) -> Floats | None:
        """A column's numbers, unchecked, with NaN for any other cell. None if it is mostly text."""
        return self._read(name)[1].values if self.number_cells(name).mostly_numbers else None

    def date(self, name: str) -> ColumnType:
        """The type of a column of dates, with the spelling that its cells show."""
        table = self.table
        levels = self.levels(name)
        style = learn_style(levels, name, table.source, table.rows.lines, self.reading.date_format)
        spelling = None if style.is_given else style.spelling
        return ColumnType(
            name=name, kind="date", date_spelling=spelling, first_year=style.first_year, real_dates=style.real
        )

    def require_no_stray_words(self, target: str, categorical: list[str] | None) -> None:
        """Refuse words in the columns that have been typed as numbers so far. Until then, such a word is a blank."""
        if not self._strays_at:
            return
        source = self.table.source
        lines = self.table.rows.lines
        row, name, why = self._strays_at[0]
        in_first_row = sum(stray_row == 0 for stray_row, _, _ in self._strays_at)
        if in_first_row > max(1, len(self._strays_at) / 2) and not self._cell(target, 0).isdigit():
            remedy = f"To read that line as the header: --target {shell_word(self._cell(target, 0))}"
            raise source.error(BadRow(lines[0], "this looks like a second header", remedy))
        cause = f"column {quoted(name)} holds {quoted(self._cell(name, row))}, {why}"
        raise source.error(
            BadRow(lines[row], cause, self._stray.remedy(self.reading, categorical) if self._stray else MARK_REMEDY)
        )

    def _is_labelled(self, name: str) -> bool:
        """Whether the column holds codes that a statistics package shows as words, every one."""
        cells = self.table.rows.column(name)
        if cells.type != MIXED:
            return False
        shown = as_text(cells).filter(stored_numbers(cells).is_valid()).unique()
        return len(shown) > 0 and bool(NumberCells(shown, frozenset()).read(".", True).unreadable.all())

    def reject(self, rows: Mask, name: str, why: str, remedy: str) -> InputError:
        """The error for the first of these rows, which quotes its cell in this column."""
        row = int(rows.argmax())
        cause = f"column {quoted(name)} holds {quoted(self._cell(name, row))}, {why}"
        return self.table.source.error(BadRow(self.table.rows.lines[row], cause, remedy))

    def _cell(self, name: str, row: int) -> str:
        return as_text(self.table.rows.column(name)[row : row + 1])[0].as_py()

    def number_cells(self, name: str) -> NumberCells:
        """A column's `NumberCells`, which are made once and kept."""
        if name not in self._cells:
            self._cells[name] = number_cells(self.table.rows.column(name), self.reading, name)
        return self._cells[name]

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark that the file's columns of numbers agree on, if any."""
        columns = map(self.number_cells, self.table.rows.cells.column_names)
        return likeliest_mark(column for column in columns if column.mostly_numbers)

    def _read(self, name: str) -> tuple[str | None, Numbers]:
        """A column's decimal mark, and its numbers under that mark."""
        cells = self.number_cells(name)
        mark = given_mark(self.reading) or likeliest_mark([cells]) or self._file_mark
        return mark, cells.read(mark, lone_point_is_decimal(self.table.source))

    def _checked(self, name: str, mark: str | None, numbers: Numbers) -> Inferred:
        """Type a column as these numbers, unless some can be read in two ways or only some have a % sign."""
        if numbers.ambiguous.any():
            raise self.reject(numbers.ambiguous, name, "which can be read in two ways", AMBIGUOUS_REMEDY)
        if numbers.unreadable.any():
            why = f"but its other {np.isfinite(numbers.values).sum():,} values are numbers"
            self._strays_at.append((int(numbers.unreadable.argmax()), name, why))
            self._stray.add(name, self.table.rows.column(name).filter(numbers.unreadable))
        percent = bool(numbers.percent.any())
        bare = numbers.in_another_unit(True)
        if percent and bare.any():
            odd = bare if bare.sum() <= numbers.percent.sum() else numbers.percent
            raise self.reject(odd, name, "but only some of its values have a % sign", "Write them all in one way.")
        return Inferred(ColumnType(name=name, kind="number", decimal=mark, percent=percent), numbers.values)
