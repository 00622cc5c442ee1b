"""The `bucket` command: score files of borrowers, or print a model's stored tables."""

import sys
from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.core.errors import InputError
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs, descriptor_of


def bucket(
    output: Output,
    data: Annotated[
        list[str] | None,
        Argument(
            metavar="[DATA]...",
            help="Files, or folders of Parquet parts. Without any, the model's stored tables are printed.",
        ),
    ] = None,
    model_files: o.ModelsIn = None,
    destination: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the scored rows: CSV, .parquet or .jsonl; - for standard output.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy this column to the scored rows. May be repeated.")
    ] = None,
    reasons: o.Reasons = 0,
    rejects: Annotated[
        str | None, Option(metavar="FILE", help="Put rows that can't be read here, rather than stop at the first.")
    ] = None,
    max_rejects: Annotated[float, o.share("SHARE", "More such rows than this is a broken feed.")] = 0.01,
    raw_text: Annotated[bool, Option("--raw-text", help="Do not guard text that a spreadsheet would run.")] = False,
    exposure: o.Exposure = None,
    lgd: Annotated[
        str | None,
        Option(metavar="NUMBER|COLUMN", help="The share of the exposure that a default loses; 1 unless given."),
    ] = None,
    stress: Annotated[
        float | None, Option(metavar="TIMES", help="Also give the expected loss at so many times the odds of default.")
    ] = None,
    report: o.Report = None,
    assignments: o.SetData = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score borrowers and put them in groups."""
    from svmscore.batch import job
    from svmscore.batch.file_task import Request
    from svmscore.batch.loss import LossTerms
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import bucket as view
    from svmscore.config.loading import parse_assignments
    from svmscore.model.file import read_model, read_models
    from svmscore.model.fitted import require_risk_model
    from svmscore.reading.files.folder import parts_of
    from svmscore.reports.model_view import facts_of

    model_files = model_files or [o.DEFAULT_MODEL]
    models = [read_model(model_files[0])] if len(model_files) == 1 else read_models(model_files)
    loss = LossTerms(exposure, lgd, stress) if exposure or lgd or stress is not None else None
    if len(models) == 1:
        output.allow(models[0].lending.allow)
    if not data:
        if destination or keep or reasons or rejects or report or assignments or scheduler or loss or len(models) > 1:
            raise InputError("these options are for scoring, but there is no DATA.\nName the file to score.")
        output.result([], facts_of(models[0]).view())
        return
    for model in models:
        if reasons:
            model.score.explained("--reasons")
        if loss:
            require_risk_model(model, "an expected loss")
    if (keep or reasons) and not destination:
        raise InputError("--keep and --reasons add columns to the scored rows.\nSay where those go: --output FILE")
    to_stdout = [name for name in (destination, rejects) if name and descriptor_of(name) == 1]
    if len(to_stdout) == 2 or (destination and destination == rejects):
        raise InputError(f"--output and --rejects both name {destination}.\nChoose another name for one.")
    found = list(map(parts_of, data))
    parts = [part for path_parts, _ in found for part in path_parts]
    notices = tuple(notice for _, path_notices in found for notice in path_notices)
    setups = [ScoringSetup.of(model, parse_assignments(assignments or [])) for model in models]
    check_outputs(
        [destination, rejects, report], [*model_files, setups[0].data.outcomes, *(part.path for part in parts)]
    )
    if to_stdout:
        output.stream = sys.stderr
    request = Request(parts, destination, tuple(keep or ()), reasons, rejects, max_rejects, raw_text, notices, loss)
    with output.progress() as progress:
        result = job.bucket(setups, request, output.strictness, jobs or 1, scheduler, progress)
    output.result(result.notices, view.of(result), report)
    if result.failure:
        raise result.failure
    output.wrote(destination not in to_stdout and destination)
