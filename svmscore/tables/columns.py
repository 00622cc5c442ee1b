"""Typed columns, and finding a column by the name a user typed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.errors import InputError, quoted, suggestion

MISSING_LEVEL = ""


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
        wanted = set(names)
        return np.array([name in wanted for name in self.names], bool)[self.codes]

    def mass(self, weights: Floats | None = None) -> dict[str, float]:
        """The weight on each level that occurs, by name."""
        totals = np.bincount(self.codes, weights, len(self.names))
        return dict(sorted((self.names[code], float(totals[code])) for code in np.flatnonzero(totals).tolist()))


Column = Floats | Levels  # numbers are floats, with NaN for missing
Columns = Mapping[str, Column]


def loose(name: str) -> str:
    """A name without the differences that a spreadsheet or a retyping brings."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name).strip().casefold())


def find_column(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    wanted = loose(name)
    alike = [each for each in names if loose(each) == wanted]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, names: Sequence[str], file: str, asked_by: str) -> str:
    found = find_column(name, names)
    if found is None:
        raise InputError(f"{file} has no column {quoted(name)}, which {asked_by} needs.\n{suggestion(name, names)}")
    return found


def words_of(name: str) -> list[str]:
    """`loanID_2` is loan, id, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
