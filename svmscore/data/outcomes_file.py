"""Outcomes that come in a file of their own, and are joined to the borrowers by id."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from svmscore.arrays import Floats, Indices
from svmscore.columns.cells import as_levels
from svmscore.columns.ids import are_blank_ids, id_keys
from svmscore.columns.lookalikes import named_like_borrower_id
from svmscore.columns.values import MISSING_LEVEL
from svmscore.config.schema import Data, Reading
from svmscore.errors import InputError, listed, quoted
from svmscore.files.batch import UNNAMED, USUAL_MISSING, BadRow, Source
from svmscore.files.mixed import numeric_codes
from svmscore.files.names import find_column, require_column
from svmscore.files.reader import Table, open_source
from svmscore.notices import Notice

OUTCOME_COLUMNS = ("opened", "default", "default_age", "window", "why")  # as `outcomes` writes them, after the id
ABSENT = -1
_FLAGS = {"true": 1.0, "false": 0.0, MISSING_LEVEL: np.nan}
MANY_NEAR, NEAR_SHARE = 20, 0.02  # of the ids that differ only by leading zeros or case


@dataclass
class Matches:
    """How the rows of DATA met a file's ids. The places are the file's rows."""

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


class OutcomesFile:
    def __init__(self, data: Data, target: str | None, id_name: str | None) -> None:
        """How DATA was saved says nothing of this file, so only the markers of a blank carry over."""
        reading = Reading(missing=data.missing, not_missing=data.not_missing)
        try:
            with open_source(str(data.outcomes), reading, list(filter(None, [target, id_name]))) as source:
                rows = source.whole()
        except InputError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{cause}\nCheck the file of outcomes. It takes no settings, so its text must be UTF-8."
            ) from None
        self.table = Table(replace(source, batches=iter(())), rows)  # so that it can be sent to another process
        self.name = source.name
        self.is_ours = all(find_column(name, source.columns) for name in ("default", "window", "why"))
        if not (self.is_ours or target):
            raise InputError(
                f"{self.name} was not made by `svmscore outcomes`.\nName its outcome column with --target."
            )
        self.target = require_column(
            "default" if self.is_ours else str(target), source.columns, self.name, "--outcomes"
        )
        self.window = self._window() if self.is_ours else None
        self.key = self._key(id_name)
        self.ids = id_keys(self.table.rows.column(self.key)).to_pylist()
        self._places = self._indexed()
        self._loosely = {_loose(each): place for each, place in self._places.items() if _loose(each) != each}

    def _error(self, row: int, cause: str, remedy: str) -> InputError:
        return self.table.source.error(BadRow(int(self.table.rows.lines[row]), cause, remedy))

    def _window(self) -> int:
        column = str(find_column("window", self.table.source.columns))
        windows = as_levels(self.table.rows.column(column), frozenset({""}))
        numbers = numeric_codes(windows.names)
        if len(numbers) < len(windows.names) or len(set(numbers)) > 1:
            cause = f"column {quoted(column)} holds {listed(windows.names)}, where one number is needed"
            raise self._error(int(windows.codes.argmax()), cause, "Make all the outcomes with one --window.")
        return int(numbers[0])

    def _key(self, id_name: str | None) -> str:
        others = [name for name in self.table.source.columns if name != self.target and not name.startswith(UNNAMED)]
        if id_name and (found := find_column(id_name, others)):
            return found
        if self.is_ours or len(others) == 1:
            return others[0]
        ids = list(filter(named_like_borrower_id, others))
        if len(ids) != 1:
            raise InputError(f"it is not clear which column of {self.name} is the id.\nName it: --set data.id=COLUMN")
        return ids[0]

    def _indexed(self) -> dict[str, int]:
        if (is_blank := are_blank_ids(pa.array(self.ids))).any():
            cause = f"column {quoted(self.key)} is blank, but each outcome needs its id"
            raise self._error(int(is_blank.argmax()), cause, "Fill it in, or remove the row.")
        places: dict[str, int] = {}
        for row, each in enumerate(self.ids):
            if (first := places.setdefault(each, row)) != row:
                cause = f"id {quoted(each)} is also on {self.table.source.line_word} {self.table.rows.lines[first]}"
                raise self._error(
                    row, cause, "Keep one row for each loan. `svmscore outcomes` makes that of a history."
                )
        return places

    def key_in(self, source: Source, id_name: str | None) -> str:
        """DATA's column of ids: the one of the same name, or else the one that it is known by."""
        found = find_column(self.key, source.columns) or (id_name and find_column(id_name, source.columns))
        if not found:
            raise InputError(
                f"{source.name} has no column {quoted(self.key)}, by which to join {self.name}.\n"
                "Name its id: --set data.id=COLUMN"
            )
        return found

    def match(self, cells: pa.Array) -> tuple[Indices, Matches]:
        """For each of these ids, its row here, or ABSENT."""
        ids = id_keys(cells).to_pylist()
        places = np.array([self._places.get(each, ABSENT) for each in ids], int)
        others = (_loose(ids[row]) for row in np.flatnonzero(places == ABSENT).tolist() if ids[row])
        near = np.array([self._places.get(each, self._loosely.get(each, ABSENT)) for each in others], int)
        exact = places[places != ABSENT]
        return places, Matches(len(ids), len(exact), [exact], [near[near != ABSENT]], next(iter(ids), ""))

    def defaults(self) -> Floats:
        """Of a file that `outcomes` made: 1, 0 or NaN for each row."""
        levels = as_levels(self.table.rows.column(self.target), USUAL_MISSING)
        flags = {name: number for name in levels.names for number in numeric_codes([name]) if number in (0, 1)} | _FLAGS
        if (is_odd := ~levels.isin(flags)).any():
            row = int(is_odd.argmax())
            cause = f"column {quoted(self.target)} holds {quoted(levels.names[levels.codes[row]])}"
            raise self._error(row, cause, "In a file of outcomes it is 1, 0 or blank.")
        defaults = np.array([flags[name] for name in levels.names])[levels.codes]
        whys = as_levels(self.table.rows.column(str(find_column("why", self.table.source.columns))), USUAL_MISSING)
        if (is_filled := whys.isin(["young"]) & (defaults == 0)).any():
            cause = (
                f"this loan is too young to have an outcome, yet is marked as good, as are {is_filled.sum():,} in all"
            )
            raise self._error(int(is_filled.argmax()), cause, "Leave their `default` blank, or the rate is too low.")
        return defaults

    def notices(self, matches: Matches, data: str) -> Iterator[Notice]:
        yield from self.table.source.notices
        exact = np.unique(np.concatenate([np.empty(0, int), *matches.exact]))
        near = np.setdiff1d(np.concatenate([np.empty(0, int), *matches.near]), exact)
        if len(near) >= MANY_NEAR or len(near) > NEAR_SHARE * (len(exact) + len(near)):
            finding = (
                f"{len(near):,} ids in {self.name}, such as {quoted(self.ids[near[0]])}, differ from those in {data} "
                "only by leading zeros or case, so their outcomes would be lost."
            )
            yield Notice("unmatched-outcomes", finding, remedy="Save the ids as text, alike in both files.")
        elif not len(exact):
            finding = (
                f"{self.name} and {data} have no id in common: one has {quoted(self.ids[0])}, and the other "
                f"{quoted(matches.example)}."
            )
            yield Notice("unmatched-outcomes", finding, remedy="Check that they are of the same loans, and data.id.")
        finding = f"{matches.booked:,} of {matches.rows:,} rows are in {self.name}, by {quoted(self.key)}"
        yield Notice("joined-outcomes", f"{finding}; {len(self.ids) - len(exact):,} of its loans are not in {data}.")


def _loose(borrower_id: str) -> str:
    return borrower_id.lower().lstrip("0")
