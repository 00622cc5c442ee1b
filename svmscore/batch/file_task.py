"""The task that scores one file of a `bucket` run. It may run in another process, or on another machine."""

import os
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from svmscore.batch.loss import AmountReader, Losses, LossTerms
from svmscore.batch.output_columns import RowBuilder
from svmscore.batch.routed import Routed, RoutedFile
from svmscore.book.citations import ReasonTally
from svmscore.book.scan import Scan, Scanner
from svmscore.book.scored_file import ScoredBatch, ScoredFile, open_for_models
from svmscore.book.setup import ScoringSetup
from svmscore.core.arrays import Floats
from svmscore.core.notices import Notice
from svmscore.model.lending import decision_counts
from svmscore.reading.files.batch import Source
from svmscore.reading.files.folder import Part
from svmscore.reading.files.reader import display_name
from svmscore.risk.observed import Observed
from svmscore.writing.atomic import STANDARD_STREAM
from svmscore.writing.rows import PartWriter, row_format

_REJECTS = pa.schema([("file", pa.string()), ("line", pa.int64()), ("cause", pa.string()), ("row", pa.string())])


@dataclass(frozen=True)
class Request:
    """What the command line asks of a `bucket` run: the files to score, and what to write."""

    parts: list[Part]
    output: str | None = None
    keep: tuple[str, ...] = ()
    reasons: int = 0
    rejects: str | None = None
    max_rejects: float = 0.01
    raw_text: bool = False
    notices: tuple[Notice, ...] = ()  # from finding the parts
    loss: LossTerms | None = None


@dataclass(frozen=True)
class Job:
    """What every file's task shares. Paths are from `folder`, as a cluster's workers have their own."""

    setups: list[ScoringSetup]
    request: Request
    folder: str
    scratch: dict[str, Path]  # by destination


@dataclass
class Collected:
    """What `bucket` keeps of the rows that one model scores in one file."""

    by_group: Floats  # the weight of the rows in each group
    losses: Losses | None
    known: list[Observed] = field(default_factory=list)  # the rows with an outcome, for the rates and the AUC
    ids: list[pa.Array | None] = field(default_factory=list)  # theirs
    decisions: Counter[str] = field(default_factory=Counter)

    def collect(self, file: ScoredFile, scored: ScoredBatch, loss: LossTerms | None) -> None:
        """Add one batch of scored rows."""
        model = file.setup.model
        self.by_group += scored.rows.by_group(model.rating.cuts)[0]
        if (known := scored.rows.is_known).any():
            self.known.append(scored.rows[known])
            self.ids.append(file.ids(scored).filter(known) if file.has_ids else None)
        if model.lending.policy:
            self.decisions.update(decision_counts(model.lending.policy.decisions(scored.assessed)))
        if self.losses and loss:
            self.losses += Losses.of(file.setup.risk_model, scored, loss)


@dataclass(frozen=True)
class FileResult:
    """What scoring one file gives back. `scans`, `collected` and `cited` have an entry for each model."""

    source: Source  # as it was left, with nothing more to read
    header: list[str]
    parts: dict[str, Path]  # the scratch files that were written, by destination
    scans: list[Scan]
    collected: list[Collected]
    cited: list[ReasonTally]
    unrouted: int  # the rows that are in no model's segment
    guarded: int  # the cells that got an apostrophe, so that a spreadsheet won't run them


def score_file(job: Job, position: int) -> FileResult:
    """Score the job's file at `position`, and write its scored and rejected rows to scratch files."""
    request = job.request
    part = request.parts[position]
    path = part.path if part.path == STANDARD_STREAM else display_name(part.path)
    with (
        open_for_models(job.setups, replace(part, path=os.path.join(job.folder, part.path))) as source,
        ExitStack() as stack,
    ):
        routed_file = RoutedFile(job.setups, source)
        files = routed_file.files
        shown_path = path if len(request.parts) > 1 else None
        rows = RowBuilder(
            routed_file, request.keep, request.reasons, shown_path, bool(request.output), bool(request.loss)
        )
        scanners = [_scanner(file, request.loss) for file in files]
        collected = [_nothing_collected(file.setup, request.loss) for file in files]
        if request.rejects:  # a rejected row is kept whole
            source.needed = None
        # A name for each attempt: a cluster may run a task again while its first worker is still dying.
        parts = {name: folder / f"{position}-{os.urandom(6).hex()}" for name, folder in job.scratch.items()}
        writers = {}
        for name, scratch in parts.items():
            schema = _REJECTS if name == request.rejects else rows.schema
            writer = PartWriter(scratch, schema, row_format(name), position == 0, request.raw_text)
            writers[name] = stack.enter_context(closing(writer))

        unrouted = 0
        advice = "\nTo set faulty rows aside and score the rest: --rejects FILE"
        for routed in routed_file.batches(bool(request.rejects), advice):
            unrouted += len(routed.unrouted)
            for file, scanner, kept, scored in zip(files, scanners, collected, routed.scored, strict=True):
                scanner.add(scored)
                kept.collect(file, scored, request.loss)
            if request.output:
                writers[request.output].write(rows.rows(routed).columns)
            if request.rejects:
                _write_rejects(writers[request.rejects], path, routed)

    source = replace(source, name=path if job.folder else source.name, batches=iter(()))
    scans = _as_parts_of_one_file([scanner.finished() for scanner in scanners], source, routed_file.overlaps, unrouted)
    guarded = sum(writer.guarded for writer in writers.values())
    return FileResult(source, rows.schema.names, parts, scans, collected, rows.cited, unrouted, guarded)


def _scanner(file: ScoredFile, loss: LossTerms | None) -> Scanner:
    """The scanner for one model's rows. With an expected loss, it also sets the file to read each row's amounts."""
    if loss is None:
        return Scanner(file)
    file.read_amounts = reader = AmountReader(loss, file)
    return Scanner(file, reader.rows_are_loans)


def _nothing_collected(setup: ScoringSetup, loss: LossTerms | None) -> Collected:
    return Collected(np.zeros(len(setup.model.rating.cuts) + 1), Losses.none(setup.risk_model) if loss else None)


def _as_parts_of_one_file(scans: list[Scan], source: Source, overlaps: list[bool], unrouted: int) -> list[Scan]:
    """The models' scans, corrected for the fact that they shared one file.

    The file is empty only if no model has a row and no row is unrouted, and then only the first scan says so. A model
    that gets what earlier ones leave has a selection of its segment, so it counts as filtered.
    """
    is_empty = all(scan.is_empty for scan in scans) and not unrouted
    parts: list[Scan] = []
    for scan, overlap in zip(scans, overlaps, strict=True):
        feed = replace(scan.feed, name=source.name, is_filtered=scan.feed.is_filtered or overlap)
        parts.append(replace(scan, feed=feed, is_empty=is_empty and not parts))
    return parts


def _write_rejects(writer: PartWriter, path: str, routed: Routed) -> None:
    faulty = [bad for scored in routed.scored for bad in scored.bad]
    if not faulty:
        return
    faulty.sort(key=lambda bad: bad.line)
    rows = [(path, bad.line, bad.cause, bad.text) for bad in faulty]
    columns = list(zip(*rows, strict=True))
    writer.write(columns)
