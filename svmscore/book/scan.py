"""The one pass through a file to be scored. It counts what the vetting must know; collectors take the rest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.feed import Feed
from svmscore.book.vetting.feed_tally import FeedTally
from svmscore.book.vetting.selection import ScoreSpread
from svmscore.core.arrays import Floats
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.outcomes.matching import ABSENT, Matches
from svmscore.reading.columns.loan_date import loan_months
from svmscore.reading.columns.schema import Schema, unknown_labels_warning
from svmscore.reading.files.batch import BadRow
from svmscore.reading.files.mixed import as_text

Collector = Callable[[ScoredBatch], object]


@dataclass
class OutcomeTally:
    """What is amiss with a file's outcomes: those that are blank, unknown, unmatched or unweighted."""

    without: int = 0
    unknown_labels: Counter[str] = field(default_factory=Counter)
    unweighted: bool = False
    matches: Matches = field(default_factory=Matches)

    def note(self, scored: ScoredBatch, schema: Schema) -> None:
        """Add a batch's rows to the counts."""
        self.matches += scored.matches
        if scored.typed.outcomes is not None:
            self.without += int(np.isnan(scored.typed.outcomes).sum())
            self.unknown_labels.update(scored.typed.unknown_labels(schema))
            self.unweighted |= schema.weight is not None and scored.typed.weights is None

    def __add__(self, other: "OutcomeTally") -> "OutcomeTally":
        labels = self.unknown_labels + other.unknown_labels
        unweighted = self.unweighted or other.unweighted
        return OutcomeTally(self.without + other.without, labels, unweighted, self.matches + other.matches)

    def notices(self, setup: ScoringSetup, file: str) -> Iterator[Notice]:
        """A notice for each thing that is amiss. `file` is the name of the scored file."""
        if setup.outcomes:
            yield from self.matches.notices(setup.outcomes.file, file)
        if setup.outcomes and setup.schema.labels and setup.outcomes.lists_only_defaults:
            finding = f"{setup.outcomes.file.name} holds only defaults, so every rate would be 100%."
            yield Notice("unmatched-outcomes", finding, remedy="List the other booked loans too.")
        if self.without:
            yield Notice(
                "no-outcome", f"{self.without:,} rows have no known outcome: they are scored, but are in no rate."
            )
        if unknown := setup.outcomes.unknown_labels if setup.outcomes else self.unknown_labels:
            yield unknown_labels_warning(setup.schema, unknown)
        if self.unweighted:
            assert setup.schema.weight
            finding = f"the data lacks the model's weight column, {quoted(setup.schema.weight.name)}."
            remedy = "Add it; or, if these rows are a whole book and each counts once: --set data.weight="
            yield Notice("no-weights", finding, remedy=remedy)


@dataclass(frozen=True)
class Scan:
    """What one file held. It is small, and can be sent from another process."""

    feed: Feed
    outcomes: OutcomeTally
    spread: ScoreSpread | None  # None if the file has no outcomes, not even blank ones
    months: Floats  # of the rows with an outcome; NaN where unknown
    is_empty: bool
    rejected: int
    first_rejected: BadRow | None


class Scanner:
    """Makes a file's `Scan`, a batch at a time."""

    def __init__(self, file: ScoredFile, is_a_book: bool = False) -> None:
        """Start on a file. With `is_a_book`, it is a fact that every row is a loan."""
        self._file = file
        self._is_a_book = is_a_book
        self._feed = FeedTally()
        self._outcomes = OutcomeTally()
        self._spread: ScoreSpread | None = None
        self._date: str | None = None
        self._dates: list[pa.Array] = []
        self._known = 0
        self._rejected = 0
        self._first_rejected: BadRow | None = None

    def add(self, scored: ScoredBatch) -> None:
        """Count one batch."""
        setup = self._file.setup
        self._feed += FeedTally.of(setup.model, scored.assessed)
        self._outcomes.note(scored, setup.schema)
        self._rejected += len(scored.bad)
        self._first_rejected = self._first_rejected or next(iter(scored.bad), None)
        shows_loans = self._is_a_book or scored.typed.outcomes is not None
        if not (shows_loans and setup.schema.labels and len(scored.scores)):
            return
        booked = None
        if setup.outcomes or self._is_a_book:
            booked = (scored.outcome_rows != ABSENT) | self._is_a_book
        spread = ScoreSpread.of(setup.risk_model, scored.rows, booked)
        if self._spread is None:
            self._date = self._file.date_column(scored.batch)
        self._spread = self._spread + spread if self._spread else spread
        is_known = scored.rows.is_known
        self._known += int(is_known.sum())
        if self._date:
            self._dates.append(as_text(scored.batch.column(self._date)).filter(is_known).dictionary_encode())

    def finished(self) -> Scan:
        """The `Scan` of the file, once its last batch has been added."""
        source = self._file.source
        months = np.full(self._known, np.nan, np.float32)
        if self._dates and self._known:
            dates = pa.chunked_array(self._dates).unify_dictionaries().combine_chunks()
            by_text = loan_months(dates.dictionary, source, self._file.setup.data.date_format)
            months = by_text.astype(np.float32)[dates.indices.to_numpy()]
        feed = Feed(source.name, self._feed, source.where_columns, bool(source.where))
        is_empty = not (self._feed.rows or self._rejected or source.filtered)
        return Scan(feed, self._outcomes, self._spread, months, is_empty, self._rejected, self._first_rejected)


def scan(file: ScoredFile, collectors: Sequence[Collector], setting_aside: bool, advice: str = "") -> Scan:
    """Score a whole file, handing each batch to the collectors, and return what it held.

    A faulty row is an error, with this advice, unless such rows are being set aside.
    """
    scanner = Scanner(file)
    for scored in file.batches(setting_aside, advice):
        scanner.add(scored)
        for collect in collectors:
            collect(scored)
    return scanner.finished()
