"""A file of outcomes, and what one that `outcomes` made says of their meaning and their maturity."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Data, Reading
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import InputError, listed, quoted
from svmscore.formulas.definitions import same_definition
from svmscore.model.history import OutcomeFacts
from svmscore.reading.columns.cells import as_levels
from svmscore.reading.columns.ids import are_blank_ids, id_keys
from svmscore.reading.columns.lookalikes import named_like_borrower_id
from svmscore.reading.columns.periods import is_calendar, period_names, read_periods, whole_periods
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.batch import UNNAMED, USUAL_MISSING, BadRow, Origins
from svmscore.reading.files.mixed import numeric_codes
from svmscore.reading.files.names import find_column, require_column
from svmscore.reading.files.reader import Table, open_source
from svmscore.risk.timing import Timing

# As `outcomes` writes them, after the id and `opened` or the as-of period. Earlier releases wrote the first four.
OUTCOME_COLUMNS = ("default", "default_age", "window", "why", "age", "definition")
_FLAGS = {"true": 1.0, "false": 0.0, MISSING_LEVEL: np.nan}


@dataclass(frozen=True)
class AsOf:
    """The periods from which a file's outcomes run, if it was made under --as-of."""

    column: str
    in_months: bool
    periods: Indices  # the distinct ones, rising
    places: Indices  # each row's among them

    @property
    def names(self) -> list[str]:
        return list(map(str, period_names(self.periods, self.in_months).to_pylist()))


class OutcomesFile:
    """A file with an outcome for each loan, or for each loan and as-of period, read whole and checked.

    One that `svmscore outcomes` made (`is_ours`) also gives its window, and usually its definition of default.
    """

    def __init__(self, data: Data, target: str | None, id_name: str | None) -> None:
        """Read the file that data.outcomes names.

        How DATA was saved says nothing of this file, so only the markers of a blank carry over.
        """
        reading = Reading(missing=data.missing, not_missing=data.not_missing)
        try:
            with open_source(str(data.outcomes), reading, list(filter(None, [target, id_name])), True) as source:
                rows = source.whole()
        except InputError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{cause}\nCheck the file of outcomes. It takes no settings, so its text must be UTF-8."
            ) from None
        self.table = Table(replace(source, batches=iter(())), rows)  # so that it can be sent to another process
        self.name = source.name
        self.is_ours = all(map(self._has, ("default", "window", "why")))
        if not (self.is_ours or target):
            raise InputError(
                f"{self.name} was not made by `svmscore outcomes`.\nName its outcome column with --target."
            )
        self.target = require_column(
            "default" if self.is_ours else str(target), source.columns, self.name, "--outcomes"
        )
        self.window = self._window() if self.is_ours else None
        self.definition = self._definition() if self.is_ours and self._has("definition") else None
        self.key = self._key(id_name)
        self.as_of = self._as_of() if self.definition else None
        encoded = id_keys(rows.column(self.key)).dictionary_encode()
        self.ids: list[str] = encoded.dictionary.to_pylist()  # the distinct ones
        self.loans: Indices = encoded.indices.to_numpy()  # each row's place among them
        self._require_one_row_each(are_blank_ids(encoded.dictionary)[self.loans])

    def _has(self, column: str) -> bool:
        return find_column(column, self.table.source.columns) is not None

    def _cells(self, column: str) -> pa.Array:
        return self.table.rows.column(require_column(column, self.table.source.columns, self.name, "--outcomes"))

    def levels(self, column: str) -> Levels:
        """One of the columns that `outcomes` writes. It is all blank if this file lacks it."""
        if not self._has(column):
            return Levels(np.zeros(len(self.table.rows), int), [MISSING_LEVEL])
        return as_levels(self._cells(column), USUAL_MISSING)

    def _error(self, row: int, cause: str, remedy: str) -> InputError:
        return self.table.source.error(BadRow(int(self.table.rows.lines[row]), cause, remedy))

    def _window(self) -> int:
        """The window that all the rows must share."""
        windows = self.levels("window")
        numbers = numeric_codes(windows.names)
        if len(numbers) < len(windows.names) or len(set(numbers)) > 1:
            cause = f'column "window" holds {listed(windows.names)}, where one number is needed'
            raise self._error(int(windows.codes.argmax()), cause, "Make all the outcomes with one --window.")
        return int(numbers[0])

    def _definition(self) -> str | None:
        """The definition of default that all the rows must share; None if it is blank."""
        encoded = id_keys(self._cells("definition")).dictionary_encode()
        first, *others = encoded.dictionary.to_pylist()
        for code, other in enumerate(others, 1):
            if not same_definition(first, other):
                cause = f"these outcomes are for {quoted(other)}, and those above for {quoted(first)}"
                row = int((encoded.indices.to_numpy() == code).argmax())
                raise self._error(row, cause, "Make all the outcomes with one --default.")
        return first or None

    def _key(self, id_name: str | None) -> str:
        """The name of the id column."""
        others = self._other_columns()
        if id_name and (found := find_column(id_name, others)):
            return found
        if self.is_ours or len(others) == 1:
            return others[0]
        ids = list(filter(named_like_borrower_id, others))
        if len(ids) != 1:
            raise InputError(f"it is not clear which column of {self.name} is the id.\nName it: --set data.id=COLUMN")
        return ids[0]

    def _other_columns(self) -> list[str]:
        return [name for name in self.table.source.columns if name != self.target and not name.startswith(UNNAMED)]

    def _as_of(self) -> AsOf | None:
        """The as-of periods, or None if the outcomes run from each loan's opening.

        A file made under --as-of has its period, under the history's own name for it, where another has `opened`.
        """
        others = [name for name in self._other_columns() if name != self.key and not find_column(name, OUTCOME_COLUMNS)]
        if self._has("opened") or not others:
            return None
        origins = Origins.of([self.table.source], [self.table.rows.lines])
        dates = read_periods(self.levels(others[0]), others[0], origins, None)
        if (is_blank := np.isnan(dates)).any():
            cause = f"column {quoted(others[0])} is blank, but each outcome needs its as-of period"
            raise self._error(int(is_blank.argmax()), cause, "Fill it in, or remove the row.")
        return AsOf(others[0], is_calendar(dates), *np.unique(whole_periods(dates), return_inverse=True))

    def _require_one_row_each(self, is_blank: Mask) -> None:
        if is_blank.any():
            cause = f"column {quoted(self.key)} is blank, but each outcome needs its id"
            raise self._error(int(is_blank.argmax()), cause, "Fill it in, or remove the row.")
        _, firsts, places = np.unique(self.slots, return_index=True, return_inverse=True)
        if len(firsts) < len(places):
            row = int((firsts[places] != np.arange(len(places))).argmax())
            line = self.table.rows.lines[firsts[places[row]]]
            cause = f"id {quoted(self.ids[self.loans[row]])} is also on {self.table.source.line_word} {line}"
            if self.as_of:
                raise self._error(row, f"{cause}, for the same period", "Keep one row for each loan and period.")
            raise self._error(
                row,
                cause,
                "Keep one row for each loan. If this is a history, `svmscore outcomes` turns it into such a file.",
            )

    @property
    def slots(self) -> Indices:
        """For each row, a number for its loan and its as-of period together."""
        if not self.as_of:
            return self.loans
        return self.loans.astype(np.int64) * len(self.as_of.periods) + self.as_of.places

    @property
    def is_followed(self) -> Mask:
        """Whether each row's loan was followed. One already closed or in default in its as-of period was not."""
        if not self.as_of:
            return np.ones(len(self.loans), bool)
        return ~self.levels("why").isin(["in-default", "closed"])

    def defaults(self) -> Floats:
        """Each row's outcome, in a file that `outcomes` made: 1, 0, or NaN if it has none."""
        levels = self.levels(self.target)
        flags = {name: number for name in levels.names for number in numeric_codes([name]) if number in (0, 1)} | _FLAGS
        if (is_odd := ~levels.isin(flags)).any():
            row = int(is_odd.argmax())
            cause = f"column {quoted(self.target)} holds {quoted(levels.names[levels.codes[row]])}"
            raise self._error(row, cause, "In a file of outcomes it is 1, 0 or blank.")
        defaults = np.array([flags[name] for name in levels.names])[levels.codes]
        if (is_filled := self.levels("why").isin(["young"]) & (defaults == 0)).any():
            cause = (
                f"this loan is too young to have an outcome, yet is marked as good, as are {is_filled.sum():,} in all"
            )
            raise self._error(int(is_filled.argmax()), cause, "Leave their `default` blank, or the rate is too low.")
        return defaults

    def ages(self, column: str) -> Floats:
        """Each row's `age` or `default_age`; NaN where blank."""
        levels = self.levels(column)
        ages = {name: int(name) for name in levels.names if name.isdecimal() and int(name) <= (self.window or 0)}
        if (is_odd := ~levels.isin([*ages, MISSING_LEVEL])).any():
            row = int(is_odd.argmax())
            cause = f"column {quoted(column)} holds {quoted(levels.names[levels.codes[row]])}"
            raise self._error(row, cause, f"In this file of outcomes it is a whole number from 0 to {self.window}.")
        return np.array([ages.get(name, np.nan) for name in levels.names])[levels.codes]

    def timing(self, rows: Indices, window: int) -> Timing | None:
        """When the defaults came, up to this window, among those of these rows that have an outcome."""
        rows = np.unique(rows)
        rows = rows[self.defaults()[rows] == 1]
        ages = self.ages("default_age")[rows]
        rows = rows[ages <= window]
        if not len(rows):
            return None
        return Timing.of(ages[ages <= window].astype(int), window, len(np.unique(self.loans[rows])))

    def facts(self, rows: Indices) -> OutcomeFacts | None:
        """What a model keeps of this file, if its PDs are fitted to these rows of it."""
        if self.window is None:
            return None
        as_of = []
        if self.as_of:
            as_of = [self.as_of.names[place] for place in np.unique(self.as_of.places[rows]).tolist()]
        timing = self.timing(rows, self.window)
        return OutcomeFacts(definition=self.definition, sha256=self.table.source.sha256, as_of=as_of, timing=timing)
