"""A whole file as a scored book: each row's score, outcome and weight, with whatever else a command asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from svmscore.arrays import Indices, Mask
from svmscore.columns.cells import as_levels, missing_markers, special_codes
from svmscore.columns.dates import looks_like_dates, read_dates
from svmscore.columns.numbers import Numbers, given_mark, likeliest_mark, number_cells
from svmscore.columns.schema import AMBIGUOUS_REMEDY, lone_point_is_decimal
from svmscore.columns.values import Levels
from svmscore.errors import InputError, listed, quoted
from svmscore.files.batch import BadRow, Batch, Source, no_rows
from svmscore.files.mixed import as_text, joined_cells
from svmscore.files.names import named
from svmscore.formulas.tree import needed_for
from svmscore.model.assessed import Assessed
from svmscore.model.feed import FeedTally, feed_checks
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE
from svmscore.notices import Notice
from svmscore.risk.observed import Observed
from svmscore.scoring.file import Scored, ScoredFile, open_scored
from svmscore.scoring.scan import scan
from svmscore.scoring.scorer import Scorer

MAX_SEGMENTS = 200
APPROVED, RULED_OUT = 1, -1
REJECTS_ADVICE = "\nTo leave out a few faulty rows: --max-rejects 0.01"

Derive = Callable[[Scored], np.ndarray]  # more about a batch's rows, which are its last axis


@dataclass(frozen=True)
class Book:
    scorer: Scorer
    source: Source
    rows: Observed  # every good row; an unknown outcome is NaN
    beside: Batch  # the cells of the columns asked for, by the names they were asked by
    derived: np.ndarray
    rejected: int
    notices: list[Notice]
    feed: FeedTally

    def vetted(self) -> list[Notice]:
        """All that a command which decides should say of the file."""
        model = self.scorer.model
        chosen_by = list(self.source.where_columns)
        if self.rows.is_known.any():  # they may be booked loans, which have all passed the rules
            chosen_by += needed_for(
                (name for rule in model.lending.rules for name in rule.tree.columns), model.inputs.formulas
            )[1]
        checks = feed_checks(model, [(self.source.name, self.feed)], chosen_by)
        return [*checks, *self.notices, *self.training_file_note()]

    def numbers(self, column: str) -> Numbers:
        """A column beside the scores, read as the model's own numbers are."""
        data = self.scorer.data
        cells = number_cells(self.beside.column(column), self.scorer.data, column)
        own = named(column, {each.name: each.decimal for each in self.scorer.schema.inputs})
        saved_alike = self.source.separator == self.scorer.schema.separator
        mark = given_mark(data) or (own if saved_alike else None) or likeliest_mark([cells])
        numbers = cells.read(mark, lone_point_is_decimal(self.source))
        self.require(~numbers.ambiguous, column, "which can be read in two ways", AMBIGUOUS_REMEDY)
        return numbers

    def special_codes(self, column: str) -> list[float]:
        """As training was told, whether or not the column became a predictor."""
        return special_codes(self.scorer.settings.data, column)

    def require(self, valid: Mask, column: str, why: str, remedy: str) -> None:
        if not valid.all():
            row = int(valid.argmin())
            cause = (
                f"column {quoted(column)} holds {quoted(as_text(self.beside.column(column)[row : row + 1])[0])}, {why}"
            )
            raise self.source.error(BadRow(self.beside.lines[row], cause, remedy))

    def only(self, rows: Indices) -> "Book":
        beside = Batch(self.beside.cells.take(rows), self.beside.lines[rows]) if len(self.beside) else self.beside
        derived = self.derived[..., rows] if self.derived.size else self.derived
        return replace(self, rows=self.rows[rows], beside=beside, derived=derived)

    def with_amounts(self, columns: Sequence[str], max_rejects: float) -> "Book":
        """Without the rows in which one is blank, negative, a special code or a word. Those are faulty rows."""
        values = {name: self.numbers(name).values for name in columns}
        valid = {name: (own >= 0) & ~np.isin(own, self.special_codes(name)) for name, own in values.items()}
        kept = np.all([np.ones(len(self.rows.scores), bool), *valid.values()], axis=0)
        bad = int((~kept).sum())
        if self.rejected + bad > max_rejects * (self.rejected + len(kept)) or not kept.any():
            for name, rows in valid.items():
                self.require(
                    rows,
                    name,
                    "but it must be a number, 0 or more, and no special code",
                    f"Mend the cell.{REJECTS_ADVICE}",
                )
        if not bad:
            return self
        note = Notice("rejected-rows", f"{bad:,} rows were left out for a blank, negative or coded {listed(columns)}.")
        return replace(self.only(np.flatnonzero(kept)), rejected=self.rejected + bad, notices=[*self.notices, note])

    def assessed(self, scorer: Scorer) -> Assessed:
        """In a book that was asked to keep this scorer's inputs."""
        kept = replace(self.source, columns=self.beside.cells.column_names)
        return scorer.model.assess(scorer.reader(kept).apply_strictly(self.beside).columns)

    def training_file_note(self) -> list[Notice]:
        origin = self.scorer.model.history.provenance
        use = {origin.recalibrated_on: "recalibrated", origin.sha256: "trained"}.get(self.source.sha256)
        message = f"{self.source.name} is the file that the model was {use} on, so these figures flatter it."
        if self.source.where:
            message = f"{self.source.name} is the file that the model was {use} on, so any rows that it saw flatter it."
        return [Notice("training-file", message)] if use else []

    def segments(self, column: str) -> Levels:
        """A column beside the scores as categories; dates are cut by month."""
        data = self.scorer.data
        levels = as_levels(self.beside.column(column), missing_markers(data, column))
        if looks_like_dates(levels.names):
            dates = {each.name: each for each in self.scorer.model.inputs.columns.sources if each.kind == "date"}
            known = named(column, dates)
            style = known.date_style(data.date_format) if known else None
            days = read_dates(levels, column, self.source, self.beside.lines, data.date_format, style)
            months, codes = np.unique(days.astype("datetime64[M]"), return_inverse=True)
            levels = Levels(codes, ["" if np.isnat(month) else str(month) for month in months])
        if len(levels.names) > MAX_SEGMENTS:
            raise InputError(
                f"--by {quoted(column)} makes {len(levels.names):,} segments, over the limit of {MAX_SEGMENTS}.\n"
                "Choose a coarser column."
            )
        return levels


@dataclass
class _Kept:
    """Of each batch. No other cell outlives it."""

    file: ScoredFile
    columns: dict[str, str]  # the name that each is asked by, and the file's
    derive: Derive
    rows: list[Observed] = field(default_factory=list)
    ids: list[pa.Array] = field(default_factory=list)
    cells: list[pa.Table] = field(default_factory=list)
    lines: list[Indices] = field(default_factory=list)
    derived: list[np.ndarray] = field(default_factory=list)

    def collect(self, scored: Scored) -> None:
        self.rows.append(scored.rows)
        if self.file.has_ids:
            self.ids.append(self.file.ids(scored))
        self.cells.append(scored.batch.cells.select(list(self.columns.values())).rename_columns(list(self.columns)))
        self.lines.append(scored.batch.lines if self.columns else np.empty(0, int))
        self.derived.append(self.derive(scored))


def read_book(
    scorer: Scorer,
    path: str,
    beside: Mapping[str, str],
    deriving: Callable[[ScoredFile], Derive] | None = None,
    max_rejects: float = 0,
) -> Book:
    """`beside` maps each column to keep to the option that asks for it."""
    with open_scored(scorer, path, hashed=True) as file:
        columns = {name: file.column(name, asked_by) for name, asked_by in beside.items()}
        kept = _Kept(file, columns, deriving(file) if deriving else lambda scored: np.empty(0))
        found = scan(file, [kept.collect], max_rejects > 0, REJECTS_ADVICE)
    source = file.source
    rows = Observed.joined(kept.rows)
    rejected = found.rejected
    if found.first_rejected and rejected > max_rejects * (rejected + len(rows.scores)):
        excess = f"\nThere are {rejected:,} faulty rows, more than --max-rejects {max_rejects:g}."
        raise file.error(found.first_rejected, excess)
    if not len(rows.weights):
        raise no_rows(source.name, source.filtered)
    if not rows.weights.any():
        raise InputError(f"{source.name} has a weight of 0 in every row.")
    rows, notices = scorer.judged(rows, pa.chunked_array(kept.ids) if kept.ids else None, source.name)
    notices += [*source.notices, *found.outcomes.notices(scorer)]
    if rejected:
        notices.append(Notice("rejected-rows", f"{rejected:,} faulty rows were left out."))
    cells = Batch(joined_cells(kept.cells), np.concatenate(kept.lines))
    return Book(scorer, source, rows, cells, np.concatenate(kept.derived, axis=-1), rejected, notices, found.feed)


def standings(model: RiskModel, scored: Scored) -> Indices:
    """Whether each row is approved, is not, or could not be at any cut-off, for a rule. A refer is no approval."""
    approved = model.decide(scored.assessed) == APPROVE
    return np.where(scored.assessed.ruled_out, RULED_OUT, approved).astype(np.int8)
