"""`bucket`: score files in bounded memory, and write the scores only if the feed looks sound."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from svmscore.arrays import Floats
from svmscore.commands.bucket.columns import RowBuilder
from svmscore.data.scorer import Scorer
from svmscore.errors import CheckFailed, InputError, listed
from svmscore.executors import executor
from svmscore.files.atomic import STANDARD_STREAM, is_stream, publish, scratch_folder
from svmscore.files.batch import Source, name_of, no_rows
from svmscore.files.folder import Part
from svmscore.files.reader import display_name
from svmscore.files.writer import PartWriter, join_parts, row_format
from svmscore.model.feed_tally import FeedTally
from svmscore.model.fitted import Model
from svmscore.model.flags import flag_name
from svmscore.model.lending import decision_counts
from svmscore.notices import Notice, Strictness
from svmscore.progress import Progress, silent
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.scoring.citations import ReasonTally
from svmscore.scoring.file import Scored, ScoredFile, open_scored
from svmscore.scoring.scan import Collector, Scan, scan
from svmscore.scoring.vetting import vet

_REJECTS = pa.schema([("file", pa.string()), ("line", pa.int64()), ("cause", pa.string()), ("row", pa.string())])


@dataclass(frozen=True)
class Request:
    parts: list[Part]
    output: str | None = None
    keep: tuple[str, ...] = ()
    reasons: int = 0
    rejects: str | None = None
    max_rejects: float = 0.01
    raw_text: bool = False
    notices: tuple[Notice, ...] = ()  # from finding the parts


@dataclass(frozen=True)
class Bucketing:
    model: Model
    table: GroupTable
    feed: FeedTally
    rejected: int
    skipped: int
    filtered: int
    notices: list[Notice]
    failure: CheckFailed | None
    decisions: dict[str, int] | None
    cited: ReasonTally | None


@dataclass(frozen=True)
class _Job:
    """What every file's task shares. Paths are from `folder`, as a cluster's workers have their own."""

    scorer: Scorer
    request: Request
    folder: str
    scratch: dict[str, Path]  # by destination


@dataclass
class _Collected:
    """What `bucket` keeps of a file's rows."""

    by_group: Floats
    known: list[Observed] = field(default_factory=list)  # the rows with an outcome, for the rates and the AUC
    ids: list[pa.Array | None] = field(default_factory=list)  # theirs
    decisions: Counter[str] = field(default_factory=Counter)

    def collect(self, file: ScoredFile, scored: Scored) -> None:
        model = file.scorer.model
        self.by_group += scored.rows.by_group(model.rating.cuts)[0]
        if (known := scored.rows.is_known).any():
            self.known.append(scored.rows[known])
            self.ids.append(file.ids(scored).filter(known) if file.has_ids else None)
        if model.lending.policy:
            self.decisions.update(decision_counts(model.lending.policy.decisions(scored.assessed)))


@dataclass(frozen=True)
class _FileResult:
    source: Source  # as it was left, with nothing more to read
    header: list[str]
    parts: dict[str, Path]
    scan: Scan
    collected: _Collected
    cited: ReasonTally
    guarded: int


def bucket(
    scorer: Scorer,
    request: Request,
    strictness: Strictness,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Bucketing:
    paths = [each.path for each in request.parts]
    if any(map(is_stream, paths)):  # another process can't open this one's pipes
        jobs = 1
    if (STANDARD_STREAM in paths and len(paths) > 1) or (scheduler and any(map(is_stream, paths))):
        raise InputError(
            "a pipe can't be scored on a cluster, nor standard input with other files.\nSave it to a file first."
        )
    with ExitStack() as stack:
        scratch = {
            each: stack.enter_context(scratch_folder(each)) for each in (request.rejects, request.output) if each
        }
        job = _Job(scorer, request, os.getcwd() if scheduler else "", scratch)
        files = []
        with executor(job, min(jobs, len(request.parts)), scheduler) as mapper:
            progress("scoring", 0, len(request.parts))
            for file in mapper(_score_file, range(len(request.parts))):
                files.append(file)
                progress("scoring", len(files), len(request.parts))
        result = _summarise(job, files, strictness)
        written = [each for each in scratch if each == request.rejects or not result.failure]
        finished = {each: join_parts([file.parts[each] for file in files], each) for each in written}
        for destination, path in finished.items():
            publish(path, destination)
    return result


def _score_file(job: _Job, position: int) -> _FileResult:
    request = job.request
    model = job.scorer.model

    own = request.parts[position]
    path = own.path if own.path == STANDARD_STREAM else display_name(own.path)
    with open_scored(job.scorer, replace(own, path=os.path.join(job.folder, own.path))) as file, ExitStack() as stack:
        rows = RowBuilder(
            file, request.keep, request.reasons, path if len(request.parts) > 1 else None, bool(request.output)
        )
        if request.rejects:  # a rejected row is kept whole
            file.source.needed = None
        # A name for each attempt: a cluster may run a task again while its first worker is still dying.
        parts = {each: folder / f"{position}-{os.urandom(6).hex()}" for each, folder in job.scratch.items()}
        writers = {}
        for each, part in parts.items():
            schema = _REJECTS if each == request.rejects else rows.schema
            writers[each] = stack.enter_context(
                closing(PartWriter(part, schema, row_format(each), position == 0, request.raw_text))
            )
        collected = _Collected(np.zeros(len(model.rating.cuts) + 1))
        collectors: list[Collector] = [partial(collected.collect, file)]
        if output := writers.get(request.output or ""):
            collectors.append(lambda scored: output.write(rows.columns(scored)))
        if request.rejects:
            collectors.append(partial(_write_rejects, writers[request.rejects], path))
        advice = "\nTo set faulty rows aside and score the rest: --rejects FILE"
        scanned = scan(file, collectors, bool(request.rejects), advice)
    name = path if job.folder else file.source.name
    return _FileResult(
        replace(file.source, name=name, batches=iter(())),
        rows.schema.names,
        parts,
        replace(scanned, feed=replace(scanned.feed, name=name)),
        collected,
        rows.cited,
        sum(writer.guarded for writer in writers.values()),
    )


def _write_rejects(writer: PartWriter, path: str, scored: Scored) -> None:
    if scored.bad:
        writer.write(list(zip(*((path, bad.line, bad.cause, bad.text) for bad in scored.bad), strict=True)))


def _summarise(job: _Job, files: list[_FileResult], strictness: Strictness) -> Bucketing:
    model = job.scorer.model
    sources = [file.source for file in files]
    feed = sum((file.scan.feed.tally for file in files), FeedTally())
    rejected = sum(file.scan.rejected for file in files)
    if not feed.rows + rejected:
        raise no_rows(sources)
    for file in files:
        if file.header != files[0].header:
            raise InputError(
                f"only one of {sources[0].name} and {file.source.name} has the id column.\nAdd it, or --set data.id="
            )
    ids = [part for file in files for part in file.collected.ids]
    all_ids = pa.chunked_array(ids) if ids and all(part is not None for part in ids) else None
    known = Observed.joined([part for file in files for part in file.collected.known])
    known, notices = job.scorer.judged(known, all_ids, name_of([source.name for source in sources]))
    vetting = vet(job.scorer, [file.scan for file in files], known)
    notices = strictness.apply([*job.request.notices, *vetting.notices, *_counts(job, files, feed, rejected), *notices])
    if any(notice.code == "unknown-labels" and not notice.allowed for notice in notices):  # the scores don't need them
        known = Observed.joined([])
    table = model.rating.table(known, np.sum([file.collected.by_group for file in files], axis=0))
    decisions = Counter[str]()
    cited = ReasonTally()
    for file in files:
        decisions.update(file.collected.decisions)
        cited.add(file.cited)
    return Bucketing(
        model,
        table,
        feed,
        rejected,
        sum(source.skipped for source in sources),
        sum(source.filtered for source in sources),
        notices,
        strictness.failure(notices),
        dict(decisions) or None,
        cited if job.request.reasons else None,
    )


def _counts(job: _Job, files: list[_FileResult], feed: FeedTally, rejected: int) -> Iterator[Notice]:
    request = job.request
    for file in files:
        yield from file.source.notices
    if feed.flagged_rows:
        counts = (f"{flag_name(*key)} ({count:,})" for key, count in feed.flags.most_common())
        yield Notice("flagged-rows", f"{feed.flagged_rows:,} rows are flagged: {listed(counts, 5)}.")
    if rejected:
        share = rejected / (rejected + feed.rows)
        message = f"{rejected:,} faulty rows ({share:.2%}) went to {request.rejects}"
        if share > request.max_rejects:
            yield Notice("too-many-rejects", f"{message}: more than --max-rejects {request.max_rejects:g}.")
        else:
            yield Notice("rejected-rows", f"{message}.")

    if guarded := sum(each.guarded for each in files):
        yield Notice(
            "formula-text",
            f"{guarded:,} cells that a spreadsheet would run got a leading apostrophe; --raw-text keeps them as "
            "they are.",
        )
