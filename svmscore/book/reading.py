"""Files to a scored book, keeping only the few numbers of each row that a command asks for."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic

import numpy as np
import pyarrow as pa

from svmscore.book.amounts import offer_named
from svmscore.book.book import REJECTS_ADVICE, Book, Kept, RowArrays
from svmscore.book.decision_log import UNLOGGED, DecisionLog
from svmscore.book.scan import Collector, Scan, scan
from svmscore.book.scored_file import ScoredBatch, ScoredFile, open_scored
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.vet import vet
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.model.lending import DECLINE
from svmscore.outcomes.matching import ABSENT
from svmscore.reading.files.batch import BadRow, Batch, Origins, Source, no_rows_error
from svmscore.reading.files.mixed import joined_cells
from svmscore.reading.files.names import find_column
from svmscore.risk.observed import Observed

BY_FILE = "file"  # --by takes it for the file's name, if there is no such column
MOST_OVERLAP = 0.2  # of the rows, whose id is in an earlier file
FEWEST_DECLINED = 0.01  # of the rows, for a log to show that the file holds the applicants
AMOUNT_OPTIONS = ("--exposure", "--margin", "--lgd")
Keep = Callable[[ScoredBatch], Kept]  # gives what a command keeps of a batch's rows


def _as_amounts(offer: str, values: Floats, scored: ScoredBatch, file: ScoredFile) -> pa.Array:
    """An offer's values as a column of amounts, with 0 for rows that are ruled out. A negative one is an error."""
    values = np.where(scored.assessed.ruled_out, 0.0, values)  # no cut-off approves them
    if (values < 0).any():
        row = int(values.argmin())
        cause = f"the offer {quoted(offer)} would be {values[row]:,.6g}, but an amount can't be negative"
        raise file.source.error(BadRow(scored.batch.lines[row], cause, "Give its formula a floor, with GREATEST."))
    return pa.array(values)


@dataclass
class _Batches(Generic[Kept]):
    """What is collected from each batch. No other cell outlives its batch."""

    rows: list[Observed] = field(default_factory=list)
    outcome_rows: list[Indices] = field(default_factory=list)
    ids: list[pa.Array] = field(default_factory=list)
    cells: list[pa.Table] = field(default_factory=list)
    offers: defaultdict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    lines: list[list[Indices]] = field(default_factory=list)  # by file
    kept: list[Kept] = field(default_factory=list)

    def collector(self, file: ScoredFile, beside: Mapping[str, str], keep: Keep[Kept]) -> Collector:
        """The function that collects each batch of this file."""
        model = file.setup.model
        amounts = {name: option for name, option in beside.items() if option in AMOUNT_OPTIONS}
        offers: dict[str, str] = {}
        for name, option in amounts.items():
            if offer := offer_named(name, option, file.setup, file.source):
                offers[name] = offer
        is_by_file = beside.get(BY_FILE) == "--by" and not find_column(BY_FILE, file.source.columns)
        made_here = list(offers)
        if is_by_file:
            made_here.append(BY_FILE)
        columns = {name: file.column(name, option) for name, option in beside.items() if name not in made_here}
        self.lines.append([np.empty(0, int)])

        def collect(scored: ScoredBatch) -> None:
            self.rows.append(scored.rows)
            if file.setup.outcomes:
                self.outcome_rows.append(scored.outcome_rows)
            if file.has_ids:
                self.ids.append(file.ids(scored))
            offered = model.offered(scored.assessed)
            for formula in model.lending.offers:
                if not formula.levels:
                    self.offers[formula.name].append(offered[formula.name])
            cells = scored.batch.cells.select(list(columns.values())).rename_columns(list(columns))
            for name, offer in offers.items():
                cells = cells.append_column(name, _as_amounts(offer, offered[offer], scored, file))
            if is_by_file:
                cells = cells.append_column(BY_FILE, pa.repeat(file.source.name, len(scored.scores)))
            self.cells.append(cells)
            self.lines[-1].append(scored.batch.lines)
            self.kept.append(keep(scored))

        return collect


def keep_nothing(file: ScoredFile) -> Keep[RowArrays]:
    """Keep no arrays: the `keeping` of a command that needs no more of a row than any book has."""
    return lambda scored: RowArrays()


def read_book(
    setup: ScoringSetup,
    paths: str | Sequence[str],
    beside: Mapping[str, str],
    keeping: Callable[[ScoredFile], Keep[Kept]],
    max_rejects: float = 0,
    log: DecisionLog | None = None,
) -> Book[Kept]:
    """Score and vet some files, as one book.

    `beside` maps each column or offer to keep to the option that asks for it. `keeping` is called as each file is
    opened, and gives the function that makes `Book.kept` of that file's batches.
    """
    batches = _Batches[Kept]()
    scans: dict[ScoredFile, Scan] = {}
    for path in [paths] if isinstance(paths, str) else paths:
        with open_scored(setup, path, hashed=True) as file:
            if log:
                file.column(str(setup.schema.id), "--decisions")
            collect = batches.collector(file, beside, keeping(file))
            scans[file] = scan(file, [collect], max_rejects > 0, REJECTS_ADVICE)
    origins = Origins.of([file.source for file in scans], list(map(np.concatenate, batches.lines)))
    _require_no_copies(origins.sources)

    rows = Observed.joined(batches.rows)
    rejected = sum(found.rejected for found in scans.values())
    for file, found in scans.items():
        if found.first_rejected and rejected > max_rejects * (rejected + len(rows.scores)):
            excess = f"\nThere are {rejected:,} faulty rows, more than --max-rejects {max_rejects:g}."
            raise file.error(found.first_rejected, excess)
    if not len(rows.weights):
        raise no_rows_error(origins.sources)
    if not rows.weights.any():
        raise InputError(f"{origins.name} has a weight of 0 in every row.")

    has_ids = all(file.has_ids for file in scans)
    ids = pa.chunked_array(batches.ids) if has_ids else None
    rows, notices = setup.judged(rows, ids, origins.name)
    notices += _overlap_warning(rows, origins)
    notices += [notice for source in origins.sources for notice in source.notices]
    if rejected:
        notices.append(Notice("rejected-rows", f"{rejected:,} faulty rows were left out."))
    outcome_rows = np.concatenate(batches.outcome_rows) if setup.outcomes else None
    logged = None
    holds_declined = False
    if log and ids:
        logged = log.for_rows(ids.combine_chunks(), origins.name)
        has_loan = rows.is_known if outcome_rows is None else outcome_rows != ABSENT
        holds_declined = bool(np.mean((logged.decisions == DECLINE) & ~has_loan) >= FEWEST_DECLINED)
        if unlogged := int(np.count_nonzero(logged.decisions == UNLOGGED)):
            finding = f"{unlogged:,} rows have no decision in {log.name}, so they are in no count of decisions."
            notices.append(Notice("unlogged-rows", finding))
    return Book(
        setup,
        origins,
        rows,
        outcome_rows,
        Batch(joined_cells(batches.cells), origins.lines),
        {name: np.concatenate(parts) for name, parts in batches.offers.items()},
        batches.kept[0].joined(batches.kept),
        rejected,
        vet(setup, list(scans.values()), rows.known, holds_declined),
        notices,
        logged,
    )


def _require_no_copies(sources: Sequence[Source]) -> None:
    first: dict[str | None, Source] = {}
    for source in sources:
        if (earlier := first.setdefault(source.sha256, source)) is not source:
            raise InputError(
                f"{source.name} is the same file as {earlier.name}, so its rows would count twice.\nGive it once."
            )


def _overlap_warning(rows: Observed, origins: Origins) -> list[Notice]:
    """A notice if many rows have an id that is in an earlier file."""
    repeats = 0 if rows.borrowers is None else int(np.count_nonzero(origins.files[rows.borrowers] != origins.files))
    if repeats <= MOST_OVERLAP * len(rows.scores):
        return []
    finding = f"{repeats:,} of {len(rows.scores):,} rows have an id that is in an earlier file, and count again."
    return [Notice("overlapping-files", finding, remedy="If each extract holds the earlier ones, give only the last.")]
