from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.cli import options as o


def train(
    data: o.TrainingData = None,
    target: o.Target = None,
    bad: o.Bad = None,
    config: o.Config = None,
    assignments: o.Set = None,
    test: o.Test = None,
    model: Annotated[Path, Option(metavar="FILE", help="Where to save the model.")] = o.DEFAULT_MODEL,
    report: o.Report = None,
    output_format: o.OutputFormat = o.Format.table,
    quiet: o.Quiet = False,
    strict: o.Strict = False,
    allow: o.Allow = None,
) -> None:
    """Fit a model and print each group's default rate."""
    from svmscore.cli.keeping import check_destinations, keep
    from svmscore.cli.output import Output
    from svmscore.cli.settings import choose_config, gather_settings
    from svmscore.render import documents, terminal
    from svmscore.workflows import train as workflow

    output = Output(output_format, quiet, strict, allow)
    config, notices = choose_config(data, config)
    settings = gather_settings(config, assignments, data, target, bad, test)
    check_destinations(settings, [config], model, report)
    with output.progress() as progress:
        dataset, development = workflow.train(settings, progress)
        notices = output.policy.apply(notices + development.notices)
        failure = output.policy.failure(notices)
        written = [] if failure else keep(dataset, development, notices, model, report)
    fitted, seconds = development.model, development.fit.seconds
    output.result(
        notices,
        lambda screen: terminal.show_model(screen, fitted, seconds),
        documents.model_document(fitted, seconds),
        documents.group_records(train=fitted.train, test=fitted.test),
    )
    output.wrote(*written)
    if failure:
        raise failure
