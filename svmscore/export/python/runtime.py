"""The helpers that every exported file carries. They read one value as `bucket` reads a column."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real

from svmscore.reading.columns.date_text import DateStyle
from svmscore.reading.columns.spelling import DECORATIONS, level_key, level_name, number_pattern
from svmscore.reading.files.names import loose

_NUMBER_PATTERNS = {mark: re.compile(number_pattern(mark), re.ASCII) for mark in ".,"}


@dataclass
class Column:
    """One input of the model. `words` gives what each level stands for, where None is a blank."""

    name: str
    words: Mapping[str, float | None]
    _by_key: dict[str, float | None] = field(init=False)

    def __post_init__(self) -> None:
        ordered = sorted(self.words.items(), key=lambda pair: (pair[1] is not None, pair[0]), reverse=True)
        self._by_key = {level_key(word): meaning for word, meaning in ordered}

    def cell(self, row: Mapping[str, object]) -> object:
        if self.name in row:
            return row[self.name]
        alike = [key for key in row if loose(key) == loose(self.name)]
        if len(alike) != 1:
            raise ValueError(f"column {self.name!r} is absent. For a blank, give None.")
        return row[alike[0]]

    def meaning(self, value: object, otherwise: float) -> float | None:
        if isinstance(value, float) and math.isfinite(value) and value.is_integer():
            value = int(value)
        name = level_name(str(value))
        if name not in self.words and isinstance(value, Decimal):
            name = f"{value.normalize():f}"
        return self.words[name] if name in self.words else self._by_key.get(level_key(name), otherwise)


@dataclass
class Category(Column):
    """A column of levels. A level is read as its place among them, from 1, or on a card as its points."""

    unseen: int = 0

    def read(self, row: Mapping[str, object]) -> float | None:
        value = self.cell(row)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return None
        return self.meaning(value, self.unseen)


@dataclass
class Number(Column):
    """A column of amounts, which may come as numbers or as text."""

    blank_codes: Sequence[float] = ()
    decimal: str | None = None
    percent: bool = False
    recoded: bool = False

    def read(self, row: Mapping[str, object]) -> float | None:
        value = self.cell(row)
        if value is None:
            return None
        if type(value).__name__ == "float32":  # numpy's, whose 0.7 is a little under 0.7
            value = float(str(value))
        stored = type(value) in (float, int) or (isinstance(value, Real | Decimal) and not isinstance(value, bool))
        try:
            number = float(value) if stored else math.inf  # type: ignore[arg-type]
        except (OverflowError, ValueError):
            number = math.inf
        if self.recoded or math.isinf(number):
            if (meant := self.meaning(value, math.inf)) != math.inf:
                return meant
            number = number if stored else self._parsed(str(value).strip())
        if math.isnan(number) or number in self.blank_codes:
            return None
        if math.isinf(number):
            raise ValueError(f"column {self.name!r} holds {value!r}, which is not a number.")
        if number and self.percent != (not stored and str(value).strip().endswith("%")):
            signs = "% signs" if self.percent else "no % signs"
            raise ValueError(f"column {self.name!r} holds {value!r}, but in training it had {signs}.")
        return number

    def _parsed(self, text: str) -> float:
        """Infinite if it is no number."""
        if not _NUMBER_PATTERNS[self.decimal or "."].match(text):
            for pattern, replacement in DECORATIONS:
                text = re.sub(pattern, replacement, text)
        readings = [
            float(re.sub("[, ']" if mark == "." else "[. ']", "", text).replace(",", "."))
            for mark in self.decimal or ".,"
            if _NUMBER_PATTERNS[mark].match(text)
        ]
        if len(set(readings)) > 1 and "," in text:
            raise ValueError(f"column {self.name!r} holds {text!r}, which can be read in two ways.")
        return readings[0] if readings else math.inf


@dataclass
class Date(Column):
    """A column of dates, which only a formula reads."""

    style: DateStyle = field(default_factory=DateStyle)

    def read(self, row: Mapping[str, object]) -> float | None:
        """As the number YYYYMMDD, from a date, ISO text, or text as training had it."""
        value = self.cell(row)
        if value is None or str(value) == "NaT" or self.meaning(value, 0) is None:
            return None
        packed = self.style.packed(level_name(str(value)))
        if packed is None:
            raise ValueError(f"column {self.name!r} holds {value!r}, which is not a date such as 2024-07-01.")
        return None if math.isnan(packed) else packed


def interpolate(value: float, curve: tuple[Sequence[float], Sequence[float]]) -> float:
    """The height of a curve of straight pieces, which is level beyond its ends."""
    knots, heights = curve
    after = bisect_right(knots, value)
    if not 0 < after < len(knots):
        return heights[-1 if after else 0]
    slope = (heights[after] - heights[after - 1]) / (knots[after] - knots[after - 1])
    return slope * (value - knots[after - 1]) + heights[after - 1]


def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 100)))


def too_large(columns: Sequence[Category | Number | Date], row: Mapping[str, object]) -> ValueError:
    """The error for a score that overflowed. It names the column with the largest value."""
    largest = max(columns, key=lambda column: abs(column.read(row) or 0))
    return ValueError(f"column {largest.name!r} holds a value that is too large to score.")
