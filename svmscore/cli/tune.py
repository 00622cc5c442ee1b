from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.cli import options as o


def with_grid_value(arguments: list[str]) -> list[str]:
    """Typer has no option with an optional value, so a bare --grid is given an empty one."""
    following = [*arguments[1:], ""]
    return [
        "--grid=" if word == "--grid" and not after.lower().endswith((".yaml", ".yml")) else word
        for word, after in zip(arguments, following, strict=False)
    ]


def tune(
    data: o.TrainingData = None,
    grid: Annotated[
        str | None,
        Option(
            metavar="[GRID.yaml]",
            help="Try every combination in this file, the config's tune.grid, or a default grid. Without it, tune "
            "searches by itself.",
        ),
    ] = None,
    target: o.Target = None,
    bad: o.Bad = None,
    config: o.Config = None,
    assignments: o.Set = None,
    test: o.Test = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Save the winner's model.")] = None,
    save_config: Annotated[Path | None, Option(metavar="FILE", help="Save the winner's settings.")] = None,
    report: o.Report = None,
    output_format: o.OutputFormat = o.Format.table,
    quiet: o.Quiet = False,
    strict: o.Strict = False,
    allow: o.Allow = None,
) -> None:
    """Choose the model's settings by cross-validation."""
    from svmscore.cli.keeping import check_destinations, keep
    from svmscore.cli.output import Output
    from svmscore.cli.settings import choose_config, gather_settings
    from svmscore.render import documents, terminal
    from svmscore.workflows import tune as workflow
    from svmscore.workflows.executors import default_jobs

    output = Output(output_format, quiet, strict, allow)
    config, notices = choose_config(data, config)
    settings = gather_settings(config, assignments, data, target, bad, test)
    grid_file = Path(grid) if grid else None
    check_destinations(settings, [config, grid_file], model, report, save_config)
    with output.progress() as progress:
        tuning = workflow.tune(settings, grid_file or grid is not None, jobs or default_jobs(), scheduler, progress)
        notices = output.policy.apply(notices + tuning.notices)
        failure = tuning.failure or output.policy.failure(notices)
        written = [] if failure else keep(tuning.data, tuning.winner, notices, model, report, tuning, save_config)
    output.result(
        notices,
        lambda screen: terminal.show_tuning(screen, tuning),
        documents.tuning_document(tuning),
        documents.tuning_records(tuning),
    )
    output.wrote(*written)
    if failure:
        raise failure
