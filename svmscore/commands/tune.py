"""The `tune` command: compare settings by cross-validation, and save the winner if asked."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.codes import Purpose
from svmscore.core.errors import SvmscoreError
from svmscore.core.notices import Notice
from svmscore.reports.output import Output
from svmscore.writing.atomic import Files, write_files

if TYPE_CHECKING:
    from svmscore.training.tuning.tune import Tuning


def with_grid_value(arguments: list[str]) -> list[str]:
    """The arguments, with a bare --grid given an empty value, as Typer has no option whose value is optional."""
    following = [*arguments[1:], ""]
    return [
        "--grid=" if word == "--grid" and not after.lower().endswith((".yaml", ".yml")) else word
        for word, after in zip(arguments, following, strict=False)
    ]


def tune(
    output: Output,
    data: o.TrainingData = None,
    grid: Annotated[
        str | None,
        Option(
            metavar="[GRID.yaml]",
            help="Try every combination in this file, the config's tune.grid, or a default grid. Without it, tune "
            "chooses what to try.",
        ),
    ] = None,
    target: o.Target = None,
    bad: o.Bad = None,
    method: o.Method = None,
    config: o.Config = None,
    assignments: o.Set = None,
    test: o.Test = None,
    infer_from: o.InferFrom = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    model: Annotated[Path | None, Option(metavar="FILE", parser=o.file_path, help="Save the winner's model.")] = None,
    save_config: Annotated[
        Path | None, Option(metavar="FILE", parser=o.file_path, help="Save the winner's settings.")
    ] = None,
    report: o.Report = None,
) -> None:
    """Choose the model's settings by cross-validation."""
    from svmscore.commands.saving import check_destinations
    from svmscore.commands.settings import choose_config, gather_settings, unused_config
    from svmscore.commands.views import tune as view
    from svmscore.config.loading import GridFile
    from svmscore.config.yaml_text import read_yaml
    from svmscore.core.threads import default_jobs
    from svmscore.training.tuning.tune import tune as run_tuning

    config = choose_config(data, config)
    grid_file = Path(grid) if grid else None
    on_grid = GridFile(str(grid_file), read_yaml(grid_file)) if grid_file else grid is not None
    settings = gather_settings(config, assignments, data, target, bad, method, test, on_grid, infer_from)
    check_destinations(settings, [config, grid_file], model, report, save_config)
    output.allow(settings.allow)
    output.also(Purpose.SETTING_POLICY, settings.has_cut_off)
    notices = output.announce_first(unused_config(config, settings))
    with output.progress() as progress:
        tuning = run_tuning(
            settings,
            on_grid,
            jobs or default_jobs(),
            scheduler,
            progress,
            output.announce_first,
            output.strictness.allow,
        )
        notices = output.strictness.apply(notices + tuning.notices)
        failure: SvmscoreError | None = output.strictness.failure(notices)
        if tuning.failure and not output.strictness.stops(notices):  # a stop is the likelier cause
            failure = tuning.failure
        files = {} if failure else _winners_files(tuning, notices, model, report, save_config)
        write_files(files)
    output.result(notices, view.of(tuning))
    output.wrote(*files)
    if failure:
        raise failure


def _winners_files(
    tuning: "Tuning", notices: list[Notice], model: Path | None, report: Path | None, config: Path | None
) -> Files:
    """The files that were asked for of the winner: its model, its report and its config."""
    from svmscore.commands.saving import files_to_write
    from svmscore.config.template import config_template

    assert tuning.winner
    section = None
    if report:
        from svmscore.commands.views.tune_charts import tuning_section

        section = tuning_section(tuning)
    files = files_to_write(tuning.data, tuning.winner, notices, model, report, section)
    if config:
        files[config] = config_template(tuning.settings, config)
    return files
