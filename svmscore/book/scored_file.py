"""A file's rows, typed as in training and scored a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from svmscore.book.derived_target import TargetReader
from svmscore.book.setup import ScoringSetup
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import InputError
from svmscore.formulas.where import keep_where
from svmscore.model.assessed import Assessed
from svmscore.model.flags import Conditions, all_blank, flagged
from svmscore.outcomes.matching import ABSENT, Join, Matches
from svmscore.reading.columns.loan_date import only_date
from svmscore.reading.columns.schema import TypedBatch
from svmscore.reading.files.batch import BadRow, Batch, Source, bad_rows_with_text
from svmscore.reading.files.folder import Part
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column, require_column
from svmscore.reading.files.reader import open_source
from svmscore.risk.observed import Observed


@dataclass(frozen=True)
class Amounts:
    """For each row, what its expected loss is made from."""

    exposure: Floats
    lgd: Floats
    is_percent_like: Mask  # whether the LGD is so large that it may be a percentage

    def __getitem__(self, rows: Indices) -> "Amounts":
        return Amounts(self.exposure[rows], self.lgd[rows], self.is_percent_like[rows])


@dataclass(frozen=True)
class ScoredBatch:
    """A batch's good rows, and its bad ones."""

    batch: Batch
    numbers: Indices  # from 1, counting faulty rows too
    typed: TypedBatch
    assessed: Assessed
    bad: list[BadRow]
    outcome_rows: Indices  # each row's in the file of outcomes; ABSENT if it has none there
    matches: Matches
    amounts: Amounts | None

    @property
    def scores(self) -> Floats:
        return self.assessed.scores

    @property
    def conditions(self) -> Conditions:
        return self.assessed.conditions

    @cached_property
    def rows(self) -> Observed:
        """The scores with their outcomes and weights, which are NaN and 1 where the file has none."""
        count = len(self.scores)
        outcomes = self.typed.outcomes
        weights = self.typed.weights
        return Observed(
            self.scores,
            np.full(count, np.nan) if outcomes is None else outcomes,
            np.ones(count) if weights is None else weights,
        )


class ScoredFile:
    """An open file whose batches a model types, joins to their outcomes and scores, as they are read."""

    def __init__(self, setup: ScoringSetup, source: Source, scoring_blank_rows: bool = False) -> None:
        self.setup = setup
        self.source = source
        self.read_amounts: Callable[[Batch, Assessed, dict[int, BadRow]], Amounts] | None = None
        self._scoring_blank_rows = scoring_blank_rows
        self._target = TargetReader.of(setup.target_formula, setup.schema.separator, source, setup.data)
        made = [self._target.name] if self._target else []
        self._reader = setup.reader(replace(source, columns=list(dict.fromkeys([*source.columns, *made]))))
        self._id = setup.schema.id and find_column(setup.schema.id, source.columns)
        self._join = setup.outcomes and Join(setup.outcomes.index, source, setup.data, setup.schema.id)
        needed = [*self._reader.found.values(), self._id]
        if self._target:
            needed += self._target.reader.found.values()
        if self._join:
            needed += [self._join.key, self._join.period]
            source.batches = map(self._join.snapshots, source.batches)
        if setup.outcomes or find_column(setup.schema.target.name, [*source.columns, *made]):
            dates = [setup.loan_date or "", *setup.model.history.provenance.left_out_by_reason.get("dates", [])]
            needed += [find_column(name, source.columns) for name in dates]
        source.needed = (source.needed or set()) | set(filter(None, needed))
        for name, key in setup.named.items():
            if not find_column(name, made):
                self.column(name, key)

    @property
    def id_column(self) -> str | None:
        """The file's column of ids, if it has one.

        One that the user named must be there; one that training found for itself need not be.
        """
        name = self.setup.schema.id
        return self.column(name, "data.id") if name and self.setup.data.id else self._id

    def ids(self, scored: ScoredBatch) -> pa.Array:
        return as_text(scored.batch.column(str(self._id)))

    @property
    def has_ids(self) -> bool:
        return self._id is not None

    def date_column(self, first: Batch) -> str | None:
        """The loan's date: the column that was named, or else the only one of dates in the first rows."""
        named = find_column(self.setup.loan_date or "", self.source.columns)
        return named or only_date(first, first.cells.column_names)

    def column(self, name: str, asked_by: str) -> str:
        """Ask for a column to be read, and return the file's name for it. It is an error if the file lacks it.

        Ask before the first batch: a column that nobody has asked for may not be read.
        """
        found = require_column(name, self.source.columns, self.source.name, asked_by)
        if self.source.needed is not None:
            self.source.needed.add(found)
        return found

    def error(self, bad: BadRow, advice: str = "") -> InputError:
        """The error to raise for a faulty row, with this advice after its remedy."""
        bad = self._reader.explained(bad, self.setup.given, map(self._with_target, self.source.batches))
        return self.source.error(replace(bad, remedy=bad.remedy + advice))

    def batches(self, setting_aside: bool = False, advice: str = "") -> Iterator[ScoredBatch]:
        """Score the file a batch at a time. A faulty row is an error, unless such rows are being set aside."""
        done = 0
        for batch in self.source.batches:
            scored = self.score(batch, row_numbers(batch, done))
            done += batch.extent
            if scored.bad and not setting_aside:
                raise self.error(scored.bad[0], advice)
            yield scored

    def score(self, batch: Batch, numbers: Indices) -> ScoredBatch:
        """Score one batch, and part its good rows from its faulty ones. `numbers` are its `row_numbers`."""
        model = self.setup.model
        places = np.full(len(batch), ABSENT)
        matches = Matches()
        known = self.setup.outcomes
        if self._join:
            places, matches = self._join.match(batch)
        typed = self._reader.apply(self._with_target(batch), known.values[places] if known else None)
        assessed = model.assess(typed.columns)
        faults = {"a value is too large to score": ~np.isfinite(assessed.scores)}
        if not self._scoring_blank_rows:
            faults["every column of the model is blank"] = all_blank(
                model.inputs.scored_inputs, assessed.conditions, len(batch)
            )
        is_truncated = self._seems_truncated(batch, assessed)
        faults["the file ends here with no line ending, and an odd value, so it may be cut off"] = is_truncated
        for cause, rows in faults.items():
            for row in np.flatnonzero(rows).tolist():
                typed.bad.setdefault(row, BadRow(int(batch.lines[row]), cause, "Mend the row, or remove it."))
        amounts = self.read_amounts(batch, assessed, typed.bad) if self.read_amounts else None
        if not typed.bad:
            return ScoredBatch(batch, numbers, typed, assessed, batch.malformed, places, matches, amounts)
        bad = [*batch.malformed, *bad_rows_with_text(batch, typed.bad, self.source.separator)]
        good = np.setdiff1d(np.arange(len(batch)), list(typed.bad))
        typed = typed[good]
        batch = Batch(batch.cells.take(good), batch.lines[good], filtered=batch.filtered)
        bad.sort(key=lambda bad_row: bad_row.line)
        return ScoredBatch(
            batch, numbers[good], typed, assessed[good], bad, places[good], matches, amounts and amounts[good]
        )

    def _with_target(self, batch: Batch) -> Batch:
        """The batch with a column for the target, if that is worked out from a formula."""
        return batch.with_column(self._target.name, self._target.cells(batch)) if self._target else batch

    def _seems_truncated(self, batch: Batch, rows: Assessed) -> Mask:
        """Mark the file's last row, if it has no line ending and an odd value in its last field.

        A cut anywhere but in the last field would leave too few fields, which is a fault already.
        """
        is_truncated = np.zeros(len(batch), bool)
        if len(batch) and batch.lines[-1] == self.source.unended_line:
            flags = flagged(self.setup.model.watched, rows.conditions)
            last = self.source.columns[-1]
            is_truncated[-1] = any(
                mask[-1] and self._reader.found.get(column) == last for (column, _), mask in flags.items()
            )
        return is_truncated


def row_numbers(batch: Batch, done: int) -> Indices:
    """Each row's number in its file, from 1, after the `done` rows before. Faulty and filtered rows count too."""
    malformed_before = np.searchsorted([bad.line for bad in batch.malformed], batch.lines)
    return done + 1 + np.arange(len(batch)) + malformed_before + np.searchsorted(batch.filtered, batch.lines)


@contextmanager
def open_for_models(setups: Sequence[ScoringSetup], data: str | Part, hashed: bool = False) -> Iterator[Source]:
    """Open a file for some models to score, keeping the rows that --where picks.

    The first model's setup says how the file was saved.
    """
    first = setups[0]
    types = {column.name: column for setup in reversed(setups) for column in setup.schema.inputs}
    with open_source(data, first.data, list(types), hashed) as source:
        keep_where(source, first.settings, types, first.model.inputs.formulas)
        yield source


@contextmanager
def open_scored(setup: ScoringSetup, data: str | Part, hashed: bool = False) -> Iterator[ScoredFile]:
    """Open a file for one model to score."""
    with open_for_models([setup], data, hashed) as source:
        yield ScoredFile(setup, source)
