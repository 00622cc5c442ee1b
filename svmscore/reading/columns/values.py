"""Typed columns: numbers as floats, and categories as codes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.threads import on_threads

MISSING_LEVEL = ""
NOISE = 1e-13  # numbers that differ by a smaller share of their size differ only by rounding


@dataclass(frozen=True)
class Levels:
    """A column of categories: row i holds names[codes[i]]. Indexing selects rows, as for an array."""

    codes: Indices
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Indices | slice) -> "Levels":
        return Levels(self.codes[rows], self.names)

    def isin(self, names: Iterable[str]) -> Indices:
        """A mask of the rows that hold one of these levels."""
        wanted = set(names)
        return np.array([name in wanted for name in self.names], bool)[self.codes]

    def mass(self, weights: Floats | None = None) -> dict[str, float]:
        """The weight on each level that occurs, by name."""
        totals = np.bincount(self.codes, weights, len(self.names))
        return dict(sorted((self.names[code], float(totals[code])) for code in np.flatnonzero(totals).tolist()))


Column = Floats | Levels  # numbers are floats, with NaN for missing
Columns = Mapping[str, Column]


@dataclass(frozen=True)
class Sorted:
    """A column of numbers that was sorted once: row i holds distinct[codes[i]]. The last of `distinct` is NaN."""

    distinct: Floats
    codes: Indices
    is_noisy: bool = False  # whether numbers that differed only by rounding were taken as one

    @classmethod
    def of(cls, values: Floats) -> "Sorted":
        """Sort a column, taking numbers that differ only by rounding as one."""
        keys = np.where(np.isnan(values), np.inf, values)  # a sort is much slower where there is a NaN
        order = np.argsort(keys)
        ordered = keys.take(order)
        is_new = np.append(True, ordered[1:] != ordered[:-1])[: len(values)]
        distinct = ordered[is_new & (ordered < np.inf)]
        gaps = np.diff(distinct / 2)
        is_noise = (gaps < NOISE * np.abs(distinct[1:] / 2)) & (gaps < 0.25)
        if is_noise.any():  # the greatest stands for each run, but the least of all stays, so that the range does
            is_new[np.flatnonzero(is_new)[1 : len(distinct)][is_noise]] = False
            distinct = np.append(distinct[0], distinct[np.append(~is_noise, True)][1:])
        codes = np.empty(len(values), np.min_scalar_type(len(distinct) + 1))
        codes[order] = np.cumsum(is_new, dtype=codes.dtype) - 1
        return cls(np.append(distinct, np.nan), codes, bool(is_noise.any()))

    def __getitem__(self, rows: Indices) -> "Sorted":
        return Sorted(self.distinct, self.codes.take(rows), self.is_noisy)


class SortedColumns(Mapping[str, Column]):
    """Columns that were each sorted once.

    Any choice of their rows shares that order, so no fold sorts or copies them.
    """

    def __init__(self, coded: Mapping[str, Sorted | Levels], rows: Indices | None = None) -> None:
        self._coded = coded
        self._rows = rows

    @classmethod
    def of(cls, columns: Columns) -> "SortedColumns":
        """Sort each column of numbers, unless that has been done already."""
        if isinstance(columns, SortedColumns):
            return columns

        def coded(name: str) -> Sorted | Levels:
            values = columns[name]
            return values if isinstance(values, Levels) else Sorted.of(values)

        return cls(dict(zip(columns, on_threads(coded, columns), strict=True)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._coded)

    def __len__(self) -> int:
        return len(self._coded)

    def __contains__(self, name: object) -> bool:
        return name in self._coded

    def __getitem__(self, name: str) -> Column:
        coded = self.coded(name)
        return coded if isinstance(coded, Levels) else coded.distinct.take(coded.codes)

    def coded(self, name: str) -> Sorted | Levels:
        """A column as codes into its distinct values or levels."""
        return self._coded[name] if self._rows is None else self._coded[name][self._rows]

    def only(self, names: Iterable[str]) -> "SortedColumns":
        """A view of some of the columns."""
        return SortedColumns({name: self._coded[name] for name in names}, self._rows)

    def at(self, rows: Indices) -> "SortedColumns":
        """A view of some of the rows."""
        return SortedColumns(self._coded, rows if self._rows is None else self._rows[rows])


class SomeRows(Mapping[str, Column]):
    """Some rows of a table's columns. A column's are copied only when it is asked for."""

    def __init__(self, columns: Columns, rows: Indices) -> None:
        self._columns = columns
        self._rows = rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        return self._columns[name][self._rows]


def by_value(columns: Columns, name: str, function: Callable[[Column], np.ndarray]) -> np.ndarray:
    """Apply a function to each row's value in a column. Where the distinct values are known, it runs on those alone."""
    if isinstance(columns, SortedColumns) and isinstance(coded := columns.coded(name), Sorted):
        return function(coded.distinct).take(coded.codes)
    return function(columns[name])


def is_blank(values: Column) -> Mask:
    """Which rows have no value, in a column of numbers or of categories."""
    return values.isin([MISSING_LEVEL]) if isinstance(values, Levels) else np.isnan(values)


def column_of(values: Sequence[float | str]) -> Column:
    """A column with one row for each value: categories if they are text, and otherwise numbers."""
    return Levels(np.arange(len(values)), list(map(str, values))) if isinstance(values[0], str) else np.array(values)


def levels_in(columns: Columns) -> dict[str, Sequence[str]]:
    """The names of the levels in each column of categories."""
    return {name: values.names for name, values in columns.items() if isinstance(values, Levels)}
