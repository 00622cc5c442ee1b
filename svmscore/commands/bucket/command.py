import sys
from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.errors import InputError
from svmscore.files.atomic import check_outputs, descriptor_of
from svmscore.render.output import Output


def bucket(
    output: Output,
    data: Annotated[
        list[str] | None,
        Argument(
            metavar="[DATA]...",
            help="Files, or folders of Parquet parts. Without any, the model's stored tables are printed.",
        ),
    ] = None,
    model: o.ModelIn = o.DEFAULT_MODEL,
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
    assignments: o.SetData = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score borrowers and put them in groups."""
    from svmscore.commands.bucket import view, workflow
    from svmscore.config.loading import parse_assignments
    from svmscore.data.scorer import Scorer
    from svmscore.files.folder import parts_of
    from svmscore.model.file import read_model
    from svmscore.render.model_view import facts_of

    fitted = read_model(model)
    output.allow(fitted.lending.allow)
    if not data:
        if destination or keep or reasons or rejects or assignments or scheduler:
            raise InputError("these options are for scoring, but there is no DATA.\nName the file to score.")
        output.result([], facts_of(fitted).view())
        return
    if reasons:
        fitted.score.explained("--reasons")
    if (keep or reasons) and not destination:
        raise InputError("--keep and --reasons add columns to the scored rows.\nSay where those go: --output FILE")
    to_stdout = [each for each in (destination, rejects) if each and descriptor_of(each) == 1]
    if len(to_stdout) == 2 or (destination and destination == rejects):
        raise InputError(f"--output and --rejects both name {destination}.\nChoose another name for one.")
    found = list(map(parts_of, data))
    parts = [part for own, _ in found for part in own]
    notices = tuple(each for _, own in found for each in own)
    scorer = Scorer.of(fitted, parse_assignments(assignments or []))
    check_outputs([destination, rejects], [model, scorer.data.outcomes, *(each.path for each in parts)])
    if to_stdout:
        output.stream = sys.stderr
    request = workflow.Request(parts, destination, tuple(keep or ()), reasons, rejects, max_rejects, raw_text, notices)
    with output.progress() as progress:
        result = workflow.bucket(scorer, request, output.strictness, jobs or 1, scheduler, progress)
    output.result(
        result.notices,
        view.of(result),
    )
    if result.failure:
        raise result.failure
    output.wrote(destination not in to_stdout and destination)
