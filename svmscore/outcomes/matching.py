"""Matching applications to the rows of a file of outcomes: by id, and under --as-of by period too."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from svmscore.config.schema import Data
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.outcomes.file import AsOf, OutcomesFile
from svmscore.reading.columns.cells import as_levels, missing_markers
from svmscore.reading.columns.ids import id_keys, loose_id, many_match_loosely
from svmscore.reading.columns.periods import is_calendar, read_periods, whole_periods
from svmscore.reading.columns.schema import Schema, SchemaReader
from svmscore.reading.files.batch import Batch, Origins, Source
from svmscore.reading.files.names import find_column

ABSENT = -1
FEWEST_LISTED = 10  # fewer loans may all default by chance


@dataclass
class Matches:
    """A tally of how DATA's rows matched a file of outcomes. `exact` and `near` hold places among that file's ids."""

    rows: int = 0
    booked: int = 0
    exact: list[Indices] = field(default_factory=list)
    near: list[Indices] = field(default_factory=list)  # but for leading zeros or case
    example: str = ""  # of DATA's ids

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(
            self.rows + other.rows,
            self.booked + other.booked,
            self.exact + other.exact,
            self.near + other.near,
            self.example or other.example,
        )

    def notices(self, file: OutcomesFile, data: str) -> Iterator[Notice]:
        """What to say of the join: how many rows matched, and whether the two files' ids seem to disagree."""
        yield from file.table.source.notices
        exact = np.unique(np.concatenate([np.empty(0, int), *self.exact]))
        near = np.setdiff1d(np.concatenate([np.empty(0, int), *self.near]), exact)
        if many_match_loosely(len(near), len(exact) + len(near)):
            finding = (
                f"{len(near):,} ids in {file.name}, such as {quoted(file.ids[near[0]])}, differ from those in {data} "
                "only by leading zeros or case, so their outcomes would be lost."
            )
            yield Notice("unmatched-outcomes", finding, remedy="Save the ids as text, alike in both files.")
        elif not len(exact):
            finding = (
                f"{file.name} and {data} have no id in common: one has {quoted(file.ids[0])}, and the other "
                f"{quoted(self.example)}."
            )
            yield Notice("unmatched-outcomes", finding, remedy="Check that they are of the same loans, and data.id.")
        keys = [file.key, file.as_of.column] if file.as_of else [file.key]
        finding = f"{self.booked:,} of {self.rows:,} rows are in {file.name}, by {' and '.join(map(quoted, keys))}"
        absent = len(np.setdiff1d(file.loans[file.is_followed], exact))
        yield Notice("joined-outcomes", f"{finding}; {absent:,} of its loans are not in {data}.")


class OutcomeIndex:
    """Finds a loan's row in a file of outcomes."""

    def __init__(self, file: OutcomesFile) -> None:
        self.file = file
        self.loans = {loan: place for place, loan in enumerate(file.ids)}
        self.loosely = {loose: place for loan, place in self.loans.items() if (loose := loose_id(loan)) != loan}
        self._periods = len(file.as_of.periods) if file.as_of else 1
        self._order = np.argsort(file.slots)
        self._slots = file.slots[self._order]

    def rows(self, loans: Indices, periods: Indices | int) -> Indices:
        """The file's row for each loan and period, or ABSENT. Both are given as places among the file's own."""
        slots = loans * self._periods + periods
        found = np.searchsorted(self._slots, slots).clip(max=len(self._slots) - 1)
        return np.where((self._slots[found] == slots) & (loans != ABSENT), self._order[found], ABSENT)


class Join:
    """Matches the rows of one file of DATA to those of a file of outcomes."""

    def __init__(self, index: OutcomeIndex, source: Source, data: Data, id_name: str | None) -> None:
        file = index.file
        self._index = index
        self._source = source
        self._data = data
        self._places: dict[str, int] = {}  # among the as-of periods, by how DATA writes a period
        key = find_column(file.key, source.columns) or (id_name and find_column(id_name, source.columns))
        if not key:
            raise InputError(
                f"{source.name} has no column {quoted(file.key)}, by which to join {file.name}.\n"
                "Name its id: --set data.id=COLUMN"
            )
        self.key = key
        self.period = find_column(file.as_of.column, source.columns) if file.as_of else None
        if file.as_of and not self.period:
            raise InputError(
                f"{source.name} has no column {quoted(file.as_of.column)}, and the outcomes in {file.name} are as of "
                "a period.\nAdd that column, to say in which period each row's values were known."
            )
        self._is_followed = np.append(file.is_followed, True) if file.as_of else None

    def snapshots(self, batch: Batch) -> Batch:
        """The rows of a batch that can be joined: all of them, unless the outcomes were made under --as-of.

        Then they are the rows of the as-of periods whose loans were open and not in default. The others are counted.
        They are not declined applicants, and a later period's row may show the outcome.
        """
        if self._is_followed is None or not len(batch):
            return batch
        in_periods = np.flatnonzero(self._period_places(batch) != ABSENT)
        rows = self.match(Batch(batch.cells.take(in_periods), batch.lines[in_periods]))[0]
        kept = in_periods[self._is_followed[rows]]
        as_of = self._index.file.as_of
        assert as_of
        elsewhere = f"{quoted(as_of.column)} is not {listed(as_of.names, 4)}"
        self._source.set_aside[elsewhere] += len(batch) - len(in_periods)
        self._source.set_aside["the loan was already closed or in default"] += len(in_periods) - len(kept)
        self._source.filtered += len(batch) - len(kept)
        filtered = np.sort(np.append(batch.filtered, np.delete(batch.lines, kept)))
        return replace(batch, cells=batch.cells.take(kept), lines=batch.lines[kept], filtered=filtered)

    def match(self, batch: Batch) -> tuple[Indices, Matches]:
        """For each row of the batch, its row in the file of outcomes, or ABSENT; and a tally of the matches."""
        index = self._index
        ids = id_keys(batch.column(self.key)).to_pylist()
        loans = np.array([index.loans.get(loan, ABSENT) for loan in ids], int)
        others = (loose_id(ids[row]) for row in np.flatnonzero(loans == ABSENT).tolist() if ids[row])
        near = np.array([index.loans.get(loan, index.loosely.get(loan, ABSENT)) for loan in others], int)
        rows = index.rows(loans, self._period_places(batch))
        exact = loans[rows != ABSENT]
        return rows, Matches(len(ids), len(exact), [exact], [near[near != ABSENT]], next(iter(ids), ""))

    def _period_places(self, batch: Batch) -> Indices | int:
        """Each row's place among the as-of periods, or ABSENT. It is 0 for all if the file has no such periods."""
        as_of = self._index.file.as_of
        if not (as_of and self.period and len(batch)):
            return 0
        levels = as_levels(batch.column(self.period), missing_markers(self._data, self.period))
        if not self._places.keys() >= set(levels.names):
            origins = Origins.of([self._source], [batch.lines])
            dates = read_periods(levels, self.period, origins, self._data.date_format)
            by_level = dates[np.unique(levels.codes, return_index=True)[1]]
            self._places |= dict(zip(levels.names, self._places_of(by_level, as_of), strict=True))
        return np.array([self._places[name] for name in levels.names])[levels.codes]

    def _places_of(self, dates: np.ndarray, as_of: AsOf) -> list[int]:
        is_known = ~np.isnan(dates)
        if is_known.any() and is_calendar(dates) != as_of.in_months:
            raise InputError(
                f"column {quoted(as_of.column)} holds dates in only one of {self._source.name} and "
                f"{self._index.file.name}.\nWrite both as dates, or both as period numbers."
            )
        known = {period: place for place, period in enumerate(as_of.periods.tolist())}
        places = np.full(len(dates), ABSENT)
        places[is_known] = [known.get(period, ABSENT) for period in whole_periods(dates[is_known]).tolist()]
        return places.tolist()


@dataclass(frozen=True)
class KnownOutcomes:
    """A file of outcomes as numbers, ready to be joined to the rows that a saved model scores."""

    index: OutcomeIndex
    values: Floats  # for each of its rows, and then NaN for ABSENT
    unknown_labels: Counter[str]

    @classmethod
    def of(cls, schema: Schema, data: Data) -> "KnownOutcomes":
        """Read the file that data.outcomes names. One from another system is read as the model's own target was."""
        file = OutcomesFile(data, schema.target.name, schema.id)
        if file.is_ours and not schema.labels:
            raise InputError(f"{file.name} holds defaults, which do not apply to task: regression.")
        if file.is_ours:
            return cls(OutcomeIndex(file), np.append(file.defaults(), np.nan), Counter())
        target_alone = schema.replaced(predictors=[], sources=[], filters=[], weight=None)
        typed = SchemaReader(target_alone, file.table.source, data).apply(file.table.rows)
        assert typed.outcomes is not None
        return cls(OutcomeIndex(file), np.append(typed.outcomes, np.nan), Counter(typed.unknown_labels(schema)))

    @property
    def file(self) -> OutcomesFile:
        return self.index.file

    @property
    def lists_only_defaults(self) -> bool:
        """Whether every loan in the file is a default, and there are too many for that to be chance."""
        return len(self.values) > FEWEST_LISTED and bool((self.values[:-1] == 1).all())
