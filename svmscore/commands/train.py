"""The `train` command: fit a model, save it, and print its tables."""

from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.codes import Purpose
from svmscore.core.threads import using_threads
from svmscore.reports.output import Output
from svmscore.writing.atomic import write_files


def train(
    output: Output,
    data: o.TrainingData = None,
    target: o.Target = None,
    bad: o.Bad = None,
    method: o.Method = None,
    config: o.Config = None,
    assignments: o.Set = None,
    test: o.Test = None,
    infer_from: o.InferFrom = None,
    model: Annotated[
        Path, Option(metavar="FILE", parser=o.file_path, help="Where to save the model.")
    ] = o.DEFAULT_MODEL,
    report: o.Report = None,
    jobs: Annotated[
        int | None, Option(min=1, max=256, metavar="N", help="Cores to use. The model does not depend on it.")
    ] = None,
) -> None:
    """Fit a model and print each group's default rate."""
    from svmscore.commands.saving import check_destinations, files_to_write
    from svmscore.commands.settings import choose_config, gather_settings, unused_config
    from svmscore.reports.model_view import facts_of
    from svmscore.training.dataset.loading import load_dataset
    from svmscore.training.fitting.develop import develop
    from svmscore.training.fitting.limits import slow_fit_note

    config = choose_config(data, config)
    settings = gather_settings(config, assignments, data, target, bad, method, test, infer_from=infer_from)
    check_destinations(settings, [config], model, report)
    output.allow(settings.allow)
    output.also(Purpose.SETTING_POLICY, settings.has_cut_off)
    notices = output.announce_first(unused_config(config, settings))
    with output.progress() as progress, using_threads(jobs):
        progress("reading", 0, 1)
        dataset = load_dataset(settings, output.strictness.allow)
        notices += output.announce_first(slow_fit_note(dataset.train, settings))
        with output.blaming_stops(dataset.notices):
            development = develop(dataset, settings, progress)
        notices = output.strictness.apply(notices + development.notices)
        if report:
            progress("writing the report", 0, 1)
        files = (
            {} if output.strictness.failure(notices) else files_to_write(dataset, development, notices, model, report)
        )
        write_files(files)
    output.result(notices, facts_of(development.model, development.fit.solved.seconds).view())
    output.wrote(*files)
