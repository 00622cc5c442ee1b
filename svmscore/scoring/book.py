"""A whole file as a scored book: each row's score, outcome and weight, with whatever else a command asks for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from svmscore.arrays import Floats, Indices, Mask
from svmscore.columns.cells import as_levels, missing_markers, special_codes
from svmscore.columns.dates import look_like_packed_dates, looks_like_dates
from svmscore.columns.numbers import Numbers, given_mark, likeliest_mark, number_cells
from svmscore.columns.periods import as_periods, dates_of_files, period_name
from svmscore.columns.schema import AMBIGUOUS_REMEDY, lone_point_is_decimal
from svmscore.columns.values import Levels
from svmscore.data.scorer import Scorer
from svmscore.errors import InputError, listed, quoted
from svmscore.files.batch import BadRow, Batch, Source, no_rows
from svmscore.files.mixed import as_text, joined_cells, numeric_codes
from svmscore.files.names import find_column, named
from svmscore.files.origins import Origins
from svmscore.formulas.tree import needed_for
from svmscore.model.assessed import Assessed
from svmscore.model.feed import FeedTally, feed_checks
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE
from svmscore.notices import Notice
from svmscore.risk.observed import Observed
from svmscore.scoring.file import Scored, ScoredFile, open_scored
from svmscore.scoring.outcomes import OutcomeTally
from svmscore.scoring.scan import Collector, Scan, scan

MAX_SEGMENTS = 200
BY_FILE = "file"  # --by takes it for the file's name, if there is no such column
MOST_OVERLAP = 0.2  # of the rows, whose id is in an earlier file
AMOUNT_OPTIONS = ("--exposure", "--margin", "--lgd")
APPROVED, RULED_OUT = 1, -1
REJECTS_ADVICE = "\nTo leave out a few faulty rows: --max-rejects 0.01"

Derive = Callable[[Scored], np.ndarray]  # more about a batch's rows, which are its last axis


@dataclass(frozen=True)
class Book:
    scorer: Scorer
    origins: Origins
    rows: Observed  # every good row; an unknown outcome is NaN
    booked: Mask | None  # None without a file of outcomes
    beside: Batch  # the cells of the columns asked for, by the names they were asked by
    offers: dict[str, Floats]  # those that are numbers: what each row would get if approved
    derived: np.ndarray
    rejected: int
    notices: list[Notice]
    feeds: list[tuple[str, FeedTally]]  # by file

    @property
    def source(self) -> Source:
        """The first, if there are several."""
        return self.origins.sources[0]

    def vetted(self) -> list[Notice]:
        """All that a command which decides should say of the file."""
        return [*self.feed_checks(), *self.notices, *self.training_file_note()]

    def feed_checks(self) -> list[Notice]:
        model = self.scorer.model
        chosen_by = list(self.source.where_columns)
        if self.rows.is_known.any():  # they may be booked loans, which have all passed the rules
            ruling = (name for rule in model.lending.rules for name in rule.tree.columns)
            chosen_by += needed_for(ruling, model.inputs.formulas)[1]
        return feed_checks(model, self.feeds, chosen_by)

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

    def mean_offers(self, is_approved: Mask) -> dict[str, float | None]:
        approved = self.rows[is_approved]
        has_any = approved.weights.any()
        return {name: approved.mean(values[is_approved]) if has_any else None for name, values in self.offers.items()}

    def special_codes(self, column: str) -> list[float]:
        """As training was told, whether or not the column became a predictor."""
        return special_codes(self.scorer.settings.data, column)

    def require(self, valid: Mask, column: str, why: str, remedy: str) -> None:
        if not valid.all():
            row = int(valid.argmin())
            value = as_text(self.beside.column(column)[row : row + 1])[0]
            raise self.origins.error(row, f"column {quoted(column)} holds {quoted(value)}, {why}", remedy)

    def only(self, rows: Indices) -> "Book":
        origins = self.origins[rows]
        cells = self.beside.cells.take(rows) if self.beside.cells.num_columns else self.beside.cells
        return replace(
            self,
            origins=origins,
            rows=self.rows[rows],
            booked=None if self.booked is None else self.booked[rows],
            beside=Batch(cells, origins.lines),
            offers={name: values[rows] for name, values in self.offers.items()},
            derived=self.derived[..., rows] if self.derived.size else self.derived,
        )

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

    def training_file_note(self) -> Iterator[Notice]:
        origin = self.scorer.model.history.provenance
        for source in self.origins.sources:
            if use := {origin.recalibrated_on: "recalibrated", origin.sha256: "trained"}.get(source.sha256):
                flattering = "any rows that it saw" if source.where else "these figures"
                message = f"{source.name} is the file that the model was {use} on, so {flattering} flatter it."
                yield Notice("training-file", message)

    def segments(self, column: str) -> Levels:
        """A column beside the scores as categories; dates are cut by month."""
        data = self.scorer.data
        levels = as_levels(self.beside.column(column), missing_markers(data, column))
        if looks_like_dates(levels.names) or _are_packed_dates(levels.names):
            dates = {each.name: each for each in self.scorer.model.inputs.columns.sources if each.kind == "date"}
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


def _offer_asked_for(file: ScoredFile, name: str, option: str) -> str | None:
    """An option that takes an amount may name an offer in place of a column."""
    offers = {each.name: each for each in file.scorer.model.lending.offers}
    offer = named(name, offers)
    if not offer or option not in AMOUNT_OPTIONS:
        return None
    if find_column(name, file.source.columns):
        raise InputError(
            f"{option} {quoted(name)} is both an offer and a column of {file.source.name}.\n"
            "Rename the column, and name the one that you mean."
        )
    if offer.levels:
        raise InputError(f"{option} {quoted(name)} is an offer of text.\nName one that is a number.")
    return offer.name


def _as_amounts(offer: str, values: Floats, scored: Scored, file: ScoredFile) -> pa.Array:
    values = np.where(scored.assessed.ruled_out, 0.0, values)  # no cut-off approves them
    if (values < 0).any():
        row = int(values.argmin())
        cause = f"the offer {quoted(offer)} would be {values[row]:,.6g}, but an amount can't be negative"
        raise file.source.error(BadRow(scored.batch.lines[row], cause, "Give its formula a floor, with GREATEST."))
    return pa.array(values)


def _are_packed_dates(names: Sequence[str]) -> bool:
    return all(name.isdecimal() for name in names if name) and look_like_packed_dates(np.array(numeric_codes(names)))


@dataclass
class _Kept:
    """Of each batch. No other cell outlives it."""

    rows: list[Observed] = field(default_factory=list)
    booked: list[Mask] = field(default_factory=list)
    ids: list[pa.Array] = field(default_factory=list)
    cells: list[pa.Table] = field(default_factory=list)
    offers: defaultdict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    lines: list[list[Indices]] = field(default_factory=list)  # by file
    derived: list[np.ndarray] = field(default_factory=list)

    def collector(self, file: ScoredFile, beside: Mapping[str, str], derive: Derive) -> Collector:
        model = file.scorer.model
        offers = {name: offer for name, option in beside.items() if (offer := _offer_asked_for(file, name, option))}
        is_by_file = beside.get(BY_FILE) == "--by" and not find_column(BY_FILE, file.source.columns)
        made_here = [*offers, *[BY_FILE] * is_by_file]
        columns = {name: file.column(name, option) for name, option in beside.items() if name not in made_here}
        self.lines.append([np.empty(0, int)])

        def collect(scored: Scored) -> None:
            self.rows.append(scored.rows)
            self.booked.append(scored.booked)
            if file.has_ids:
                self.ids.append(file.ids(scored))
            offered = model.offered(scored.assessed)
            for each in model.lending.offers:
                if not each.levels:
                    self.offers[each.name].append(offered[each.name])
            cells = scored.batch.cells.select(list(columns.values())).rename_columns(list(columns))
            for name, offer in offers.items():
                cells = cells.append_column(name, _as_amounts(offer, offered[offer], scored, file))
            if is_by_file:
                cells = cells.append_column(BY_FILE, pa.repeat(file.source.name, len(scored.scores)))
            self.cells.append(cells)
            self.lines[-1].append(scored.batch.lines)
            self.derived.append(derive(scored))

        return collect


def read_book(
    scorer: Scorer,
    paths: str | Sequence[str],
    beside: Mapping[str, str],
    deriving: Callable[[ScoredFile], Derive] | None = None,
    max_rejects: float = 0,
) -> Book:
    """`beside` maps each column or offer to keep to the option that asks for it."""
    kept = _Kept()
    scans: dict[ScoredFile, Scan] = {}
    for path in [paths] if isinstance(paths, str) else paths:
        with open_scored(scorer, path, hashed=True) as file:
            collect = kept.collector(file, beside, deriving(file) if deriving else lambda scored: np.empty(0))
            scans[file] = scan(file, [collect], max_rejects > 0, REJECTS_ADVICE)
    origins = Origins.of([file.source for file in scans], list(map(np.concatenate, kept.lines)))
    _require_no_copies(origins.sources)

    rows = Observed.joined(kept.rows)
    rejected = sum(found.rejected for found in scans.values())
    for file, found in scans.items():
        if found.first_rejected and rejected > max_rejects * (rejected + len(rows.scores)):
            excess = f"\nThere are {rejected:,} faulty rows, more than --max-rejects {max_rejects:g}."
            raise file.error(found.first_rejected, excess)
    if not len(rows.weights):
        raise no_rows(origins.name, sum(source.filtered for source in origins.sources))
    if not rows.weights.any():
        raise InputError(f"{origins.name} has a weight of 0 in every row.")

    has_ids = all(file.has_ids for file in scans)
    rows, notices = scorer.judged(rows, pa.chunked_array(kept.ids) if has_ids else None, origins.name)
    notices += _overlap_warning(rows, origins)
    notices += [each for source in origins.sources for each in source.notices]
    notices += sum((found.outcomes for found in scans.values()), OutcomeTally()).notices(scorer, origins.name)
    if rejected:
        notices.append(Notice("rejected-rows", f"{rejected:,} faulty rows were left out."))
    return Book(
        scorer,
        origins,
        rows,
        np.concatenate(kept.booked) if scorer.outcomes else None,
        Batch(joined_cells(kept.cells), origins.lines),
        {name: np.concatenate(parts) for name, parts in kept.offers.items()},
        np.concatenate(kept.derived, axis=-1),
        rejected,
        notices,
        [(file.source.name, found.feed) for file, found in scans.items()],
    )


def _require_no_copies(sources: Sequence[Source]) -> None:
    first: dict[str | None, Source] = {}
    for source in sources:
        if (earlier := first.setdefault(source.sha256, source)) is not source:
            raise InputError(
                f"{source.name} is the same file as {earlier.name}, so its rows would count twice.\nGive it once."
            )


def standings(model: RiskModel, scored: Scored) -> Indices:
    """Whether each row is approved, is not, or could not be at any cut-off, for a rule. A refer is no approval."""
    approved = model.decide(scored.assessed) == APPROVE
    return np.where(scored.assessed.ruled_out, RULED_OUT, approved).astype(np.int8)


def _overlap_warning(rows: Observed, origins: Origins) -> list[Notice]:
    repeats = 0 if rows.borrowers is None else int(np.count_nonzero(origins.files[rows.borrowers] != origins.files))
    if repeats <= MOST_OVERLAP * len(rows.scores):
        return []
    finding = f"{repeats:,} of {len(rows.scores):,} rows have an id that is in an earlier file, and count again."
    return [Notice("overlapping-files", finding, remedy="If each extract holds the earlier ones, give only the last.")]
