"""`bucket`: score files in bounded memory, and write the scores only if the feed looks sound."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from svmscore.batch.file_task import FileResult, Job, Request, score_file
from svmscore.batch.loss import Losses, LossTerms
from svmscore.book.citations import ReasonTally
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.feed import unrouted_findings
from svmscore.book.vetting.feed_tally import FeedTally
from svmscore.book.vetting.vet import vet
from svmscore.core.errors import CheckFailed, InputError, listed
from svmscore.core.executors import executor
from svmscore.core.notices import Notice, Strictness
from svmscore.core.progress import Progress, silent
from svmscore.model.fitted import Model
from svmscore.model.flags import flag_name
from svmscore.reading.files.batch import name_of, no_rows_error
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.writing.atomic import STANDARD_STREAM, is_stream, publish, scratch_folder
from svmscore.writing.rows import join_parts


@dataclass(frozen=True)
class ModelResult:
    """What one model made of its rows."""

    model: Model
    table: GroupTable
    feed: FeedTally
    rejected: int
    decisions: dict[str, int] | None
    cited: ReasonTally | None
    losses: Losses | None
    notices: list[Notice]


@dataclass(frozen=True)
class BucketResult:
    """The result of a `bucket` run: what each model made of its rows, and whether the run failed a check."""

    by_model: list[ModelResult]
    loss: LossTerms | None
    unrouted: int  # the rows that are in no model's segment
    skipped: int
    filtered: int
    notices: list[Notice]
    failure: CheckFailed | None


def bucket(
    setups: list[ScoringSetup],
    request: Request,
    strictness: Strictness,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> BucketResult:
    """Score the requested files and vet them together. The scores are written only if no check stops the run.

    The rejected rows are written even if one does.
    """
    paths = [part.path for part in request.parts]
    if any(map(is_stream, paths)):  # another process can't open this one's pipes
        jobs = 1
    if (STANDARD_STREAM in paths and len(paths) > 1) or (scheduler and any(map(is_stream, paths))):
        raise InputError(
            "a pipe can't be scored on a cluster, nor standard input with other files.\nSave it to a file first."
        )
    with ExitStack() as stack:
        scratch = {
            name: stack.enter_context(scratch_folder(name)) for name in (request.rejects, request.output) if name
        }
        job = Job(setups, request, os.getcwd() if scheduler else "", scratch)
        files = []
        with executor(job, min(jobs, len(request.parts)), scheduler) as mapper:
            progress("scoring", 0, len(request.parts))
            for file in mapper(score_file, range(len(request.parts))):
                files.append(file)
                progress("scoring", len(files), len(request.parts))
        result = _summarise(job, files, strictness)
        written = [name for name in scratch if name == request.rejects or not result.failure]
        finished = {name: join_parts([file.parts[name] for file in files], name) for name in written}
        for destination, path in finished.items():
            publish(path, destination)
    return result


def _summarise(job: Job, files: list[FileResult], strictness: Strictness) -> BucketResult:
    """Join the files' results into that of the whole run."""
    sources = [file.source for file in files]
    unrouted = sum(file.unrouted for file in files)
    rejected = sum(scan.rejected for file in files for scan in file.scans)
    rows = unrouted + rejected + sum(scan.feed.tally.rows for file in files for scan in file.scans)
    if not rows:
        raise no_rows_error(sources)
    for file in files:
        if file.header != files[0].header:
            raise InputError(
                f"only one of {sources[0].name} and {file.source.name} has the id column.\nAdd it, or --set data.id="
            )
    by_model = [_model_result(job, place, files, strictness) for place in range(len(job.setups))]
    notices = [*job.request.notices, *(notice for result in by_model for notice in result.notices)]
    notices += unrouted_findings([setup.model for setup in job.setups], unrouted, rows, bool(job.request.loss))
    notices = strictness.apply([*notices, *_run_notices(job.request, files, rows, rejected, unrouted)])
    skipped = sum(source.skipped for source in sources)
    filtered = sum(source.filtered for source in sources)
    return BucketResult(by_model, job.request.loss, unrouted, skipped, filtered, notices, strictness.failure(notices))


def _model_result(job: Job, place: int, files: list[FileResult], strictness: Strictness) -> ModelResult:
    """Join and vet what the model at `place` made of its rows in all the files."""
    setup = job.setups[place]
    model = setup.model
    scans = [file.scans[place] for file in files]
    collected = [file.collected[place] for file in files]
    feed = sum((scan.feed.tally for scan in scans), FeedTally())
    ids = [part for kept in collected for part in kept.ids]
    all_ids = pa.chunked_array(ids) if ids and all(part is not None for part in ids) else None
    known = Observed.joined([part for kept in collected for part in kept.known])
    known, notices = setup.judged(known, all_ids, name_of([file.source.name for file in files]))
    if feed.rows or len(job.setups) == 1:
        notices = [*vet(setup, scans, known).notices, *notices]
    if feed.flagged_rows:
        counts = (f"{flag_name(*key)} ({count:,})" for key, count in feed.flags.most_common())
        notices.append(Notice("flagged-rows", f"{feed.flagged_rows:,} rows are flagged: {listed(counts, 5)}."))
    losses = None
    if job.request.loss:
        losses = sum((kept.losses for kept in collected if kept.losses), Losses.none(setup.risk_model))
        notices += losses.notices(job.request.loss)
    if len(job.setups) > 1:
        notices = [replace(notice, finding=f"for model {model.id}: {notice.finding}") for notice in notices]
    notices = strictness.allowing(model.lending.allow).apply(notices)

    if any(notice.code == "unknown-labels" and not notice.allowed for notice in notices):  # the scores don't need them
        known = Observed.joined([])
    decisions = Counter[str]()
    cited = ReasonTally()
    for file, kept in zip(files, collected, strict=True):
        decisions.update(kept.decisions)
        cited.add(file.cited[place])
    return ModelResult(
        model,
        model.rating.table(known, np.sum([kept.by_group for kept in collected], axis=0)),
        feed,
        sum(scan.rejected for scan in scans),
        dict(decisions) or None,
        cited if job.request.reasons else None,
        losses,
        notices,
    )


def _run_notices(
    request: Request, files: list[FileResult], rows: int, rejected: int, unrouted: int
) -> Iterator[Notice]:
    """The notices that belong to no one model: those from reading, and the counts of odd rows and cells."""
    for file in files:
        yield from file.source.notices
    if unrouted:
        finding = f"{unrouted:,} rows are in no model's segment. They are referred with no score, and are in no table."
        yield Notice("outside-rows", finding)
    if rejected:
        message = f"{rejected:,} faulty rows ({rejected / rows:.2%}) went to {request.rejects}"
        if rejected / rows > request.max_rejects:
            yield Notice("too-many-rejects", f"{message}: more than --max-rejects {request.max_rejects:g}.")
        else:
            yield Notice("rejected-rows", f"{message}.")
    if guarded := sum(file.guarded for file in files):
        yield Notice(
            "formula-text",
            f"{guarded:,} cells that a spreadsheet would run got a leading apostrophe; --raw-text keeps them as "
            "they are.",
        )
