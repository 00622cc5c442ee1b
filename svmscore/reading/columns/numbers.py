"""Numbers as people write them: decimal commas, grouped thousands, per cent and currency signs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.arrays import Floats, Mask
from svmscore.reading.columns.cells import MarkerSettings, as_levels, missing_markers, recoding
from svmscore.reading.columns.spelling import DECORATIONS, number_pattern
from svmscore.reading.columns.values import MISSING_LEVEL
from svmscore.reading.files.batch import USUAL_MISSING
from svmscore.reading.files.mixed import MIXED, as_text, numeric_codes, stored_numbers, widened
from svmscore.reading.files.names import for_column

_MARKS = (".", ",")
_HEAD = 200  # cells


def _mask(values: pa.Array) -> Mask:
    return values.to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers, with masks that say how each cell was written."""

    values: Floats  # NaN where blank or unreadable
    unreadable: Mask
    ambiguous: Mask  # the part of `unreadable` that a known decimal mark would settle
    percent: Mask
    recoded: Mask  # such a cell has no unit of its own

    def in_another_unit(self, percent: bool) -> Mask:
        """Which cells lack a % sign if `percent`, or have one if not. Zeros and recoded cells suit either unit."""
        return (self.percent != percent) & (np.abs(self.values) > 0) & ~self.recoded


class NumberCells:
    """A column's cells, read as far as they can be without knowing the decimal mark."""

    def __init__(self, cells: pa.Array, markers: frozenset[str], recode: Mapping[str, float] | None = None) -> None:
        self._cells = cells
        self._markers = markers
        self._codes = numeric_codes(markers)
        self.percent = self._recoded = np.zeros(len(cells), bool)
        self._given: Floats | None = None  # numbers that are stored or recoded, and so never parsed; NaN elsewhere
        self._is_text = pa.types.is_string(cells.type) or cells.type == MIXED
        if not pa.types.is_string(cells.type):
            self._given = stored_numbers(cells).to_numpy(zero_copy_only=False)
            added_markers = markers - USUAL_MISSING
            if cells.type == MIXED and added_markers:  # a marker may name a code by its label
                self._given = np.where(as_levels(cells, added_markers).isin([MISSING_LEVEL]), np.nan, self._given)
        if recode:
            levels = as_levels(cells, frozenset(), recode)
            meant = np.array([recode.get(name, np.nan) for name in levels.names])[levels.codes]
            self._recoded = ~np.isnan(meant)
            self._given = np.where(self._recoded, meant, np.nan if self._given is None else self._given)
        if self._given is None:
            self._scan(cells)
            self.blank = self._no_text
            return
        self.blank = np.isnan(self._given)
        if self._is_text:
            self._scan(pc.if_else(self.blank, as_text(cells), None))
            self.blank &= self._no_text

    def _scan(self, text: pa.Array) -> None:
        """Find the blank cells, and cast the others if all are plain numbers. If not, strip signs such as % and $."""
        self._text = text.fill_null("")
        self._plain = _cast(text)
        if self._plain is not None:
            self._no_text = np.isnan(self._plain)
            return
        self._text = pc.utf8_trim_whitespace(self._text)
        markers = pa.array(self._markers, pa.string())
        self._no_text = _mask(pc.is_in(pc.ascii_lower(self._text), markers))
        self._plain = _cast(pc.if_else(self._no_text, None, self._text))
        if self._plain is not None and self._text.equals(text):
            self._text = text  # nothing was trimmed, so no copy need be kept
        if self._plain is None:
            self._no_text = _mask(pc.is_in(pc.utf8_lower(self._text), markers))
            self.percent = _mask(pc.ends_with(self._text, "%")) & ~self._no_text
            self._text = _undecorated(self._text)

    @cached_property
    def _valid(self) -> dict[str, Mask]:
        """For each decimal mark, which cells are numbers under it."""
        return {
            mark: _mask(pc.match_substring_regex(self._text, number_pattern(mark))) & ~self._no_text for mark in _MARKS
        }

    @cached_property
    def votes(self) -> dict[str, int]:
        """For each decimal mark, how many cells are numbers only under it."""
        if not self._is_text or (self._plain is not None and not self._has_points):
            return dict.fromkeys(_MARKS, 0)
        # No plain number needs a decimal comma, so the first cells that need a point settle it.
        if self._plain is not None and len(self.blank) > _HEAD:
            head_votes = NumberCells(self._text[:_HEAD], self._markers).votes
            if head_votes["."]:
                return head_votes
        point = self._valid["."]
        comma = self._valid[","]
        return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}

    @property
    def mostly_numbers(self) -> bool:
        """Whether more than half of the filled cells are numbers, under either decimal mark."""
        if not self._is_text or self._plain is not None:
            return True
        is_number = self._valid["."] | self._valid[","] | (self._no_text & ~self.blank)
        return 2 * is_number.sum() > (~self.blank).sum()

    @cached_property
    def _has_points(self) -> bool:
        return any(pc.any(pc.match_substring(text, ".")).as_py() for text in (self._text[:_HEAD], self._text))

    def read(self, mark: str | None, lone_point_is_decimal: bool) -> Numbers:
        """Read the cells as numbers, with this decimal mark.

        With no `mark`, a cell such as 1,500 is ambiguous; so is 1.500, unless `lone_point_is_decimal`.
        """
        ambiguous = np.zeros(len(self.blank), bool)
        if not self._is_text:
            values = np.asarray(self._given)
        elif self._plain is not None and (mark == "." or (not mark and lone_point_is_decimal) or not self._has_points):
            values = self._plain
        elif mark:
            values = self._values_under(mark)
        else:
            point = self._values_under(".")
            comma = self._values_under(",")
            ambiguous = self._valid["."] & self._valid[","] & (point != comma)
            if lone_point_is_decimal:
                ambiguous &= _mask(pc.match_substring(self._text, ","))
            values = np.where(ambiguous, np.nan, np.where(self._valid["."], point, comma))
        if self._is_text and self._given is not None:
            values = np.where(np.isnan(self._given), values, self._given)
        unreadable = ~np.isfinite(values) & ~self.blank
        if self._codes or unreadable.any():
            values = np.where(unreadable | np.isin(values, self._codes) & ~self._recoded, np.nan, values)
        if unreadable.any():  # a marker such as inf reads as a number, and one may be spelt with other accents
            unreadable[unreadable] = ~as_levels(self._cells.filter(unreadable), self._markers).isin([MISSING_LEVEL])
        return Numbers(values, unreadable, ambiguous & unreadable, self.percent, self._recoded)

    def _values_under(self, mark: str) -> Floats:
        digits = pc.replace_substring_regex(self._text, "[, ']" if mark == "." else "[. ']", "")
        digits = pc.if_else(self._valid[mark], pc.replace_substring(digits, ",", "."), None)
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def number_cells(
    cells: pa.Array, reading: MarkerSettings, column: str, words: Mapping[str, float] | None = None
) -> NumberCells:
    """A column's `NumberCells`, under the settings' markers and recodings.

    `words` stand for numbers too, unless the settings say otherwise.
    """
    markers = missing_markers(reading, column)
    if pa.types.is_float32(cells.type):
        codes = [*markers, *for_column(reading.special, column)]
        cells = widened(cells, codes)
    unmarked = {word: number for word, number in (words or {}).items() if word not in markers}
    return NumberCells(cells, markers, unmarked | recoding(reading, column))


class Marks(Protocol):
    """The settings that name the decimal mark and the thousands separator."""

    @property
    def decimal(self) -> str | None: ...

    @property
    def thousands(self) -> str | None: ...


def given_mark(reading: Marks) -> str | None:
    """The decimal mark that the settings give, or that their thousands separator implies. None if neither does."""
    return reading.decimal or {",": ".", ".": ","}.get(reading.thousands or "")


def likeliest_mark(columns: Iterable[NumberCells]) -> str | None:
    """The decimal mark that the columns show, if they agree on one; each column speaks by its majority."""
    marks = set()
    for column in columns:
        point = column.votes["."]
        comma = column.votes[","]
        if point != comma:
            marks.add("." if point > comma else ",")
    return marks.pop() if len(marks) == 1 else None


def _cast(text: pa.Array) -> Floats | None:
    """Read a column of nothing but plain numbers in the fast way. None if it holds anything else."""
    try:
        text[:_HEAD].cast(pa.float64())  # failing is slow for every cell that fails, so try a few first
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values


def _undecorated(text: pa.Array) -> pa.Array:
    for pattern, replacement in DECORATIONS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
