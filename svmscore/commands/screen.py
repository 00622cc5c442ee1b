"""The `screen` command: judge each column of the training data by itself."""

from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.threads import using_threads
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


def screen(
    output: Output,
    data: o.TrainingData = None,
    target: o.Target = None,
    bad: o.Bad = None,
    config: o.Config = None,
    assignments: o.Set = None,
    test: o.Test = None,
    infer_from: o.InferFrom = None,
    ratios: Annotated[bool, Option("--ratios", help="Suggest ratios and differences to derive.")] = False,
    report: o.Report = None,
) -> None:
    """Judge each column before any model is fitted."""
    from svmscore.commands.settings import choose_config, gather_settings, unused_config
    from svmscore.commands.views import screen as view
    from svmscore.training import screening

    config = choose_config(data, config)
    settings = gather_settings(config, assignments, data, target, bad, None, test, infer_from=infer_from)
    check_outputs([report], [config, *settings.files])
    output.allow(settings.allow)
    with output.progress() as progress, using_threads(None):
        result = screening.screen(settings, progress, ratios, output.strictness.allow)
    notices = output.strictness.apply(unused_config(config, settings) + result.notices)
    output.result(notices, view.of(result), report)
