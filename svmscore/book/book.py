"""A whole file as a scored book: each row's score, outcome and weight, with whatever else a command asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

import numpy as np

from svmscore.book.amounts import NO_AMOUNT, read_numbers
from svmscore.book.decision_log import Logged
from svmscore.book.scored_file import ScoredBatch
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.vet import Vetting
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.features.special_codes import found_codes
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import RiskModel
from svmscore.model.history import OutcomeFacts
from svmscore.model.lending import APPROVE
from svmscore.outcomes.matching import ABSENT
from svmscore.reading.columns.cells import as_levels, code_number, missing_markers, special_codes
from svmscore.reading.columns.loan_date import are_dates
from svmscore.reading.columns.numbers import Numbers
from svmscore.reading.columns.periods import as_periods, dates_of_files, period_name
from svmscore.reading.columns.schema import AMBIGUOUS_REMEDY
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.batch import Batch, Origins, Source
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import named
from svmscore.risk.observed import Observed

MAX_SEGMENTS = 200
REJECTS_ADVICE = "\nTo leave out a few faulty rows: --max-rejects 0.01"


@dataclass(frozen=True)
class RowArrays:
    """What one command keeps of each row, beyond its score. A subclass names its arrays, whose last axis is rows."""

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """The arrays of several batches, end to end."""
        by_name = {name: [getattr(batch, name) for batch in batches] for name in vars(batches[0])}
        return cls(**{name: np.concatenate(arrays, axis=-1) for name, arrays in by_name.items()})

    def __getitem__(self, rows: Indices) -> Self:
        return replace(self, **{name: array[..., rows] for name, array in vars(self).items()})


@dataclass(frozen=True)
class Standings(RowArrays):
    """Where each row stands under a model's policy."""

    approved: Mask  # a refer is no approval
    ruled_out: Mask  # by a rule or a blank offer, so that no cut-off could approve it

    @staticmethod
    def of(model: RiskModel, scored: ScoredBatch) -> "Standings":
        ruled_out = scored.assessed.ruled_out
        approved = model.decide(scored.assessed) == APPROVE
        return Standings(approved & ~ruled_out, ruled_out)


@dataclass(frozen=True)
class BinPlaces(RowArrays):
    """Each row's bin in each of a model's development tables."""

    bins: Indices  # predictors x rows


Kept = TypeVar("Kept", bound=RowArrays, covariant=True)


@dataclass(frozen=True)
class Book(Generic[Kept]):
    """The good rows of some files, scored and vetted, with what one command asked to keep of each."""

    setup: ScoringSetup
    origins: Origins
    rows: Observed  # every good row; an unknown outcome is NaN
    outcome_rows: Indices | None  # each row's in the file of outcomes, or ABSENT; None without such a file
    beside: Batch  # the cells of the columns asked for, by the names they were asked by
    offers: dict[str, Floats]  # those that are numbers: what each row would get if approved
    kept: Kept
    rejected: int
    vetting: Vetting
    remarks: list[Notice]  # on how the files were read
    logged: Logged | None  # with --decisions

    @property
    def source(self) -> Source:
        """The file that the rows came from; the first, if there are several."""
        return self.origins.sources[0]

    @property
    def booked(self) -> Mask | None:
        """Whether each applicant is in the file of outcomes, if there is one."""
        if self.outcome_rows is None or self.setup.follows_live_loans:
            return None
        return self.outcome_rows != ABSENT

    def outcome_facts(self) -> OutcomeFacts | None:
        """What a model would keep of the file of outcomes, if its PDs were fitted to this book."""
        if self.setup.outcomes is None or self.outcome_rows is None:
            return None
        return self.setup.outcomes.file.facts(self.outcome_rows[self.rows.is_known])

    @property
    def notices(self) -> list[Notice]:
        """All that a command should say of the file."""
        return [*self.vetting.notices, *self.remarks, *self.training_file_note()]

    def numbers(self, column: str) -> Numbers:
        """A column beside the scores, read as the model's own numbers are."""
        numbers = read_numbers(self.beside.column(column), column, self.setup, self.source)
        self.require(~numbers.ambiguous, column, "which can be read in two ways", AMBIGUOUS_REMEDY)
        return numbers

    def mean_offers(self, is_approved: Mask) -> dict[str, float | None]:
        """The weighted mean of each offer over the approved rows; None if they have no weight."""
        approved = self.rows[is_approved]
        has_any = approved.weights.any()
        return {name: approved.mean(values[is_approved]) if has_any else None for name, values in self.offers.items()}

    def special_codes(self, column: str, values: Floats) -> list[float]:
        """A column's special codes: those that training knew, and any more that it would find among these values."""
        data = self.setup.settings.data
        found = found_codes({column: values}, slice(None), data).get(column, [])
        return sorted([*special_codes(data, column), *map(code_number, found)])

    def require(self, valid: Mask, column: str, why: str, remedy: str) -> None:
        """Raise an error at the first row that is not `valid`, quoting its cell in this column."""
        if not valid.all():
            row = int(valid.argmin())
            value = as_text(self.beside.column(column)[row : row + 1])[0]
            raise self.origins.error(row, f"column {quoted(column)} holds {quoted(value)}, {why}", remedy)

    def only(self, rows: Indices) -> Self:
        """The book of these rows alone. Its vetting is still that of the whole."""
        origins = self.origins[rows]
        cells = self.beside.cells.take(rows) if self.beside.cells.num_columns else self.beside.cells
        return replace(
            self,
            origins=origins,
            rows=self.rows[rows],
            outcome_rows=None if self.outcome_rows is None else self.outcome_rows[rows],
            beside=Batch(cells, origins.lines),
            offers={name: values[rows] for name, values in self.offers.items()},
            kept=self.kept[rows],
            logged=self.logged and self.logged[rows],
        )

    def with_amounts(self, columns: Sequence[str], max_rejects: float) -> Self:
        """The book without the rows in which one of these columns is blank, negative, a special code or a word.

        Those are faulty rows, so it is an error if they take the faulty share past `max_rejects`, or leave no row.
        """
        values = {name: self.numbers(name).values for name in columns}
        codes = {name: special_codes(self.setup.settings.data, name) for name in columns}
        valid = {name: (amounts >= 0) & ~np.isin(amounts, codes[name]) for name, amounts in values.items()}
        kept = np.all([np.ones(len(self.rows.scores), bool), *valid.values()], axis=0)
        bad = int((~kept).sum())
        if self.rejected + bad > max_rejects * (self.rejected + len(kept)) or not kept.any():
            for name, rows in valid.items():
                self.require(rows, name, NO_AMOUNT, f"Mend the cell.{REJECTS_ADVICE}")
        if not bad:
            return self
        note = Notice("rejected-rows", f"{bad:,} rows were left out for a blank, negative or coded {listed(columns)}.")
        return replace(self.only(np.flatnonzero(kept)), rejected=self.rejected + bad, remarks=[*self.remarks, note])

    def assessed(self, setup: ScoringSetup) -> Assessed:
        """The rows as the model of `setup` assesses them. The book must have kept that model's inputs `beside`."""
        kept = replace(self.source, columns=self.beside.cells.column_names)
        return setup.model.assess(setup.reader(kept).apply_strictly(self.beside).columns)

    @property
    def is_of_other_periods(self) -> bool:
        """Whether the outcomes are as of other periods than the model's were, so that even the same file is new."""
        seen = self.setup.model.history.provenance.as_of
        facts = self.outcome_facts() if seen else None
        return bool(facts and facts.as_of and set(facts.as_of).isdisjoint(seen))

    def training_file_note(self) -> Iterator[Notice]:
        """A notice for each file that the model was trained or recalibrated on, as its figures flatter the model."""
        if self.is_of_other_periods:
            return
        origin = self.setup.model.history.provenance
        for source in self.origins.sources:
            if use := {origin.recalibrated_on: "recalibrated", origin.sha256: "trained"}.get(source.sha256):
                unless = ", unless --where leaves out the rows that it learned from" if source.where else ""
                message = (
                    f"{source.name} is the file that the model was {use} on, so these figures are too good{unless}."
                )
                yield Notice("training-file", message)

    def segments(self, column: str) -> Levels:
        """A column beside the scores as categories; dates are cut by month."""
        data = self.setup.data
        levels = as_levels(self.beside.column(column), missing_markers(data, column))
        if are_dates(levels.names):
            dates = {source.name: source for source in self.setup.model.inputs.columns.sources if source.kind == "date"}
            known = named(column, dates)
            style = known.date_style(data.date_format) if known else None
            days = dates_of_files(levels, column, self.origins, data.date_format, style)
            months, codes = np.unique(as_periods(days), return_inverse=True)
            levels = Levels(codes, list(map(period_name, months)))
        if len(levels.names) > MAX_SEGMENTS:
            raise InputError(
                f"--by {quoted(column)} makes {len(levels.names):,} segments, over the limit of {MAX_SEGMENTS}.\n"
                "Choose a coarser column."
            )
        return levels
